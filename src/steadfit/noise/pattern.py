"""The pattern of the errors, learned from verified rows.

Models learn systematic errors along with the truth, so only checked rows can show them. Here

    P(true = k | x, given) ∝ exp(Σ_j c_j · clue_j(x, k) + B[given, k] + b_k),

with a normal prior that is centred on the stack's own posterior. Rows may have been chosen for checking by
anything that the clues show, such as being suspect: that does not bias this conditional model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ..arrays import Array
from .bayes import confusion_counts
from .labels import Labels, one_hot
from .stack import P, Stack, spread

_FOLDS = 5


def learn_pattern(
    stack: Stack, scores: Sequence[Array], labels: Labels, witnesses: Sequence[Array] = ()
) -> Array:
    """Each row's posterior. A verified row's comes from the other verified rows, not from its own answer.

    `witnesses` are further held-out scores, from models that were fitted to the verified rows alone.
    """
    usual = np.log(stack.noise_matrix + P.get("floor", 0.02) / labels.n_classes).T[labels.given]
    others = [clue / spread(clue) for clue in (*scores, *witnesses)]
    clues = np.array(
        [stack.scores(scores), usual, one_hot(labels.given, labels.n_classes), *others], np.float32
    )
    centre = np.zeros(len(clues))
    centre[:2] = 1
    checked = np.flatnonzero(labels.verified)
    belief = _fit(clues[:, checked], labels[checked], centre).posterior(clues, labels)
    for fold in range(min(_FOLDS, len(checked))):
        held, rest = checked[fold::_FOLDS], np.delete(checked, slice(fold, None, _FOLDS))
        belief[held] = _fit(clues[:, rest], labels[rest], centre).posterior(clues[:, held], labels[held])
    return belief


def soften(scores: Sequence[Array], targets: Array, weights: Array) -> tuple[Array, Array]:
    """The a >= 0 and b for which softmax(Σ a_m · score_m + b) is nearest to the soft labels `targets`."""
    members, spreads = len(scores), np.array([spread(member) for member in scores])
    clues = np.array(scores) / spreads[:, None, None]
    shares = (weights / weights.sum())[:, None]

    def objective(point: Array) -> tuple[float, Array]:
        logs = log_softmax(np.tensordot(point[:members], clues, 1) + point[members:], axis=1)
        residuals = shares * (np.exp(logs) - targets)
        gradient = np.append(np.tensordot(clues, residuals), residuals.sum(axis=0))
        return 0.01 / len(targets) * point @ point - np.vdot(shares * targets, logs), gradient + 0.02 / len(
            targets
        ) * point

    start = np.append(np.full(members, 1 / members), np.zeros(targets.shape[1]))
    bounds = [(0, None)] * members + [(None, None)] * targets.shape[1]
    point = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    return point[:members] / spreads, point[members:]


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
    precision = np.append(
        np.full(len(centre), P.get("lam", 2.0)), np.full(n_classes + n_classes**2, P.get("lamB", 1.0))
    )
    precision[2] = P.get("lamG", 0.5)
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
