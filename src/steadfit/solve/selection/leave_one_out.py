"""The loss that each row would have had, had it been left out, from one Newton step.

It is exact for ridge regression, and close for other smooth losses under L2. Under L1 it holds the
columns in use fixed, which is sound when rows far outnumber columns.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from steadfit.arrays import Array
from steadfit.objective import Penalty
from steadfit.objective.separable import Separable
from steadfit.solve.data.shard import Shard
from steadfit.solve.data.terms import bind
from steadfit.solve.driver import Solution
from steadfit.solve.problem import Problem

_ROWS, _ROWS_PER_COLUMN = 2000, 20
_MOST_WORK = 3e8  # rows × the square of the smaller of rows and columns


def leave_one_out_is_sound(problem: Problem, penalty: Penalty) -> bool:
    n, d = problem.survey.n_rows, problem.n_columns
    if problem.kinked or problem.least_loss == -np.inf or problem.outputs > 1:
        return False
    if not isinstance(penalty, Separable) or (penalty.lp and penalty.p != 2) or penalty.bounded:
        return False
    rows = _sample_size(problem)
    return (penalty.quadratic or n >= 100 * d) and rows * d * min(rows, d) <= _MOST_WORK and rows * d < 5e6


@dataclass(frozen=True)
class LeaveOneOut:
    """How much lower the training loss is than that, estimated from a sample of the rows."""

    problem: Problem
    rows: Array  # centred and scaled, with the intercept's 1
    y: Array
    weights: Array  # they sum to 1
    left_out: Array  # the share of the whole that leaves with each row: one copy, if weights are counts

    @classmethod
    def of(cls, problem: Problem) -> "LeaveOneOut":
        parts = problem.rows.total(_sample, _sample_size(problem) / problem.survey.n_rows)
        rows, y, weights, copies = (np.concatenate(column) for column in zip(*parts, strict=True))
        return cls(problem, rows, y, weights / weights.sum(), weights / copies)

    def optimism(self, solution: Solution, penalty: Penalty) -> float:
        assert isinstance(penalty, Separable)
        problem, terms = self.problem, bind(self.problem.loss, self.y, self.problem.task)
        spreads = problem.weight_spreads()
        z = self.rows @ (problem.join(solution.coef, solution.intercept) * spreads)
        curvature, ridge = terms.curvature(z), penalty.lp / spreads**2
        used = np.ones(len(spreads), bool)
        used[: problem.n_columns] = (solution.coef != 0) | (not penalty.l1)
        ridge[problem.n_columns :] = 0
        reach = self.left_out * _inverse_form(self.rows[:, used], self.weights * curvature, ridge[used])
        moved = z + terms.slope(z) * reach / np.maximum(1 - curvature * reach, 1e-9)
        return float(self.weights @ (terms.value(moved) - terms.value(z)))


def _inverse_form(rows: Array, weights: Array, ridge: Array) -> Array:
    """aᵀH⁻¹a for each row a, where H = Σ weight·aaᵀ + diag(ridge)."""
    n, d = rows.shape
    ridge = ridge + 1e-12 * (weights.sum() or 1)
    if d > 2 * n:  # H⁻¹ matters only on the span of the rows
        rows, ridge = linalg.qr((rows / np.sqrt(ridge)).T, mode="raw", check_finite=False)[1].T, np.ones(n)
    weighted = rows * np.sqrt(weights)[:, None]
    hessian = weighted.T @ weighted
    hessian[np.diag_indices_from(hessian)] += ridge + 1e-13 * hessian.diagonal()
    whitened = rows @ np.linalg.inv(np.linalg.cholesky(hessian)).T
    return np.einsum("ij,ij->i", whitened, whitened)


def _sample_size(problem: Problem) -> int:
    return min(problem.survey.n_rows, max(_ROWS, _ROWS_PER_COLUMN * problem.n_columns))


def _sample(shard: Shard, share: float) -> list[tuple[Array, ...]]:
    rows = np.flatnonzero(shard.weights)
    if share < 1:
        rows = np.sort(np.random.default_rng(0).choice(rows, int(np.ceil(share * len(rows))), replace=False))
    return [(shard.centred.dense_rows(rows), shard.y[rows], shard.weights[rows], shard.copies[rows])]
