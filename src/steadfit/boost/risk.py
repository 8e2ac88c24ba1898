"""What boosting minimises: a weighted sum of losses, as a function of the scores.

Scores, targets and derivatives are shaped (outputs, rows), which keeps NumPy's inner loops long. Two classes
have one output, the score of the second; more classes have one output each.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np

from steadfit.arrays import Array
from steadfit.compiled import compiled, compiled_in_place
from steadfit.objective import Logistic, Loss
from steadfit.objective.softmax import shares
from steadfit.threads import even_slices

# Margins are held within this, so that neither exp(-margin) nor products of its sums overflow.
_FAR = 200.0
_CACHED_SCORES = 24_000
_MOST_FLOAT64_SCORES = 500_000


class Risk(Protocol):
    """Exact steps also need `gradient(scores)`, the first half of `derivatives`."""

    def value(self, scores: Array) -> float:
        """The weighted mean loss."""

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        """Each row's weighted gradient, and a non-negative stand-in for its weighted curvature.

        The next call may overwrite them.
        """


@dataclass(frozen=True)
class CrossEntropy:
    """-Σ targets · log(probabilities): the logistic loss for one output, and softmax for several."""

    targets: Array
    weights: Array | None = None

    def value(self, scores: Array) -> float:
        if len(scores) == 1:
            normaliser = Logistic().value(-scores[0])
        else:
            normaliser = np.concatenate(
                [top + np.log(odds.sum(axis=0)) for _, top, odds in _odds(scores, float)]
            )
        return float(
            np.average(normaliser - np.einsum("kn,kn->n", self.targets, scores), weights=self.weights)
        )

    def gradient(self, scores: Array) -> Array:
        return self._weighted(shares(scores) - self.targets)

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        if len(scores) > 1:
            return self._softmax_derivatives(scores)
        gradient = shares(scores)
        curvature = 1 - gradient
        curvature *= gradient
        gradient -= self.targets
        return self._weighted(gradient), self._weighted(curvature)

    def _softmax_derivatives(self, scores: Array) -> tuple[Array, Array]:
        targets, weights, gradient, curvature = self._room
        for start, _, odds in _odds(scores, gradient.dtype):
            _write_derivatives(odds, start, targets, weights, gradient, curvature)
        return gradient, curvature

    @cached_property
    def _room(self) -> tuple[Array, Array, Array, Array]:
        """The targets and weights as the loop reads them, and what it writes.

        Once those outgrow the cache, a round costs what it moves through memory, so they are float32.
        """
        weights = np.ones(self.targets.shape[1]) if self.weights is None else np.array(self.weights, float)
        dtype = (
            np.float32 if self.targets.size > _MOST_FLOAT64_SCORES and weights.max() < 1e20 else np.float64
        )
        gradient, curvature = np.empty((2, *self.targets.shape), dtype)
        hard = dtype == np.float32 and np.array_equal(self.targets, self.targets > 0)
        return np.ascontiguousarray(self.targets, bool if hard else dtype), weights, gradient, curvature

    def _weighted(self, values: Array) -> Array:
        return values if self.weights is None else np.multiply(values, self.weights, out=values)


@dataclass(frozen=True)
class Potential:
    """Σ t φ(score) + (1 - t) φ(-score) over the outputs, for targets t: each class against the rest."""

    loss: Loss
    targets: Array
    weights: Array | None = None

    @cached_property
    def _sides(self) -> list[tuple[Array, Array | None]]:
        """Signs of the margins with their weights: hard labels need φ once a row, and soft ones twice."""
        if np.all((self.targets == 0) | (self.targets == 1)):
            return [(2.0 * self.targets - 1, self.weights)]
        up, weights = np.ones((1, self.targets.shape[1])), 1 if self.weights is None else self.weights
        return [(up, weights * self.targets), (-up, weights * (1 - self.targets))]

    def value(self, scores: Array) -> float:
        total = scores.shape[1] if self.weights is None else self.weights.sum()
        return float(self._mixed(lambda margins, _: self.loss.value(margins), scores).sum() / total)

    def gradient(self, scores: Array) -> Array:
        return self._mixed(lambda margins, signs: self.loss.slope(margins) * signs, scores)

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        def curvature(margins: Array, _: object) -> Array:
            # Where φ is straight or concave, a Newton step would be endless. This floor keeps it below 2.
            return np.maximum(self.loss.curvature(margins), np.abs(self.loss.slope(margins)) / 2)

        return self.gradient(scores), self._mixed(curvature, scores)

    def _mixed(self, formula: Callable[[Array, Array], Array], scores: Array) -> Array:
        """The weighted sum of `formula(margins, signs)` over the sides."""
        total = np.empty_like(scores)
        # Short runs of rows keep the formula's temporary arrays in the cache.
        for rows in even_slices(scores.shape[1], scores.size // _CACHED_SCORES):
            parts = []
            for signs, weights in self._sides:
                margins = scores[:, rows] * signs[:, rows]
                part = formula(margins.clip(-_FAR, _FAR, out=margins), signs[:, rows])
                parts.append(part if weights is None else part * weights[..., rows])
            total[:, rows] = reduce(np.add, parts)
        return total


def _odds(scores: Array, dtype: Any) -> Iterator[tuple[int, Array, Array]]:
    """For each run of rows: where it starts, its top scores, and exp(scores - top)."""
    outputs, count = scores.shape
    floor = float(np.log(np.finfo(dtype).tiny)) / 2  # products of smaller odds would be subnormal, and slow
    for rows in even_slices(count, min(scores.size // _CACHED_SCORES, count // 1024)):
        top, odds = np.empty(rows.stop - rows.start), np.empty((outputs, rows.stop - rows.start), dtype)
        _write_below_top(scores, rows.start, floor, top, odds)
        yield rows.start, top, np.exp(odds, out=odds)


@compiled_in_place
def _write_below_top(scores: Array, start: int, floor: float, top: Array, out: Array) -> None:
    for i in range(len(top)):
        top[i] = -np.inf
    for k in range(len(scores)):
        own = scores[k, start : start + len(top)]
        for i in range(len(top)):
            top[i] = max(top[i], own[i])
    for k in range(len(scores)):
        own = scores[k, start : start + len(top)]
        for i in range(len(top)):
            out[k, i] = max(own[i] - top[i], floor)


@compiled
def _write_derivatives(
    odds: Array, start: int, targets: Array, weights: Array, gradient: Array, curvature: Array
) -> None:
    count = odds.shape[1]
    rows, factors = slice(start, start + count), np.zeros(count)
    for own in odds:
        for i in range(count):
            factors[i] += own[i]
    for i in range(count):
        factors[i] = 1 / factors[i]
    for k in range(len(odds)):
        target, weight, first, second = targets[k][rows], weights[rows], gradient[k][rows], curvature[k][rows]
        for i in range(count):
            share = min(odds[k, i] * factors[i], 1.0)
            first[i], second[i] = weight[i] * (share - target[i]), weight[i] * share * (1 - share)
