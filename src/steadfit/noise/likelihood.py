"""The one likelihood: P(observed | x) = Σ_k P(true = k | x) · P(observed | true = k).

A label model gives the second factor, the evidence. The stack, the trees, the mixture and the intervals
differ only in where the first comes from. Arrays are shaped (rows, classes).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.task import Classification


class Likelihood(NamedTuple):
    prior: Array
    posterior: Array
    marginal: Array

    @classmethod
    def of(cls, prior: Array, evidence: Array) -> Self:
        """Bayes' rule."""
        joint = prior * evidence
        marginal = joint.sum(axis=1) + 1e-300
        joint *= (1 / marginal)[:, None]
        return cls(prior, joint, marginal)

    def loss(self, weights: Array) -> float:
        return -float(weights @ np.log(self.marginal))

    def gradient(self, weights: Array) -> Array:
        """Of the loss in the scores. It vanishes on a row that the model has found to be mislabelled."""
        gradient = Classification.targets(self.prior) - Classification.targets(self.posterior)
        gradient *= weights[:, None]
        return gradient


@dataclass(frozen=True)
class ForwardCorrected:
    """The forward-corrected cross-entropy as a `Risk` to boost, whose scores are shaped (outputs, rows)."""

    evidence: Array
    weights: Array

    def value(self, scores: Array) -> float:
        return self._at(scores).loss(self.weights) / self.weights.sum()

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        likelihood = self._at(scores.astype(np.float32))  # the exponentials are most of a round's time
        shares = Classification.targets(likelihood.prior).T
        curvature = np.subtract(1, shares, dtype=float)
        curvature *= shares
        curvature *= self.weights
        return likelihood.gradient(self.weights).T, curvature

    def _at(self, scores: Array) -> Likelihood:
        return Likelihood.of(Classification.distribution(scores.T), self.evidence)
