"""Turn scores that estimate the given label's probabilities into log-odds of the true label.

Such scores keep all classes equally far apart, and lean towards the labels that a class is mistaken for.
With one scale for all of them, a stack could explain two overlapping classes only by calling them noise.
"""

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.bayes import posterior
from steadfit.noise.labels import Labels, one_hot
from steadfit.noise.stack import Stack, fit_stack

_FOLDS = 5
_SHRINKAGE = 0.2


def discriminant(scores: Array, belief: Array, weights: Array) -> tuple[Array, Array]:
    """The matrix W⁻¹·M' of linear discriminant analysis, and the scores times it, each without its own row.

    M holds the mean scores of each true class, by `belief`, and W their covariance within classes.
    """
    centre = scores.mean(axis=0)
    folds = [slice(fold, None, _FOLDS) for fold in range(_FOLDS)]
    moments = [_moments(scores[rows] - centre, belief[rows], weights[rows]) for rows in folds]
    totals = [np.sum(parts, axis=0) for parts in zip(*moments, strict=True)]
    whole = _mixing(*totals)
    mixed = np.empty(scores.shape, np.float32)
    for rows, own in zip(folds, moments, strict=True):
        rest = _mixing(*(total - part for total, part in zip(totals, own, strict=True)))
        mixed[rows] = (scores[rows] - centre) @ rest + centre @ whole
    return whole, mixed


def first_belief(scores: Array, labels: Labels) -> Array:
    """Mostly the class that the scores favour: the labels alone would pass their noise off as overlap."""
    favoured = (scores - scores.mean(axis=0)).argmax(axis=1)
    return 0.9 * one_hot(favoured, labels.n_classes) + 0.1 * one_hot(labels.given, labels.n_classes)


def stack_probabilities(probabilities: Array, labels: Labels) -> tuple[Stack, list[Array]]:
    """A stack over one model's held-out `probabilities`, and the scores that it weighs."""
    logs, weights = np.log(probabilities + 1e-3 / labels.n_classes), labels.weights / labels.weights.mean()
    belief = first_belief(probabilities, labels)
    for _ in range(3 if labels.n_classes > 2 else 1):
        scores = [discriminant(rough, belief, weights)[1] for rough in (logs, probabilities)]
        stack = fit_stack(scores, labels)
        belief = posterior(stack.probabilities(scores), labels.given, stack.noise_matrix)
    return stack, scores


def _moments(scores: Array, belief: Array, weights: Array) -> tuple[Array, Array, Array]:
    weighted = weights[:, None] * scores
    return weights @ belief, belief.T @ weighted, scores.T @ weighted


def _mixing(sizes: Array, sums: Array, squares: Array) -> Array:
    means = sums / (sizes[:, None] + 1)
    if sums.trace() <= 0:  # scores that point away from their class are an artefact of the folds
        return np.eye(len(sums))
    within = (squares - sums.T @ means) / (sizes.sum() + 1)
    ridge = _SHRINKAGE * within.trace() / len(within) + 1e-9
    return np.linalg.solve(within + ridge * np.eye(len(within)), means.T)
