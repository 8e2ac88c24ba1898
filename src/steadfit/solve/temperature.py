"""Probabilities from scores of any loss: one positive factor, so the likeliest class is the predicted one."""

import numpy as np
from scipy.special import softmax

from steadfit.arrays import Array
from steadfit.objective.roots import bracket
from steadfit.solve.batches import Batch, Survey
from steadfit.solve.rows import Rows

_ROWS = 3000


def fit_temperature(batches: Rows, coef: Array, intercept: Array, survey: Survey) -> float:
    """The factor t under which softmax(t·scores) explains the labels best; `coef` has a row a class."""
    parts = batches.total(_scored_sample, coef, intercept, -(-survey.n_rows // _ROWS))
    scores, y, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    scores = np.asfortranarray(scores - scores.mean(axis=1, keepdims=True))
    given = weights @ (scores[np.arange(len(y)), y] if y.ndim == 1 else (scores * y).sum(axis=1))
    # As in Platt's method, the labels are softened by a row's worth, so separable classes stay finite.
    given *= survey.n_observations / (survey.n_observations + 2)
    size = np.sqrt(weights @ (scores**2).sum(axis=1) / (weights.sum() or 1))
    if not given > 1e-9 * size * weights.sum():
        return 1e-6 / (size or 1)
    return bracket(
        lambda t: weights @ (softmax(t * scores, axis=1) * scores).sum(axis=1) - given, 2 / size, 1e-9
    )[1]


def _scored_sample(
    batch: Batch, coef: Array, intercept: Array, stride: int
) -> list[tuple[Array, Array, Array]]:
    n = len(batch.y)
    rows = (
        slice(None)
        if stride == 1
        else np.sort(np.random.default_rng(0).choice(n, -(-n // stride), replace=False))
    )
    matrix = batch.matrix.rows(rows)
    scores = (matrix.matvec(coef[0])[:, None] if len(coef) == 1 else matrix.matvec(coef.T)) + intercept
    return [
        (np.hstack([0 * scores, scores]) if len(coef) == 1 else scores, batch.y[rows], batch.weights[rows])
    ]
