"""Random audits: which rows are drawn, and the shares that their answers measure."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit
from scipy.stats import chi2, rankdata

from steadfit import settings
from steadfit.arrays import Array
from steadfit.hashing import uniform
from steadfit.noise.annotations import Picked
from steadfit.noise.labels import Labels

Z = 1.645
_FEWEST_TO_TELL = 20  # fewer rows would look random however they were picked
_SEED = 2**40  # past any seed that draws a sample


@dataclass(frozen=True)
class Estimate:
    """A share between 0 and 1, with its 90% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, variance: float) -> Self:
        reach = Z * np.sqrt(variance)
        return cls(*np.clip([value, value - reach, value + reach], 0, 1).tolist())

    @classmethod
    def of_mean(
        cls, values: Array, weights: Array, variance: float = 0.0, groups: Array | None = None
    ) -> Self:
        """Wilson's interval for rows like these, of which those in one of `groups` may err together.

        `variance` is a further one, which more rows would not lessen.
        """
        mean = float(np.clip(np.average(values, weights=weights), 0, 1))
        count = effective_rows(values - mean, weights, groups)
        n_groups = len(values) if groups is None else np.count_nonzero(np.bincount(groups))
        z = stdtrit(max(n_groups - 1, 1), 0.95)
        centre, damping = (mean + z * z / (2 * count)) / (1 + z * z / count), 1 + z * z / count
        reach = z * np.sqrt((mean * (1 - mean) + z * z / (4 * count)) / count / damping**2 + variance)
        return cls(*np.clip([mean, min(mean, centre - reach), max(mean, centre + reach)], 0, 1).tolist())

    def spanning(self, other: "Estimate") -> Self:
        return type(self)(self.value, min(self.low, other.low), max(self.high, other.high))

    def __str__(self) -> str:
        return f"{self.value:.1%} (90% interval {self.low:.1%} to {self.high:.1%})"


def effective_rows(residuals: Array, weights: Array, groups: Array | None) -> float:
    """How many independent rows of equal weight would tell as much: Kish's count over the design effect."""
    count, parts = weights.sum() ** 2 / (weights @ weights), weights * residuals
    if groups is None or not parts.any():
        return float(count)
    return float(count / max(np.sum(np.bincount(groups, parts) ** 2) / (parts @ parts), 1))


def prediction_powered(chances: Array, outcomes: Array, weights: Array, audit: Array) -> Estimate:
    """The share of rows for which something holds, whether or not the model behind `chances` is right.

    `outcomes` is NaN where nobody has checked. Those rows count with their chance plus the mean of
    (outcome - chance) under the weights `audit`, so a good model narrows the interval and a bad one does
    not bias it. Z² pseudo-counts keep the interval open when the audit met no surprise.
    """
    unknown, shares = np.isnan(outcomes), weights / weights.sum()
    known, rest = shares[~unknown] @ outcomes[~unknown], shares[unknown].sum()
    value = known + shares[unknown] @ chances[unknown]
    if not (audited := audit > 0).any():
        return Estimate(float(value), float(known), float(known + rest))
    residuals, votes = (outcomes - chances)[audited], audit[audited] / audit.sum()
    correction, inverse_count = votes @ residuals, votes @ votes
    scatter = votes**2 @ (residuals - correction) ** 2 / inverse_count + Z**2 * inverse_count
    reach = Z * np.sqrt(scatter * (rest**2 * inverse_count + shares[unknown] @ shares[unknown]))
    # A handful of answers moves the value part of the way.
    ends = (
        value + rest * correction * np.array([1 / (1 + (3 * inverse_count) ** 2), 1, 1]) + [0, -reach, reach]
    )
    return Estimate(*np.clip(ends, known, min(1, known + rest)).tolist())


def audit_weights(labels: Labels) -> Array:
    """How much of the table each row that was verified at random stands for; 0 for the others."""
    drawn, weights = labels.answers[labels.answers.picked_by == Picked.AT_RANDOM], np.zeros(len(labels))
    weights[drawn.row] = 1 / drawn.inclusion_probability
    return weights * labels.weights * labels.counted


def audit_priority(positions: Array) -> Array:
    """Audits draw the rows with the lowest first. It is always the same, so that a later fit can know it."""
    return uniform(positions, _SEED)


def with_picks(labels: Labels, positions: Array, suspicion: Array, n_rows: float) -> Labels:
    """Record how rows were picked, for a user who has not said, and what share of `n_rows` was drawn.

    The random ones are those of lowest `audit_priority`, if more of them are verified than chance would have
    it. Otherwise they are all such rows, if those look like a random sample, and else there are none.
    """
    entries = labels.annotations
    if (unknown := entries.picked_by == Picked.UNKNOWN).any():
        order = np.argsort(audit_priority(positions))
        verified = labels.verified[order := order[labels.counted[order]]]
        drawn = order[: np.argmin(np.append(verified, False))]
        if len(drawn) < len(order) and verified.mean() ** len(drawn) >= settings.UNLIKELY**2:
            drawn = order if _looks_random(labels[order], suspicion[order]) else order[:0]
        guess = np.where(np.isin(entries.row, drawn), Picked.AT_RANDOM, Picked.BY_CHOICE)
        entries = replace(entries, picked_by=np.where(unknown, guess, entries.picked_by))
    random = entries.picked_by == Picked.AT_RANDOM
    unsaid = random & np.isnan(entries.inclusion_probability)
    chances = np.where(unsaid, random.sum() / n_rows, entries.inclusion_probability)
    return replace(labels, annotations=replace(entries, inclusion_probability=chances))


def _looks_random(labels: Labels, suspicion: Array) -> bool:
    """Whether the verified rows are like the others in class and in `suspicion`, and not only corrections."""
    if (verified := labels.verified).sum() < _FEWEST_TO_TELL or (labels.truth != labels.given)[
        verified
    ].all():
        return False
    ranks = (rankdata(suspicion)[verified] - 0.5) / len(labels) - 0.5
    expected = np.bincount(labels.given, minlength=labels.n_classes) * verified.mean()
    misfit = (np.bincount(labels.given[verified], minlength=len(expected)) - expected) ** 2 / (expected + 1)
    statistics = [12 * len(ranks) * ranks.mean() ** 2, misfit.sum()]
    return bool(chi2.sf(statistics, [1, len(expected) - 1]).min() > settings.UNLIKELY)
