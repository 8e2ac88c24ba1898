"""Label models, and the simplest one: a transition matrix [true, given], whose rows sum to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.labels import Labels, Observed
from steadfit.noise.likelihood import Likelihood
from steadfit.objective.softmax import per_class

SLIPS = 0.02  # the share of a reviewer's answers that are taken to be wrong, so that no single one decides


class LabelModel(Protocol):
    """How what was observed relates to the truth."""

    def posterior(self, scores: Sequence[Array], labels: Labels) -> Array:
        """P(true | x, labels). The first of `scores` are the log-odds of the truth; others may follow."""

    def marginal(self, scores: Sequence[Array], labels: Labels) -> Array:
        """P(labels | x), for each row."""


@dataclass(frozen=True)
class Transition:
    """Every source errs at random, given the true class. A reviewer slips now and then, too."""

    matrix: Array

    @classmethod
    def fit(cls, statistics: Array) -> Self:
        """A class without rows is taken to keep its label."""
        counts = statistics + 1e-9 * np.eye(len(statistics))
        return cls(counts / counts.sum(axis=1, keepdims=True))

    @staticmethod
    def statistics(posterior: Array, observed: Observed, weights: Array) -> Array:
        """The expected number of labels of each [true, given] pair. Those of a table's parts add up."""
        pattern, counts = observed
        by_pattern = np.array([np.bincount(pattern, weights * own, counts.shape[0]) for own in posterior.T])
        return (counts.T @ by_pattern.T)[: len(by_pattern)].T

    def evidence(self, observed: Observed) -> Array:
        """P(a row's labels | true = k). Labels that no class could give tell nothing."""
        reviewer = np.where(np.eye(len(self.matrix)), 1 - SLIPS, SLIPS / (len(self.matrix) - 1))
        chances = np.concatenate([self.matrix.T, reviewer])
        table = np.exp(observed.counts @ np.log(chances, out=np.full(chances.shape, -1e4), where=chances > 0))
        table[~table.any(axis=1)] = 1
        return np.ascontiguousarray(table.T).take(observed.pattern, axis=1).T

    def likelihood(self, prior: Array, observed: Observed) -> Likelihood:
        return Likelihood.of(prior, self.evidence(observed))

    def posterior(self, scores: Sequence[Array], labels: Labels) -> Array:
        return self.likelihood(labels.task.distribution(scores[0]) + 1e-30, labels.observed).posterior

    def terms(self, scores: Sequence[Array], labels: Labels) -> tuple[Array, Array]:
        """The log-odds and the log-evidence, which add up to the log-posterior."""
        return per_class(scores[0]), np.log(self.evidence(labels.observed) + 1e-300)

    def marginal(self, scores: Sequence[Array], labels: Labels) -> Array:
        return self.likelihood(labels.task.distribution(scores[0]), labels.observed).marginal
