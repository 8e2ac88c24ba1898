"""Shares with their intervals, and those that a random audit measures."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from steadfit import settings
from steadfit.arrays import Array

Z = 1.645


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

    @classmethod
    def of_ratio(
        cls, misses: Array, sizes: Array, weights: Array, groups: Array | None, variance: float = 0.0
    ) -> Self:
        """1 - Σ misses / Σ sizes, as R² and F1 are, by the delta method."""
        size = np.average(sizes, weights=weights) or 1
        residuals = (misses - (ratio := np.average(misses, weights=weights) / size) * sizes) / size
        count = effective_rows(residuals, weights, groups)
        scatter = np.average(residuals**2, weights=weights) * (1 + settings.FOLD_OVERLAP) / count
        return cls.around(1 - ratio, scatter + (ratio / count) ** 2 + variance)

    def drawn_to(self, expected: float) -> Self:
        """For errors: where an audit is too small to tell, a model's own count is the better guess."""
        misfit = (settings.DOUBT_MISFIT * max(expected, self.value)) ** 2
        value = expected + (self.value - expected) * misfit / (
            misfit + ((self.high - self.value) / Z) ** 2 + 1e-300
        )
        return type(self)(float(value), float(min(self.low, value)), float(max(self.high, value)))

    @property
    def complement(self) -> Self:
        return type(self)(1 - self.value, 1 - self.high, 1 - self.low)

    def shifted(self, by: float) -> Self:
        """A lower end at 0 stays there, since it says that there may be none at all."""
        return type(self)(
            *np.clip([self.value + by, self.low and self.low + by, self.high + by], 0, 1).tolist()
        )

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


def prediction_powered(
    chances: Array, outcomes: Array, weights: Array, audit: Array, covered: Array | bool = True
) -> Estimate:
    """The share of rows for which something holds, whether or not the model behind `chances` is right.

    `outcomes` is NaN where nobody has checked. Those rows count with their chance plus the mean of
    (outcome - chance) under the weights `audit`, so a good model narrows the interval and a bad one does
    not bias it. Rows that the audit has not `covered` could be anything.
    """
    unknown, shares = np.isnan(outcomes), weights / weights.sum()
    known, rest = shares[~unknown] @ outcomes[~unknown], shares[unknown].sum()
    if not (audited := audit > 0).any():
        return Estimate(float(known + shares[unknown] @ chances[unknown]), float(known), float(known + rest))
    inside, outside = shares * (unknown & covered), shares * (unknown & ~np.asarray(covered))
    found = corrected(
        inside @ chances, inside.sum(), inside @ inside, (outcomes - chances)[audited], audit[audited]
    )
    # An answer may be a slip too, so even a table that was checked in full leaves a row of doubt.
    ends = known + np.array([found.value + outside @ chances, found.low, found.high + outside.sum()])
    return Estimate(*np.clip(ends + np.array([0, -1, 1]) / len(shares), 0, 1).tolist())


def corrected(expected: float, share: float, squares: float, residuals: Array, weights: Array) -> Estimate:
    """What rows that make up a `share` of the table add to a rate, if a model has `expected` this of them.

    `squares` sums their squared shares. Z² pseudo-counts keep the interval open if the audit met no surprise.
    """
    votes = weights / weights.sum()
    correction, inverse_count = votes @ residuals, votes @ votes
    scatter = votes**2 @ (residuals - correction) ** 2 / inverse_count + Z**2 * inverse_count
    reach = Z * np.sqrt(scatter * (share**2 * inverse_count + squares))
    centre = np.clip(expected + share * correction, 0, share)
    # A handful of answers moves the value part of the way.
    value = expected + share * correction / (1 + (3 * inverse_count) ** 2)
    return Estimate(
        *np.clip([value, min(centre - reach, value), max(centre + reach, value)], 0, share).tolist()
    )
