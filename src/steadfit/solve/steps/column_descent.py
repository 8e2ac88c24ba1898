"""Newton's step under L1 for sparse data in memory, by coordinate descent over the working columns.

Sweeps in random order soon find the weights in use, but crawl along nearly repeated columns. So they return
to the columns that still gain, and after each the quadratic is minimised over the span of the last moves.
"""

from dataclasses import dataclass, field

import numpy as np

from steadfit.arrays import Array
from steadfit.matrix import Sparse
from steadfit.objective.separable import Separable
from steadfit.solve.data.rows import LocalRows
from steadfit.solve.problem import Problem
from steadfit.solve.steps import column_loops as loops
from steadfit.solve.steps.costs import FLOPS_PER_READ
from steadfit.solve.steps.curvature import Curvature, Request, Step

_MEMORY = 4
_MOST_SWEEPS = 200


def suits_column_descent(problem: Problem) -> bool:
    penalty, rows = problem.penalty, problem.rows
    return (
        isinstance(penalty, Separable)
        and (penalty.p == 2 or not penalty.lp)
        and not penalty.bounded
        and problem.outputs == 1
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
        problem, rows, w = request.problem, request.problem.rows, request.penalised
        assert isinstance(rows, LocalRows) and isinstance(rows.whole, Sparse)
        indices = np.arange(problem.n_columns) if request.columns is None else request.columns
        whole, units = rows.whole.by_column
        starts = np.append(np.uint64(0), np.cumsum(whole[2][indices + 1] - whole[2][indices]))
        entries, n_rows, units = int(starts[-1]), problem.survey.n_rows, units[indices]
        if self._entries_read > self.budget * (len(w) ** 3 / FLOPS_PER_READ + 2 * entries**2 / n_rows):
            return None
        columns = np.empty(entries, np.float32), np.empty(entries, whole[1].dtype), starts
        curvature, table = request.row_curvatures(), np.zeros((len(w), 8))  # a row fills a line of the cache
        loops.pack(whole, indices, np.sqrt(curvature), columns, table)
        # For any step of the weights the best intercept is linear in it, which centres the columns.
        total = curvature.sum() + request.damping * problem.curvature
        centres = table[:, loops.MASS] / total - problem.survey.columns.mean[indices] / units
        table[:, loops.MASS] *= problem.intercept / np.sqrt(total)
        damping = _fill_in(table, request, units, centres)
        end, sweeps = _descend(columns, n_rows, table, w * units, request.accuracy, self._rng)
        self._entries_read += sweeps * entries
        move = end - w * units
        step = np.where(end == 0, -w, move / units)
        if problem.intercept:
            step = np.append(step, -request.slope[-1] / total - centres @ move)
        return Step(step, damping @ move**2) if np.isfinite(step).all() else None


def _fill_in(table: Array, request: Request, units: Array, centres: Array) -> Array:
    """Complete the measured `table`, in the columns' `units`. Returns what damping added to the ridge."""
    penalty, d = request.problem.penalty, len(table)
    assert isinstance(penalty, Separable)
    uncentred = table[:, loops.CURVATURE]
    diagonal = np.maximum(uncentred - table[:, loops.MASS] ** 2, 1e-12 * uncentred)
    damping = request.damping * (diagonal + request.problem.curvature * (request.spreads[:d] / units) ** 2)
    table[:, loops.RIDGE] = damping + penalty.lp / units**2
    table[:, loops.CURVATURE] = diagonal + table[:, loops.RIDGE]
    slope = request.slope[:d] / units - request.slope[d:].sum() * centres
    table[:, loops.SLOPE] = slope - damping * request.penalised * units
    table[:, loops.L1] = penalty.l1 / units
    return damping


def _descend(
    columns: loops.ColumnArrays,
    n_rows: int,
    table: Array,
    start: Array,
    accuracy: float,
    rng: np.random.Generator,
) -> tuple[Array, int]:
    """The weights at which sweeps have shrunk by the factor `accuracy`, and how many that took."""
    d = len(start)
    state = np.concatenate([start, np.zeros(n_rows + 1)])
    # The Hessian, as a diagonal over the entries of a state.
    metric = np.concatenate([table[:, loops.RIDGE], np.ones(n_rows), [-1]])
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
        shares = np.linalg.lstsq(product @ known.T, -(product @ state + known[:, :d] @ linear), rcond=1e-13)[
            0
        ]
        for length in 1, 0.5, 0.25, 0.1:
            if loops.advance(columns, table, metric, state, length * shares @ known):
                break
        np.subtract(state, before, out=latest)
    return state[:d], sweeps
