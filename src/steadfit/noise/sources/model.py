"""A confusion matrix for each source (Dawid and Skene, 1979), as a label model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse as sp
from scipy.special import logsumexp, softmax

from steadfit.arrays import Array
from steadfit.noise.annotations import Annotations
from steadfit.noise.labels import Labels
from steadfit.noise.sources.dependence import Dependence
from steadfit.noise.task import BLANK
from steadfit.noise.transition import Transition
from steadfit.objective.softmax import per_class


@dataclass(frozen=True)
class SourceModel:
    """Row i of `table` is the log-evidence for each true class of `pairs[i]` = source × classes + label.

    An answer that is none of these pairs goes by the `pooled` matrix. Every row with an answer also gets the
    `offset`, which is mostly what the silence of the rules tells. Answers go together by `likeness` even
    if no two sources do, since a hard row is hard for all; that makes a posterior less sure.
    """

    pooled: Transition
    pairs: Array
    table: Array
    offset: Array
    dependence: Dependence
    likeness: float

    def posterior(self, scores: Sequence[Array], labels: Labels) -> Array:
        return softmax(np.add(*self.terms(scores, labels)), axis=1)

    def marginal(self, scores: Sequence[Array], labels: Labels) -> Array:
        return self.pooled.marginal(scores, labels)

    def terms(self, scores: Sequence[Array], labels: Labels) -> tuple[Array, Array]:
        """The log-odds and the log-evidence, which add up to the log-posterior."""
        said, count = labels.said, len(labels)
        weights = once_each(said) * self.dependence.weights(said)
        tempering = 1 / (1 + self.likeness * (np.bincount(said.row, weights, count) - 1).clip(0))[:, None]
        return per_class(scores[0]) * tempering, self.log_evidence(labels, weights) * tempering

    def log_evidence(self, labels: Labels, weights: Array) -> Array:
        said, table = labels.said, np.vstack([self.table, np.log(self.pooled.matrix.T + 1e-30)])
        indices = indices_of(said, self.pairs, labels.n_classes)
        cells = said.row, np.where(indices < 0, len(self.pairs) + said.label, indices)
        evidence = sp.csr_array((weights, cells), (len(labels), len(table))) @ table + self.offset
        return with_lone_answers(evidence - logsumexp(evidence, axis=1, keepdims=True), labels)


def indices_of(said: Annotations, pairs: Array, n_classes: int) -> Array:
    """Where each answer's source and label stand among the sorted `pairs`, or -1."""
    keys = said.pairs(n_classes)
    indices = np.searchsorted(pairs, keys)
    return np.where(np.append(pairs, -1)[indices] == keys, indices, -1)


def once_each(said: Annotations) -> Array:
    """A source that answers a row several times has one vote between them."""
    if not len(said):
        return np.empty(0, np.float32)
    counts = sp.csr_array((np.ones(len(said), np.float32), (said.row, said.source)))
    return 1 / counts[said.row, said.source] if counts.nnz < len(said) else counts.data


def with_lone_answers(log_evidence: Array, labels: Labels) -> Array:
    """A row that no source answered has a reviewer's answer for evidence, or none."""
    if len(blank := np.flatnonzero(labels.given == BLANK)):
        log_evidence[blank] = np.log(
            Transition(np.eye(labels.n_classes)).evidence(labels.observed.take(blank))
        )
    return log_evidence
