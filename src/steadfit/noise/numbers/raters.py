"""Several raters' scores: each is the truth, plus the rater's bias, plus Student's t at their spread."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Z
from steadfit.noise.labels import Labels
from steadfit.noise.numbers.task import Verdicts
from steadfit.noise.numbers.transform import Grid, deviation

_FREEDOM = 8.0


@dataclass(frozen=True)
class RaterQuality:
    """The rater scores `bias` above the truth, within `margin` at 90%, and scatters by `spread`.

    Until rows are verified, the truth is that of the average rater.
    """

    source: Any
    answers: int
    bias: float
    margin: float
    spread: float


@dataclass(frozen=True)
class Raters:
    """The last entry is for an unknown rater. The truth lies about `scatter` from its prediction."""

    bias: Array
    scale: Array
    scatter: float

    @classmethod
    def fit(cls, labels: Labels, expected: Array) -> Self:
        """By expectation-maximisation. Raters with few answers are drawn towards the usual one."""
        said, count = labels.said, len(labels.sources)
        values, weights = labels.task.values(said.label), labels.weights[said.row]
        usual = (
            deviation(values - expected[said.row], weights) / np.sqrt(2) or labels.task.tolerance / 10 or 1.0
        )
        model, prior = cls(np.zeros(count + 1), np.full(count + 1, usual), usual), usual**2 / 4
        sizes, counted = np.bincount(said.source, weights, count), labels.weights * labels.counted
        for _ in range(settings.SOURCE_ROUNDS[1]):
            mean, variance, precision = model.posterior(labels, expected, rounds=2)
            offsets, precision = values - mean[said.row], precision * weights
            totals = np.bincount(said.source, precision, count) + 1 / prior
            bias = np.bincount(said.source, precision * offsets, count) / totals
            bias -= np.average(bias, weights=np.minimum(sizes, settings.SHARED_ROWS))
            prior = np.average(bias**2 + 1 / totals, weights=sizes > 0)
            squares = (offsets - bias[said.source]) ** 2 + variance[said.row]
            sums = np.bincount(said.source, precision * squares, count) * model.scale[:-1] ** 2
            pooled = max(sums.sum() / sizes.sum(), (1e-4 * usual) ** 2)
            scale = np.sqrt((sums + settings.RATER_ROWS * pooled) / (sizes + settings.RATER_ROWS))
            misses = mean - expected
            expected = expected + np.average(misses, weights=counted)
            scatter = np.sqrt(
                np.average(np.minimum((mean - expected) ** 2, (10 * usual) ** 2) + variance, weights=counted)
            )
            model = cls(np.append(bias, 0), np.append(scale, np.sqrt(pooled + prior)), float(scatter))
        return model._anchored(labels, prior)

    def posterior(self, labels: Labels, expected: Array, rounds: int = 6) -> tuple[Array, Array, Array]:
        """Each row's mean and variance, and the precision of each answer, which is low for a stray one."""
        said, source = labels.said, labels.said.source.clip(max=len(self.bias) - 1)
        values, scales = labels.task.values(said.label) - self.bias[source], self.scale[source] ** 2
        mean = np.where(labels.given < 0, expected, labels.task.values(labels.given))
        variance = np.full(len(labels), self.scale[-1] ** 2)
        for _ in range(rounds):
            precision = (_FREEDOM + 1) / (
                _FREEDOM * scales + (values - mean[said.row]) ** 2 + variance[said.row]
            )
            variance = 1 / (np.bincount(said.row, precision, len(labels)) + self.scatter**-2)
            mean = variance * (
                np.bincount(said.row, precision * values, len(labels)) + expected / self.scatter**2
            )
        return mean, variance, precision

    def consensus(self, labels: Labels) -> Array:
        """What the raters alone say of each row."""
        return replace(self, scatter=1e6 * self.scatter).posterior(labels, np.zeros(len(labels)))[0]

    def verdicts(self, labels: Labels, prediction: Verdicts) -> Verdicts:
        """Its interval is that of the truth given the scores too."""
        mean, variance, _ = self.posterior(labels, prediction.expected)
        spread, tolerance = np.sqrt(variance), labels.task.tolerance
        off = np.nan_to_num(labels.task.values(labels.given) - mean)
        error = ndtr((off - tolerance) / spread) + ndtr((-off - tolerance) / spread)
        doubt = 2 * ndtr(-tolerance / spread)
        return Verdicts(
            prediction.expected,
            mean - Z * spread,
            mean + Z * spread,
            error,
            prediction.slip,
            mean,
            mean,
            doubt,
        )

    def qualities(self, labels: Labels) -> tuple[RaterQuality, ...]:
        sizes = np.bincount(labels.said.source, minlength=len(labels.sources))
        spreads = self.scale[:-1] * np.sqrt(_FREEDOM / (_FREEDOM - 2))
        others = np.sum(labels.counted) / max(sizes.sum() - np.sum(labels.counted), 1) * self.scale[-1] ** 2
        prior = max(np.mean(self.bias**2), self.scale[-1] ** 2 / sizes.max())
        margins = Z / np.sqrt(sizes / (spreads**2 + min(others, self.scatter**2)) + 1 / prior)
        columns = labels.sources, sizes, self.bias[:-1], margins, spreads
        return tuple(map(RaterQuality, *(own.tolist() for own in columns)))

    def _anchored(self, labels: Labels, prior: float) -> Self:
        """Verified rows show the bias that all raters share, which may be as large as one's own."""
        if not len(rows := np.flatnonzero(labels.verified & labels.counted)):
            return self
        misses = self.consensus(labels)[rows] - labels.task.values(labels.truth[rows])
        variance = (misses.var() + self.scale[-1] ** 2 / len(rows)) / len(rows)
        return replace(self, bias=self.bias + misses.mean() * prior / (prior + variance))


def usual_disagreement(labels: Labels) -> float:
    """The standard deviation of one row's scores or, if no row has two, half that of all scores.

    It is at least half a step of the scale, and never 0.
    """
    said = labels.said
    values, sizes = labels.task.values(said.label), np.bincount(said.row)[said.row]
    ones, shared = np.ones(len(values)), sizes > 1
    overall = deviation(values - np.median(values), ones)
    apart = (values - np.bincount(said.row, values)[said.row] / sizes)[shared] / np.sqrt(
        1 - 1 / sizes[shared]
    )
    usual = deviation(apart, ones[shared]) if shared.any() else overall / 2
    return max(usual, Grid.fit(values, ones).step / 2, overall / 100)
