"""Newton's step under L1 for sparse data in memory, by coordinate descent over the working columns.

Sweeps in random order soon find the weights in use, but crawl along nearly repeated columns. So they return
to the columns that still gain, and after each the quadratic is minimised over the span of the last moves.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import LinAlgError

from steadfit.arrays import Array
from steadfit.matrix import Sparse
from steadfit.objective import Softmax
from steadfit.objective.separable import Separable
from steadfit.solve.data.rows import LocalRows
from steadfit.solve.problem import Problem
from steadfit.solve.steps import column_loops as loops
from steadfit.solve.steps.costs import FLOPS_PER_READ
from steadfit.solve.steps.curvature import Curvature, Request, Step

_MEMORY = 4
_NEAR = 0.8  # of a working column's classes, those whose slope is this near the L1 strength take part
_MOST_SWEEPS = 200


def suits_column_descent(problem: Problem) -> bool:
    penalty, rows = problem.penalty, problem.rows
    return (
        isinstance(penalty, Separable)
        and (penalty.p == 2 or not penalty.lp)
        and not penalty.bounded
        and isinstance(rows, LocalRows)
        and isinstance(rows.whole, Sparse)
    )


@dataclass
class ColumnSweeps(Curvature):
    """It gives way once it has cost as much as `budget` exact steps would."""

    budget: float
    _entries_read: float = field(default=0.0, init=False)
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0), init=False)

    def step(self, request: Request) -> Step | None:
        problem, rows, penalty = request.problem, request.problem.rows, request.problem.penalty
        assert (
            isinstance(rows, LocalRows) and isinstance(rows.whole, Sparse) and isinstance(penalty, Separable)
        )
        w, K, n_rows = request.penalised, problem.outputs, problem.survey.n_rows
        working = np.flatnonzero((w != 0) | (np.abs(request.slope[: len(w)]) > _NEAR * penalty.l1) | (K == 1))
        indices, classes = np.divmod(working, K)
        indices = indices if request.columns is None else request.columns[indices]
        whole, units = rows.whole.by_column
        starts = np.append(np.uint64(0), np.cumsum(whole[2][indices + 1] - whole[2][indices]))
        entries, units = int(starts[-1]), units[indices]
        build = 2 * entries**2 / n_rows if K == 1 else n_rows * len(w) * (10 + len(w) / FLOPS_PER_READ)
        if self._entries_read > self.budget * (len(w) ** 3 / FLOPS_PER_READ + build):
            return None
        roots, root_p, means, mass = _factored_curvature(request)
        table, masses = (
            np.zeros((len(working), 8)),
            np.zeros((len(working), len(mass))),
        )  # 8 fill a cache line
        table[:, loops.CLASS] = classes
        columns = np.empty(entries, np.float32), np.empty(entries, whole[1].dtype), starts, masses, root_p
        loops.pack(whole, indices, roots, columns, table)
        if K > 1:
            loops.take_shared(columns, means, table)
        # For any step of the weights the best intercepts are linear in it, which centres the columns.
        try:
            whitening = np.linalg.inv(np.linalg.cholesky(mass))
        except LinAlgError:
            return None
        masses[:] = masses @ whitening.T
        centres, free_slope = masses @ whitening, request.slope[len(w) :]
        if problem.intercept:
            centres[np.arange(len(working)), classes] -= problem.survey.columns.mean[indices] / units
        table[:, loops.SLOPE] = request.slope[working] / units - centres @ free_slope
        damping = _fill_in(table, masses, request, working, units)
        start = w[working] * units
        end, sweeps = _descend(columns, n_rows, table, start, request.accuracy, self._rng)
        self._entries_read += sweeps * entries
        move, step = end - start, np.zeros(len(w))
        step[working] = np.where(end == 0, -w[working], move / units)
        if K > 1 and not penalty.lp:
            step = _about_medians(w, step, K)
        step = np.append(step, -whitening.T @ (whitening @ free_slope) - move @ centres)
        return Step(step, damping @ move**2) if np.isfinite(step).all() else None


def _factored_curvature(request: Request) -> tuple[Array, Array, Array, Array]:
    """The `roots`, `root_p` and `means` that the loops read, and the intercepts' own Hessian."""
    problem, curvature = request.problem, request.row_curvatures()
    own = request.damping * problem.curvature * np.eye(problem.outputs * problem.intercept)
    if not isinstance(request.loss, Softmax):
        return np.sqrt(curvature)[None], np.empty((0, 0)), np.empty((0, 0)), own + curvature.sum()
    curvature *= request.loss.scale**2
    totals = curvature.sum(axis=1, keepdims=True) + 1e-300
    roots, means = np.sqrt(curvature.T, order="C"), np.ascontiguousarray(curvature / np.sqrt(totals))
    if problem.intercept:  # nothing resists a shift of all the intercepts but the constant added here
        own += np.diag(curvature.sum(axis=0)) - means.T @ means + totals.sum() / problem.outputs**2
    return roots, roots / np.sqrt(totals.T), means, own


def _fill_in(table: Array, masses: Array, request: Request, working: Array, units: Array) -> Array:
    """Complete the measured `table`, in the columns' `units`. Returns what damping added to the ridge."""
    problem, penalty = request.problem, request.problem.penalty
    assert isinstance(penalty, Separable)
    uncentred = np.abs(table[:, loops.CURVATURE])
    diagonal = np.maximum(uncentred - np.einsum("jk,jk->j", masses, masses), 1e-12 * uncentred)
    damping = request.damping * (diagonal + problem.curvature * (request.spreads[working] / units) ** 2)
    table[:, loops.RIDGE] = damping + penalty.lp / units**2
    table[:, loops.CURVATURE] = diagonal + table[:, loops.RIDGE]
    table[:, loops.SLOPE] -= damping * request.weights[working] * units
    table[:, loops.L1] = penalty.l1 / units
    return damping


def _about_medians(w: Array, step: Array, n_classes: int) -> Array:
    """Softmax does not feel a shift of all a column's weights, and L1 is least with their median at 0."""
    target = (w + step).reshape(-1, n_classes)
    ordered = np.sort(target, axis=1)
    shift = np.clip(0, ordered[:, (n_classes - 1) // 2], ordered[:, n_classes // 2])
    return (target - shift[:, None]).ravel() - w


def _descend(
    columns: loops.Columns,
    n_rows: int,
    table: Array,
    start: Array,
    accuracy: float,
    rng: np.random.Generator,
) -> tuple[Array, int]:
    """The weights at which sweeps have shrunk by the factor `accuracy`, and how many that took."""
    d, (masses, root_p) = len(start), columns[3:]
    # The Hessian, as a diagonal over the entries of a state.
    taken = np.full(root_p.shape[1] + masses.shape[1], -1.0)
    metric = np.concatenate([table[:, loops.RIDGE], np.ones(root_p.size or n_rows), taken])
    state = np.concatenate([start, np.zeros(len(metric) - d)])
    moves, goal = np.zeros((_MEMORY, len(state))), None
    for sweeps in range(1, _MOST_SWEEPS):
        before = state.copy()
        size = loops.sweep(columns, table, rng.permutation(d), state)
        goal = goal or accuracy**2 * size
        if not goal < size < np.inf:
            break
        known, latest = moves[:sweeps], moves[(sweeps - 1) % _MEMORY]
        np.subtract(state, before, out=latest)
        loops.hold_zeros(columns, table, state, known)
        product = known * metric
        linear = table[:, loops.SLOPE] + table[:, loops.L1] * np.sign(state[:d])
        mix = np.linalg.lstsq(product @ known.T, -(product @ state + known[:, :d] @ linear), rcond=1e-13)[0]
        for length in 1, 0.5, 0.25, 0.1:
            if loops.advance(columns, table, metric, state, length * mix @ known):
                break
        np.subtract(state, before, out=latest)
    return state[:d], sweeps
