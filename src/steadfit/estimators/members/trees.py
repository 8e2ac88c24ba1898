"""The boosted-tree member: one booster a fold, each stopped by its own held-out rows, and their mean."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.boost import Binned, CrossEntropy, Forest, Risk, Trees, boost
from steadfit.estimators.members.ensemble import TreePart, per_output
from steadfit.estimators.members.training import Fitted, Member, Training, in_row_order, on_first_rows
from steadfit.objective.softmax import per_class, shares
from steadfit.progress import listening
from steadfit.threads import parallel_map

_MOST_CELLS = 1_000_000
_MOST_CLASSES = 100
_NARROW = 100
_TRIAL_ROWS = 10_000


def trees(training: Training, n_classes: int, noise_matrix: Array | None = None) -> Member:
    """Learns its targets or, given the `noise_matrix` that they passed through, the truth behind them."""
    return on_first_rows(training, _MOST_CELLS // n_classes, partial(_Boosters, noise_matrix=noise_matrix))


def trees_suit(training: Training, targets: Array, rival: Array) -> bool:
    """Whether trees are worth their time. On a wide table, a short trial must come close to `rival`.

    That leaves out embeddings, whose columns mean nothing one by one.
    """
    width = training.views.table.shape[1]
    if not width or targets.shape[1] > _MOST_CLASSES:
        return False
    if width <= _NARROW:
        return True
    boosters = _Boosters(training[:_TRIAL_ROWS], None)
    with listening(None):
        rows, trial = boosters.folds[0], boosters.without(0, targets, n_rounds=25, learning_rate=0.4)
    given = targets[rows].argmax(axis=1)
    misses = [np.sum(scores.argmax(axis=1) != given) for scores in (per_class(trial.held_out), rival[rows])]
    return bool(misses[0] <= misses[1] + np.sqrt(misses[1]))


class _Booster(NamedTuple):
    forest: Forest
    held_out: Array


class _Boosters:
    def __init__(self, training: Training, noise_matrix: Array | None) -> None:
        rows, columns = training.views.table.shape
        noise = 0.1 if noise_matrix is None else 1 - noise_matrix.diagonal().mean()
        self.training, self.noise_matrix = training, noise_matrix
        self.folds = training.folds(5 if rows < 20_000 else 3)
        self.binned = Binned.of(training.views.table, max_bins=64 if rows < 10_000 else 255)
        self.trees = Trees(
            max_depth=5 if rows < 5000 else 6 if rows < 50_000 else 8,
            ridge=2 + 40 * noise,
            row_share=min(0.7, 100_000 / rows),
            column_share=min(0.5, 50 / columns),
        )

    def __call__(self, targets: Array) -> Fitted:
        n_rounds, learning_rate = (300, 0.2) if len(targets) < 50_000 else (150, 0.3)
        fits = parallel_map(
            lambda fold: self.without(fold, targets, n_rounds, learning_rate), range(len(self.folds))
        )
        held_out = in_row_order(self.folds, [fit.held_out for fit in fits])
        return Fitted(TreePart(Forest.average([fit.forest for fit in fits])), held_out)

    def without(self, fold: int, targets: Array, n_rounds: int, learning_rate: float) -> _Booster:
        held, rest = self.folds[fold], self.training.outside(self.folds[fold])
        logs = np.log(targets.sum(axis=0, dtype=float) + 1)
        fitted = boost(
            self.trees,
            self.binned.take(rest),
            self._risk(targets[rest], self.training.weights[rest]),
            logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean(),
            n_rounds=n_rounds,
            learning_rate=learning_rate,
            held_out=(self.binned.take(held), self._risk(targets[held], self.training.weights[held])),
            rng=np.random.default_rng([self.training.seed, fold]),
        )
        return _Booster(fitted.model, np.asarray(fitted.held_out_scores))

    def _risk(self, targets: Array, weights: Array) -> Risk:
        if self.noise_matrix is None:
            return CrossEntropy(np.ascontiguousarray(per_output(targets).T, float), weights)
        return _NoisyEntropy(self.noise_matrix @ targets.T, weights)


@dataclass(frozen=True)
class _NoisyEntropy:
    """-log Σ_k p_k · evidence_k, where evidence_k is the chance of the row's label if its class is k.

    The gradient is p - posterior, which vanishes on a row that the trees have found to be mislabelled.
    """

    evidence: Array
    weights: Array

    def value(self, scores: Array) -> float:
        chance = self._chance(shares(scores))
        return -float(self.weights @ np.log(chance) / self.weights.sum())

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        truth = shares(scores)
        gradient = self.evidence[-len(scores) :] * (-1 / self._chance(truth))
        gradient += 1
        curvature = 1 - truth
        truth *= self.weights
        gradient *= truth
        curvature *= truth
        return gradient, curvature

    def _chance(self, truth: Array) -> Array:
        if len(truth) == 1:
            return self.evidence[0] * (1 - truth[0]) + self.evidence[1] * truth[0] + 1e-300
        return np.einsum("kn,kn->n", truth, self.evidence) + 1e-300
