"""The pattern of the errors, learned from verified rows.

Models learn systematic errors along with the truth, so only checked rows can show them. Here

    P(true = k | x, given) ∝ exp(Σ_j c_j · clue_j(x, k) + B[given, k] + b_k),

with a normal prior that is centred on the stack's own posterior. Rows may have been chosen for checking by
anything that the clues show, such as being suspect: that does not bias this conditional model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ..arrays import Array
from .bayes import confusion_counts
from .labels import Labels, one_hot
from .stack import spread

_FOLDS = 5
_LEAST_NOISE = 0.02
_CLUE_PRECISION = 2.0


def learn_pattern(stacked: Array, noise_matrix: Array, scores: Sequence[Array], labels: Labels) -> Array:
    """Each row's posterior. A verified row's comes from the other verified rows, not from its own answer."""
    usual = np.log(noise_matrix + _LEAST_NOISE / labels.n_classes).T[labels.given]
    doubts = [2 * one_hot(labels.given, labels.n_classes), *_standardised(scores)]
    return _cross_fitted([stacked, usual], doubts, labels)


def learn_truth(stacked: Array, scores: Sequence[Array], labels: Labels) -> Array:
    """The same model, blind to each row's given label: the probabilities of its true class given x."""
    blind = replace(labels, given=np.zeros_like(labels.given), trusted=np.zeros_like(labels.trusted))
    return _cross_fitted([stacked], _standardised(scores), blind)


def _standardised(scores: Sequence[Array]) -> list[Array]:
    return [(member - member.mean(axis=0)) / spread(member) for member in scores]


def _cross_fitted(believed: list[Array], doubts: list[Array], labels: Labels) -> Array:
    """The weights of the `believed` clues are drawn towards 1, and those of the `doubts` towards 0."""
    clues = np.array([*believed, *doubts], np.float32)
    centre = np.repeat([1.0, 0.0], [len(believed), len(doubts)])
    checked = np.flatnonzero(labels.verified)
    belief = _fit(clues[:, checked], labels[checked], centre).posterior(clues, labels)
    for fold in range(min(_FOLDS, len(checked))):
        held, rest = checked[fold::_FOLDS], np.delete(checked, slice(fold, None, _FOLDS))
        belief[held] = _fit(clues[:, rest], labels[rest], centre).posterior(clues[:, held], labels[held])
    return belief


@dataclass(frozen=True)
class _Pattern:
    weights: Array
    bias: Array
    by_given: Array

    def scores(self, clues: Array, labels: Labels) -> Array:
        return np.tensordot(self.weights, clues, 1) + (self.bias + self.by_given)[labels.given]

    def posterior(self, clues: Array, labels: Labels) -> Array:
        return softmax(np.where(labels.possible.T[labels.given], self.scores(clues, labels), -np.inf), axis=1)


def _fit(clues: Array, labels: Labels, centre: Array) -> _Pattern:
    n_classes, truth = labels.n_classes, one_hot(labels.truth, labels.n_classes)
    start = np.append(centre, np.zeros(n_classes + n_classes**2))
    precision = np.where(np.arange(len(start)) < len(centre), _CLUE_PRECISION, 1.0)
    # A trusted label says nothing about the errors among the others.
    counted = ~labels.trusted[labels.given][:, None]

    def unpack(point: Array) -> _Pattern:
        weights, bias, by_given = np.split(point, [len(centre), len(centre) + n_classes])
        return _Pattern(weights, bias, by_given.reshape(n_classes, n_classes))

    def objective(point: Array) -> tuple[float, Array]:
        logs = log_softmax(unpack(point).scores(clues, labels), axis=1)
        residuals = counted * (np.exp(logs) - truth)
        by_given = confusion_counts(residuals, labels.given).T
        gradient = np.concatenate([np.tensordot(clues, residuals), by_given.sum(axis=0), by_given.ravel()])
        pull = precision * (point - start)
        return pull @ (point - start) / 2 - np.vdot(counted * truth, logs), gradient + pull

    return unpack(minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x)
