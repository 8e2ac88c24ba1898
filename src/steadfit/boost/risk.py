"""What boosting minimises: a weighted sum of losses, as a function of the scores.

Scores, targets and derivatives are shaped (outputs, rows), which keeps NumPy's inner loops long. Two classes
have one output, the score of the second; more classes have one output each.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ..arrays import Array
from ..objective import Loss

# Margins are held within this, so that neither exp(-margin) nor products of its sums overflow.
_FAR = 200.0


class Risk(Protocol):
    def value(self, scores: Array) -> float:
        """The weighted mean loss."""

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        """Each row's weighted gradient, and a non-negative stand-in for its weighted curvature."""


@dataclass(frozen=True)
class CrossEntropy:
    """-Σ targets · log(probabilities): the logistic loss for one output, and softmax for several."""

    targets: Array
    weights: Array | None = None

    @staticmethod
    def probabilities(scores: Array) -> Array:
        """The sigmoid of one output, or the softmax of several."""
        if len(scores) == 1:
            with np.errstate(over="ignore"):
                odds = np.exp(np.negative(scores))
            odds += 1
            return np.reciprocal(odds, out=odds)
        shares = scores - scores.max(axis=0)
        np.exp(shares, out=shares)
        shares *= 1 / shares.sum(axis=0)
        return shares

    def value(self, scores: Array) -> float:
        if len(scores) == 1:
            normaliser = np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0])))
        else:
            top = scores.max(axis=0)
            normaliser = top + np.log(np.exp(scores - top).sum(axis=0))
        return _mean(normaliser - np.einsum("kn,kn->n", self.targets, scores), self.weights)

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        gradient = self.probabilities(scores)
        curvature = 1 - gradient
        curvature *= gradient
        gradient -= self.targets
        return _weighted(gradient, curvature, self.weights)


@dataclass(frozen=True)
class Potential:
    """Σ t φ(score) + (1 - t) φ(-score) over the outputs, for targets t: each class against the rest."""

    loss: Loss
    targets: Array
    weights: Array | None = None

    @cached_property
    def _sides(self) -> list[tuple[Array | float, Array | None]]:
        """Signs of the margins with their shares: hard labels need φ once a row, and soft ones twice."""
        if np.all((self.targets == 0) | (self.targets == 1)):
            return [(2.0 * self.targets - 1, None)]
        return [(1.0, self.targets), (-1.0, 1 - self.targets)]

    def value(self, scores: Array) -> float:
        losses = [
            self.loss.value(_margins(scores, signs)) * (1 if share is None else share)
            for signs, share in self._sides
        ]
        return _mean(np.sum(losses, axis=(0, 1)), self.weights)

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        parts = []
        for signs, share in self._sides:
            margins = _margins(scores, signs)
            slope = self.loss.slope(margins)
            # Where φ is straight or concave, a Newton step would be endless. This floor keeps it below 2.
            curvature = np.maximum(self.loss.curvature(margins), np.abs(slope) / 2)
            parts.append(_weighted(slope * signs, curvature, share))
        gradient, curvature = parts[0] if len(parts) == 1 else np.sum(parts, axis=0)
        return _weighted(gradient, curvature, self.weights)


def _margins(scores: Array, signs: Array | float) -> Array:
    margins = scores * signs
    return margins.clip(-_FAR, _FAR, out=margins)


def _mean(losses: Array, weights: Array | None) -> float:
    return float(losses.mean() if weights is None else np.einsum("n,n", losses, weights) / weights.sum())


def _weighted(gradient: Array, curvature: Array, weights: Array | None) -> tuple[Array, Array]:
    if weights is not None:
        gradient *= weights
        curvature *= weights
    return gradient, curvature
