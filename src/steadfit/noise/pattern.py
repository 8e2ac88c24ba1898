"""The pattern of the errors, learned from verified rows.

Models learn systematic errors along with the truth, so only checked rows can show them. Here

    P(true = k | x, given) ∝ exp(Σ_j c_j · clue_j(x, k) + B[given, k] + b_k),

with a normal prior that is centred on the stack's own posterior. Rows may have been chosen for checking by
anything that the clues show, such as being suspect: that does not bias this conditional model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from steadfit.arrays import Array
from steadfit.noise.bayes import confusion_counts, error_chance
from steadfit.noise.labels import Labels, chance_of, one_hot
from steadfit.noise.stack import spread
from steadfit.threads import serial_blas

_FOLDS = 5
_LEAST_NOISE = 0.02
_CLUE_PRECISION = 2.0
_FIRMNESSES = (1.0, 10.0)
_ANCHOR_ROWS, _ORDINARY_ROWS_NEEDED = 300, 60
_PRICE_OF_A_PATTERN = 2.0  # in log-likelihood


def learn_pattern(
    belief: Array, stacked: Array, noise_matrix: Array, scores: Sequence[Array], labels: Labels
) -> Array:
    """Each row's posterior, from the stack's `belief`, its `stacked` score and more held-out `scores`.

    A loose and a firm prior compete with `belief` itself, by how well they foretell answers that they have
    not seen. So a few answers, or errors that really are random, change little.
    """
    usual = np.log(noise_matrix + _LEAST_NOISE / labels.n_classes).T[labels.given]
    others = [(member - member.mean(axis=0)) / spread(member) for member in scores]
    clues = np.array([stacked, usual, 2 * one_hot(labels.given, labels.n_classes), *others], np.float32)
    checked, lessons = np.flatnonzero(labels.verified), _lessons(belief, labels)
    with serial_blas:
        rivals = [belief, *(_cross_fitted(clues, labels, lessons, firmness) for firmness in _FIRMNESSES)]
    fits = np.array(
        [np.log(chance_of(rival[checked], labels.truth[checked]) + 1e-4).sum() for rival in rivals]
    )
    fits[0] += _PRICE_OF_A_PATTERN
    return np.tensordot(softmax(fits), rivals, 1)


class _Lessons(NamedTuple):
    """Rows to learn from, and their weighted soft labels."""

    rows: Array
    targets: Array


def _lessons(belief: Array, labels: Labels) -> _Lessons:
    """The verified rows, and unverified anchors that speak for the stack while few ordinary rows are checked.

    Without anchors, a list of suspects that were all wrong would teach that every label is wrong.
    """
    # A trusted label says nothing about the errors among the others.
    judged = ~labels.trusted[labels.given]
    checked, unchecked = np.flatnonzero(labels.verified & judged), np.flatnonzero(~labels.verified & judged)
    suspicion = error_chance(belief, labels.given)
    ordinary = 2 * np.sum(suspicion[checked] <= np.median(suspicion[judged])) if judged.any() else 0
    lacking = max(0, _ORDINARY_ROWS_NEEDED - ordinary)
    anchors = unchecked[:: 1 + len(unchecked) // _ANCHOR_ROWS] if lacking else unchecked[:0]
    targets = [
        one_hot(labels.truth[checked], labels.n_classes),
        belief[anchors] * lacking / max(len(anchors), lacking, 1),
    ]
    return _Lessons(np.append(checked, anchors), np.vstack(targets))


@dataclass(frozen=True)
class _Pattern:
    """`parameters` are c, then b, then B. The first two clues add up to the stack's log-posterior."""

    parameters: Array

    def scores(self, clues: Array, given: Array) -> Array:
        count, _, n_classes = clues.shape
        weights, bias, by_given = np.split(self.parameters, [count, count + n_classes])
        return (
            np.tensordot(weights.astype(clues.dtype), clues, 1)
            + bias
            + by_given.reshape(n_classes, -1)[given]
        )

    def posterior(self, clues: Array, labels: Labels) -> Array:
        possible = labels.possible.T[labels.given]
        return softmax(np.where(possible, self.scores(clues, labels.given), -np.inf), axis=1)


def _cross_fitted(clues: Array, labels: Labels, lessons: _Lessons, firmness: float) -> Array:
    """A verified row's posterior comes from the other verified rows, not from its own answer."""
    rows, targets = lessons
    own, given, checked = clues[:, rows].astype(float), labels.given[rows], np.flatnonzero(labels.verified)
    belief = _fit(own, given, targets, firmness).posterior(clues, labels)
    for fold in range(min(_FOLDS, len(checked))):
        held = checked[fold::_FOLDS]
        rest = ~np.isin(rows, held)
        belief[held] = _fit(own[:, rest], given[rest], targets[rest], firmness).posterior(
            clues[:, held], labels[held]
        )
    return belief


def _fit(clues: Array, given: Array, targets: Array, firmness: float) -> _Pattern:
    count, _, n_classes = clues.shape
    centre = np.zeros(count + n_classes + n_classes**2)
    centre[:2] = 1
    precision = firmness * np.where(np.arange(len(centre)) < count, _CLUE_PRECISION, 1.0)
    weights = targets.sum(axis=1, keepdims=True)

    def objective(point: Array) -> tuple[float, Array]:
        logs = log_softmax(_Pattern(point).scores(clues, given), axis=1)
        residuals = weights * np.exp(logs) - targets
        by_given = confusion_counts(residuals, given).T
        gradient = np.concatenate([np.tensordot(clues, residuals), by_given.sum(axis=0), by_given.ravel()])
        pull = precision * (point - centre)
        return pull @ (point - centre) / 2 - np.vdot(targets, logs), gradient + pull

    return _Pattern(
        minimize(objective, centre, jac=True, method="L-BFGS-B", options={"ftol": 1e-5, "maxiter": 60}).x
    )
