"""What verified rows teach about the chances of error that a model of random slips has given."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import Bounds
from scipy.special import expit, logit

from steadfit import settings
from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.solve.minimise import descend

_MOST_CELLS = 200_000


@dataclass(frozen=True)
class Recalibration:
    """A logistic regression, which leaves the log-odds as they are until answers say otherwise.

    Arrays are shaped (rows, outputs). It also reads any `patterns`, and each cell's `kinds` have their own
    `weights`.
    """

    weights: Array

    @classmethod
    def fit(
        cls, chances: Array, patterns: Array, kinds: Array, wrong: Array, rows: Array, folds: Folds
    ) -> tuple[Self, Array]:
        """`wrong` is about the verified `rows`. Their new chances have not seen their own answers."""
        known = _features(chances[rows], patterns[rows]), kinds[rows], wrong
        updated = (whole := cls._of(*known)).chances(chances, patterns, kinds)
        for rest, held in folds[rows].split(settings.FOLDS):
            own = cls._of(*(column[rest] for column in known))
            updated[rows[held]] = own.chances(*(column[rows[held]] for column in (chances, patterns, kinds)))
        return whole, updated

    def chances(self, chances: Array, patterns: Array, kinds: Array) -> Array:
        shift, slope, reach = self.weights.T
        odds = _log_odds(chances)
        return expit(odds + shift[kinds] + slope[kinds] * odds + reach[kinds] * patterns)

    @classmethod
    def _of(cls, features: Array, kinds: Array, wrong: Array) -> Self:
        found = []
        for kind in range(2):
            cells = np.flatnonzero(kinds.ravel() == kind)[:_MOST_CELLS]
            found.append(_regress(features.reshape(-1, 4)[cells], wrong.ravel()[cells]))
        return cls(np.array(found))


def _log_odds(chances: Array) -> Array:
    return logit(chances.astype(float).clip(1e-12, 1 - 1e-12))


def _features(chances: Array, patterns: Array) -> Array:
    return np.stack([odds := _log_odds(chances), np.ones(chances.shape), odds, patterns], axis=-1)


def _regress(features: Array, wrong: Array) -> Array:
    offsets, X, precision = features[:, 0], features[:, 1:], np.array(settings.RECALIBRATION_PRECISIONS)

    def objective(weights: Array) -> tuple[float, Array]:
        odds = offsets + X @ weights
        loss = np.sum(np.logaddexp(0, odds) - wrong * odds) + precision @ weights**2 / 2
        return loss, X.T @ (expit(odds) - wrong) + precision * weights

    # Some of the order is kept, whatever a few answers say.
    return descend(
        objective, np.zeros(3), steps=50, tol=1e-7, bounds=Bounds([-np.inf, -0.8, 0], np.inf)
    ).point
