"""Predicting a number."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.boost import Risk
from steadfit.hashing import mix
from steadfit.noise.annotations import Annotations
from steadfit.noise.numbers.transform import quantiles
from steadfit.noise.task import BLANK, Task

if TYPE_CHECKING:
    import polars as pl

ROUND_OFF = 1e-6  # of a value: single precision and spreadsheets change no more of it
_PARTNERS = 20


class Verdicts(NamedTuple):
    """The columns of a posterior of numbers.

    `expected`, `low` and `high` go by the features alone. `suggested` is the value if the given one is wrong,
    `slip` is how that came about (see `slip_name`), and `doubt` is the chance that `best` is wrong.
    """

    expected: Array
    low: Array
    high: Array
    error: Array
    slip: Array
    suggested: Array
    best: Array
    doubt: Array

    @classmethod
    def of(cls, posterior: Array) -> Self:
        return cls(*posterior.T)

    @classmethod
    def unlabelled(cls, expected: Array, low: Array, high: Array, doubt: Array | float = 1.0) -> Self:
        none = np.zeros(len(expected))
        return cls(expected, low, high, none, none + np.nan, expected, expected, none + doubt)

    @property
    def posterior(self) -> Array:
        return np.column_stack(self)


@dataclass(frozen=True)
class Regression(Task):
    """A value within `tolerance` of the truth is right. The strata part at the codes in `cuts`."""

    tolerance: float
    cuts: Array

    def stratified(self, given: Array, weights: Array) -> Self:
        """With strata of about equal weight."""
        cuts = np.unique(quantiles(given, weights, np.arange(1, settings.FOLDS) / settings.FOLDS + 1e-9))
        return replace(self, cuts=cuts[cuts < given.max()])

    @property
    def width(self) -> int:
        return len(Verdicts._fields)

    @cached_property
    def strata(self) -> Array:
        return np.searchsorted(self.cuts, np.arange(len(self.classes)))

    @property
    def keys(self) -> Array:
        return self.classes.view(np.uint64)

    def values(self, codes: Array) -> Array:
        return np.append(self.classes, np.nan)[codes]

    def named(self, codes: Array) -> "pl.Series":
        import polars as pl

        return pl.Series(self.values(codes), nan_to_null=True)

    @staticmethod
    def support(said: Annotations) -> Array:
        """The median has the most."""
        ranks = np.argsort(np.lexsort([said.label, said.row]))
        sizes = np.bincount(said.row)
        return -np.abs(ranks - (sizes.cumsum() - sizes / 2 - 0.6)[said.row])

    def error_chance(self, posterior: Array, given: Array) -> Array:
        return Verdicts.of(posterior).error * (given != BLANK)

    def doubt(self, posterior: Array) -> Array:
        return Verdicts.of(posterior).doubt

    def is_best(self, posterior: Array, codes: Array) -> Array:
        return self.are_close(Verdicts.of(posterior).best, self.values(codes))

    def differ(self, given: Array, truth: Array) -> Array:
        return ~self.are_close(self.values(given), self.values(truth))

    def are_close(self, one: Array, other: Array) -> Array:
        # The round-off of values that share a large offset, as times do, would hide their differences.
        size = np.minimum(np.abs(other), self.classes[-1] - self.classes[0])
        return np.abs(one - other) <= self.tolerance + ROUND_OFF * size

    def settled(self, posterior: Array, given: Array, truth: Array) -> Array:
        found, values = Verdicts.of(posterior), self.values(truth)
        wrong = self.differ(given, truth) & (given != BLANK)
        is_foreseen = (found.slip == 0) | self.are_close(self.values(given), found.slip * values)
        slip = np.where(wrong & is_foreseen, found.slip, np.nan)
        return found._replace(
            error=wrong, slip=slip, suggested=values, best=values, doubt=0 * values
        ).posterior

    def agreement(self, prediction: Array, codes: Array) -> Array:
        """The concordance with some other rows, which no stray value can rule. A guess has a half."""
        order = np.argsort(mix(np.arange(len(codes))))
        expected, codes = Verdicts.of(prediction).expected[order], codes[order]
        agree, unequal = np.zeros((2, len(codes)))
        for step in [*range(-_PARTNERS // 2, 0), *range(1, 1 + _PARTNERS // 2)]:
            way = np.sign(codes - np.roll(codes, step))
            agree += way * np.sign(expected - np.roll(expected, step))
            unequal += np.abs(way)
        return (0.5 + agree / (2 * unequal.mean() or 1))[np.argsort(order)]

    def boosting(self, targets: Array, weights: Array) -> tuple[Risk, Array]:
        # A row then brings the curvature that it has at even odds, for which the trees' ridge is set.
        return _Squares(np.ascontiguousarray(targets.T, float), weights / 4), targets.mean(axis=0)


@dataclass(frozen=True)
class _Squares:
    targets: Array
    weights: Array

    def value(self, scores: Array) -> float:
        return float(np.square(scores - self.targets).sum(axis=0) @ self.weights / self.weights.sum())

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        return (scores - self.targets) * self.weights, np.tile(self.weights, (len(scores), 1))
