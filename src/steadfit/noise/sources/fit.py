"""Expectation-maximisation for `SourceModel`.

Each source's matrix is drawn towards the matrix of all sources, sharpened or blunted by its own accuracy. So
a worker with three answers counts as an ordinary one. A rule names one class, and is modelled by how often
it fires on each.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse as sp
from scipy.special import logit, softmax

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.noise.sources.dependence import Dependence, Overlap
from steadfit.noise.sources.model import SourceModel, once_each, with_lone_answers
from steadfit.noise.task import BLANK
from steadfit.noise.transition import Transition

# From the rows' log-evidence to the log-odds that the features give them.
Prior = Callable[[Array], Array]


class _Step(NamedTuple):
    pooled: Array
    chances: Array
    table: Array
    offset: Array
    shares: Array


class _Anchor(NamedTuple):
    """Where sources err together, their matrices may describe clusters and not classes.

    So the more they do, the greater the `strength` that holds the classes to the vote's `sizes` among `rows`.
    """

    rows: Array
    sizes: Array
    strength: float

    def shift(self, log_posterior: Array) -> Array:
        shift = np.zeros(len(self.sizes), np.float32)
        if self.strength > 0.01:
            sample = log_posterior[self.rows]
            for _ in range(10):
                shift += 2 * np.log(self.sizes / (softmax(sample + shift, axis=1).sum(axis=0) + 1))
        return shift * np.float32(self.strength)


def fit_sources(
    labels: Labels, coverage: float, prior: Prior | None = None, start: tuple[Array, Transition] | None = None
) -> tuple[SourceModel, Array]:
    """The model, and the classes' log-shares. `coverage` is the share of the table that has any answer.

    With features, `start` has their log-odds and the matrix that suits all sources at once.
    """
    answers = _Answers(labels, coverage, has_features=prior is not None)
    overlap = answers.overlap
    # Copies that outnumber the others would pass for the truth, so at first all agreement counts as copying.
    plain = answers.sizes / answers.asked[answers.source]
    posterior = np.broadcast_to(answers.shares, (len(labels), labels.n_classes))
    agreement = overlap.excess(overlap.correlation(posterior, answers.pairs, plain[:, None]))
    dependence = overlap.dependence(agreement**2, agreement, prior is not None)
    matrix, anchor = answers.weigh(dependence)
    posterior, log_odds = answers.vote(matrix), np.zeros(1)
    if start:
        log_odds = start[0]
        posterior = softmax(log_odds + matrix @ np.log(start[1].matrix.T + 1e-6)[answers.label], axis=1)
    fewest, most = settings.SOURCE_ROUNDS
    n_rounds = fewest if prior else int(np.clip(settings.SOURCE_WORK / len(labels.said), fewest, most))
    for turn in range(n_rounds):
        step = answers.maximise(posterior, dependence)
        if turn % 5 == 2:
            correlation = overlap.correlation(posterior, answers.pairs, step.chances)
            dependence = overlap.dependence(overlap.excess(correlation), agreement, prior is not None)
            matrix, anchor = answers.weigh(dependence)
        evidence = with_lone_answers(matrix @ step.table + step.offset, labels)
        if prior is None:
            log_odds = np.log(step.shares, dtype=np.float32)
        elif turn % 5 == 2:
            log_odds = prior(evidence)
        evidence += log_odds
        shift = anchor.shift(evidence)
        posterior = _softmax_in_place(np.add(evidence, shift, out=evidence))
    parts = Transition(step.pooled), answers.pairs, step.table, step.offset + shift, dependence
    return SourceModel(*parts, overlap.likeness(correlation)), np.log(step.shares)


def _softmax_in_place(logits: Array) -> Array:
    """Millions of rows leave no room for copies."""
    logits -= logits.max(axis=1, keepdims=True)
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    return logits


def rules_among(source: Array, label: Array, sizes: Array, n_sources: int) -> Array:
    """Marks the sources that name one class more often than chance would. The arrays go by pair."""
    shares = np.bincount(label, sizes) / sizes.sum()
    is_narrow = np.bincount(source, minlength=n_sources) == 1
    return is_narrow & (
        np.bincount(source, sizes * np.log(shares[label]), n_sources) < np.log(settings.UNLIKELY)
    )


def share_of_rules(labels: Labels) -> float:
    """Among all answers."""
    said, n_classes = labels.said, labels.n_classes
    pairs, sizes = np.unique(said.pairs(n_classes), return_counts=True)
    return float(
        rules_among(pairs // n_classes, pairs % n_classes, sizes, len(labels.sources))[said.source].mean()
    )


class _Answers:
    """A table's answers, by the `pairs` of a `source` and a `label` that occur."""

    def __init__(self, labels: Labels, coverage: float, has_features: bool) -> None:
        said, n_classes, n_sources = labels.said, labels.n_classes, len(labels.sources)
        self.labels, self.once = labels, once_each(said)
        keys = said.pairs(n_classes)
        self.pairs = np.unique(keys)
        self.cells = said.row.astype(np.int32), np.searchsorted(self.pairs, keys).astype(np.int32)
        self.source, self.label = np.divmod(self.pairs, n_classes)
        self.weights = (labels.weights / labels.weights.mean() * (labels.given != BLANK)).astype(np.float32)
        self.weighted = self.matrix(self.weights[said.row]).T
        self.sizes = self.weighted.sum(axis=1) + 1e-9
        self.by_source = sp.csr_array(
            (np.ones(len(self.pairs)), (self.source, np.arange(len(self.pairs)))),
            (n_sources, len(self.pairs)),
        )
        self.is_rule = rules_among(self.source, self.label, self.sizes, n_sources)
        self.n_rows = self.weights.sum() / coverage
        self.asked = np.where(self.is_rule, self.weights.sum(), self.by_source @ self.sizes)
        self.overlap = Overlap.of(said, self.by_source @ self.sizes, self.is_rule, n_classes)
        if not has_features:  # nothing can check a worker's lone answer, which would only confirm itself
            is_checked = (np.bincount(said.row)[said.row] > 1) | self.is_rule[said.source]
            self.weighted = self.matrix(self.weights[said.row] * is_checked).T
        self.is_own = self.label[:, None] == np.arange(n_classes)
        # How often rules fire says little of how common their classes are, and nothing else says more.
        self.of_rules = self.sizes[self.is_rule[self.source]].sum() / self.sizes.sum()
        shares = (self.weights @ self.vote(self.matrix(1.0)) + 1) ** (1 - self.of_rules / 2)
        self.shares = shares / shares.sum()

    def matrix(self, weights: Array | float) -> sp.csr_array:
        return sp.csr_array((self.once * weights, self.cells), (len(self.labels), len(self.pairs)))

    def vote(self, matrix: sp.csr_array) -> Array:
        counts = matrix @ self.is_own.astype(np.float32)
        return counts / (counts.sum(axis=1, keepdims=True) + np.float32(1e-9))

    def maximise(self, posterior: Array, dependence: Dependence) -> _Step:
        counts, rule = self.weighted @ posterior.astype(np.float32, copy=False), self.is_rule[self.source]
        sizes = self.weights @ posterior + 1.0
        shares = sizes / sizes.sum() * (1 - self.of_rules) + self.shares * self.of_rules
        pooled, chances = self._confusions(counts * ~rule[:, None])
        chances[rule] = self._firing_rates(counts[rule], self.is_own[rule], self.sizes[rule, None], shares)
        silence = np.log1p(-chances[rule])
        table = np.log(chances + 1e-30)
        table[rule] -= silence
        copies = np.ones(len(self.is_rule))
        copies[dependence.sources] += dependence.correlation.sum(axis=1)
        silence /= copies[self.source[rule], None]
        table[self.labels.clean[self.label, None] & ~self.is_own] = -70
        return _Step(
            pooled, chances, table.astype(np.float32), silence.sum(axis=0).astype(np.float32), shares
        )

    def weigh(self, dependence: Dependence) -> tuple[sp.csr_array, _Anchor]:
        """The `matrix` in which sources that err together share a vote, and that vote's class sizes."""
        said = self.labels.said
        matrix, of_workers = self.matrix(weights := dependence.weights(said)), ~self.is_rule[said.source]
        copying = np.sum(1 - weights, where=of_workers) / (of_workers.sum() + 1)
        rows = np.flatnonzero(self.weights)[:: 1 + len(self.labels) // 20_000]
        sizes = np.bincount(self.vote(matrix[rows]).argmax(axis=1), minlength=self.labels.n_classes) + 1
        return matrix, _Anchor(rows, sizes, min((copying / settings.MOST_COPYING) ** 2, 1))

    def _confusions(self, counts: Array) -> tuple[Array, Array]:
        """The matrix of all sources, and each pair's chance under each true class."""
        n_classes, usual = counts.shape[1], settings.USUAL_ACCURACY
        hits, pseudo_counts = counts[self.is_own].sum(), settings.POOLED_ROWS
        usual = (hits + pseudo_counts * usual) / (counts.sum() + pseudo_counts)
        # Among many classes, a row would otherwise confirm the rare confusion that explains its own answers.
        cells = max((n_classes / settings.FEW_CLASSES) ** 2, 1)
        pooled = cells * pseudo_counts * np.where(np.eye(n_classes), usual, (1 - usual) / (n_classes - 1))
        np.add.at(pooled.T, self.label, counts)
        pooled /= pooled.sum(axis=1, keepdims=True)
        by_class, hits = self.by_source @ counts, self.by_source @ counts[self.is_own]
        total, right = by_class.sum(axis=1), pooled.diagonal()
        expected = (by_class @ right + 1e-3 * right.mean()) / (total + 1e-3)
        accuracy = (hits + settings.ACCURACY_ROWS * expected) / (total + settings.ACCURACY_ROWS)
        odds = np.exp(logit(accuracy.clip(1e-9, 1 - 1e-9)) - logit(expected))[self.source, None]
        centre = pooled.T[self.label] * np.where(self.is_own, odds, 1) / (1 + right * (odds - 1))
        strength = cells * settings.CONFUSION_ROWS + np.minimum(
            settings.CONFUSION_SHARE * by_class[self.source], settings.MOST_PULL
        )
        return pooled, (counts + strength * centre) / (by_class[self.source] + strength)

    def _firing_rates(self, counts: Array, is_own: Array, fired: Array, shares: Array) -> Array:
        """A rule that fires alone confirms itself, so its prior never fades. A broad rule is a rough one."""
        own = (is_own @ shares)[:, None]
        precision = np.minimum(settings.USUAL_ACCURACY, settings.RULE_RECALL * own * self.n_rows / fired)
        precision = np.maximum(precision, own + settings.RULE_LEAD * (1 - own))
        strength = settings.RULE_ROWS + settings.RULE_SHARE * fired
        precision = (counts[is_own][:, None] + strength * precision) / (fired + strength)
        # With a rate for each other class, rules that fire together would pass for one of those classes.
        return (fired / self.n_rows * np.where(is_own, precision / own, (1 - precision) / (1 - own))).clip(
            1e-9, 0.95
        )
