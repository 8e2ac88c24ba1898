"""What boosting minimises: a weighted sum of losses, as a function of the scores.

Scores, targets and derivatives are shaped (outputs, rows), which keeps NumPy's inner loops long. Two classes
have one output, the score of the second; more classes have one output each.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Protocol

import numpy as np

from steadfit.arrays import Array
from steadfit.objective import Loss
from steadfit.objective.softmax import shares
from steadfit.threads import even_slices

# Margins are held within this, so that neither exp(-margin) nor products of its sums overflow.
_FAR = 200.0
_CACHED_SCORES = 24_000


class Risk(Protocol):
    """Exact steps also need `gradient(scores)`, the first half of `derivatives`."""

    def value(self, scores: Array) -> float:
        """The weighted mean loss."""

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        """Each row's weighted gradient, and a non-negative stand-in for its weighted curvature."""


@dataclass(frozen=True)
class CrossEntropy:
    """-Σ targets · log(probabilities): the logistic loss for one output, and softmax for several."""

    targets: Array
    weights: Array | None = None

    def value(self, scores: Array) -> float:
        if len(scores) == 1:
            normaliser = np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0])))
        else:
            top = scores.max(axis=0)
            normaliser = top + np.log(np.exp(scores - top).sum(axis=0))
        return float(
            np.average(normaliser - np.einsum("kn,kn->n", self.targets, scores), weights=self.weights)
        )

    def gradient(self, scores: Array) -> Array:
        return self._weighted(shares(scores) - self.targets)

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        gradient = shares(scores)
        curvature = 1 - gradient
        curvature *= gradient
        gradient -= self.targets
        return self._weighted(gradient), self._weighted(curvature)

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
