"""Probabilities from scores of any loss: one positive factor, so the likeliest class is the predicted one."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from steadfit.arrays import Array
from steadfit.objective.roots import bracket
from steadfit.objective.softmax import per_class
from steadfit.solve.classes import class_totals
from steadfit.solve.data.batches import Batch
from steadfit.solve.data.rows import Rows
from steadfit.solve.problem import Problem
from steadfit.solve.selection.folds import N_FOLDS, deal

Scored = list[tuple[Array, Array, Array]]  # runs of rows: their scores, labels and weights
_ROWS = 3000


def scored_rows(batches: Rows, coef: Array, intercept: Array, n_rows: int) -> Scored:
    """A sample of the about `n_rows` rows that have weight. `coef` has a row for each output."""
    return batches.total(_scored_sample, coef, intercept, -(-n_rows // _ROWS))


def scored_out_of_fold(
    batches: Rows, problem: Problem, n_classes: int, refit: Callable[[Rows], tuple[Array, Array]]
) -> Scored:
    """Rows scored by the `refit` to the other folds. Copies share a fold, as weights would."""
    dealt = batches.map(_dealt, 1 / problem.spreads)
    n_held = problem.survey.n_rows // N_FOLDS + 1
    scored = Scored()
    for fold in range(min(N_FOLDS, -(-_ROWS // n_held))):
        if class_totals(others := dealt.map(_fold, fold, False), n_classes).all():
            scored += scored_rows(dealt.map(_fold, fold, True), *refit(others), n_held)
    return [run for run in scored if len(run[0])]


def fit_temperature(scored: Scored, n_observations: float) -> float:
    """The factor t under which softmax(t·scores) explains the labels best."""
    scores, y, weights = (np.concatenate(column) for column in zip(*scored, strict=True))
    scores = np.asfortranarray(scores - scores.mean(axis=1, keepdims=True))
    given = weights @ (scores[np.arange(len(y)), y] if y.ndim == 1 else (scores * y).sum(axis=1))
    # As in Platt's method, the labels are softened by a row's worth, so separable classes stay finite.
    given *= n_observations / (n_observations + 2)
    size = np.sqrt(weights @ (scores**2).sum(axis=1) / (weights.sum() or 1))
    if not given > 1e-9 * size * weights.sum():
        return 1e-6 / (size or 1)

    def excess(t: float) -> float:
        return weights @ (softmax(t * scores, axis=1) * scores).sum(axis=1) - given

    return bracket(excess, 2 / size, 1e-9)[1]


def _scored_sample(batch: Batch, coef: Array, intercept: Array, stride: int) -> Scored:
    rows = np.flatnonzero(batch.weights)
    if stride > 1:
        rows = np.sort(np.random.default_rng(0).choice(rows, -(-len(rows) // stride), replace=False))
    matrix = batch.matrix if len(rows) == len(batch.y) else batch.matrix.rows(rows)
    scores = (matrix.matvec(coef[0])[:, None] if len(coef) == 1 else matrix.matvec(coef.T)) + intercept
    return [(per_class(scores), batch.y[rows], batch.weights[rows])]


def _dealt(batch: Batch, scale: Array) -> tuple[Batch, Array]:
    return batch, deal(batch.matrix, batch.y, batch.weights, scale) % N_FOLDS


def _fold(dealt: tuple[Batch, Array], fold: int, held: bool) -> Batch:
    batch, folds = dealt
    return batch._replace(weights=batch.weights * ((folds == fold) == held))
