"""Turn scores that estimate the given label's probabilities into log-odds of the true label.

Such scores keep all classes equally far apart, and lean towards the labels that a class is mistaken for.
With one scale for all of them, a stack could explain two overlapping classes only by calling them noise.
"""

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.noise.labels import Labels
from steadfit.objective.softmax import per_class


def discriminant(scores: Array, posterior: Array, weights: Array, folds: Folds) -> tuple[Array, Array]:
    """The matrix W⁻¹·M' of linear discriminant analysis, and the scores times it, each without its own fold.

    M holds the mean scores of each true class, by `posterior`, and W their covariance within classes.
    """
    centre, held = scores.mean(axis=0), [rows for _, rows in folds.split(settings.FOLDS)]
    moments = [_moments(scores[rows] - centre, posterior[rows], weights[rows]) for rows in held]
    totals = [np.sum(parts, axis=0) for parts in zip(*moments, strict=True)]
    whole, mixed = _mixing(*totals), np.empty(scores.shape, np.float32)
    for rows, own in zip(held, moments, strict=True):
        rest = _mixing(*(total - part for total, part in zip(totals, own, strict=True)))
        mixed[rows] = (scores[rows] - centre) @ rest + centre @ whole
    return whole, mixed


def first_posterior(scores: Array, labels: Labels) -> Array:
    """Mostly the class that the scores favour: the labels alone would pass their noise off as overlap."""
    return (
        0.9 * labels.task.certain(per_class(scores - scores.mean(axis=0)).argmax(axis=1))
        + 0.1 * labels.votes()
    )


def _moments(scores: Array, posterior: Array, weights: Array) -> tuple[Array, Array, Array]:
    weighted = weights.astype(scores.dtype)[:, None] * scores
    return weights @ posterior, posterior.astype(scores.dtype).T @ weighted, scores.T @ weighted


def _mixing(sizes: Array, sums: Array, squares: Array) -> Array:
    means = sums / (sizes[:, None] + 1)
    if sums.trace() <= 0:  # scores that point away from their class are an artefact of the folds
        return np.eye(len(sums))
    within = (squares - sums.T @ means) / (sizes.sum() + 1)
    ridge = settings.SHRINKAGE * within.trace() / len(within) + 1e-9
    return np.linalg.solve(within + ridge * np.eye(len(within)), means.T)
