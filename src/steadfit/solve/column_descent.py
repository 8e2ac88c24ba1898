"""Newton's step under L1 for sparse data in memory, by coordinate descent over the working columns.

Sweeps in random order soon find the weights in use, but crawl along nearly repeated columns. So they return
to the columns that still gain, and after each the quadratic is minimised over the span of the last moves.
"""

from dataclasses import dataclass, field

import numpy as np

from steadfit.arrays import Array
from steadfit.matrix import Sparse
from steadfit.objective.separable import Separable
from steadfit.solve import column_loops as loops
from steadfit.solve.curvature import Curvature, Request, Step
from steadfit.solve.problem import Problem
from steadfit.solve.rows import LocalRows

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
        problem, w = request.problem, request.penalised
        places = np.arange(problem.n_columns) if request.columns is None else request.columns
        whole, spreads, d = _by_column(problem), request.spreads[: len(w)], len(w)
        starts = np.append(np.uint64(0), np.cumsum(whole[2][places + 1] - whole[2][places]))
        entries = int(starts[-1])
        if self._entries_read > self.budget * (d**3 / 75 + 2 * entries**2 / problem.survey.n_rows):
            return None
        curvature = request.row_curvatures()
        columns = np.empty(entries, np.float32), np.empty(entries, whole[1].dtype), starts
        table = np.zeros((d, 8))  # a row fills one line of the cache
        loops.pack(whole, places, np.sqrt(curvature), columns, table)
        # For any step of the weights the best intercept is linear in it, which centres the columns.
        total = curvature.sum() + request.damping * problem.stiffness
        pull = request.slope[d:].sum() / total
        centres = table[:, loops.MASS] / total - problem.survey.columns.mean[places] / spreads
        table[:, loops.MASS] *= problem.intercept / np.sqrt(total)
        diagonal = np.maximum(
            table[:, loops.STIFFNESS] - table[:, loops.MASS] ** 2, 1e-12 * table[:, loops.STIFFNESS]
        )
        brake, penalty, start = request.damping * (diagonal + problem.stiffness), problem.penalty, w * spreads
        assert isinstance(penalty, Separable)
        table[:, loops.RIDGE] = brake + penalty.lp / spreads**2
        table[:, loops.STIFFNESS] = diagonal + table[:, loops.RIDGE]
        table[:, loops.SLOPE] = request.slope[:d] / spreads - total * pull * centres - brake * start
        table[:, loops.L1] = penalty.l1 / spreads
        end, sweeps = _descend(columns, len(curvature), table, start, request.accuracy, self._rng)
        self._entries_read += sweeps * entries
        if not np.isfinite(end).all():
            return None
        step = np.where(end == 0, -w, (end - start) / spreads)
        if problem.intercept:
            step = np.append(step, -pull - centres @ (end - start))
        return Step(step, brake @ (end - start) ** 2)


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
        bent = known * metric
        slopes = bent @ state + known[:, :d] @ (
            table[:, loops.SLOPE] + table[:, loops.L1] * np.sign(state[:d])
        )
        shares = np.linalg.lstsq(bent @ known.T, -slopes, rcond=1e-13)[0]
        any(
            loops.advance(columns, table, metric, state, length * shares @ known)
            for length in (1, 0.5, 0.25, 0.1)
        )
        np.subtract(state, before, out=latest)
    return state[:d], sweeps


def _by_column(problem: Problem) -> loops.ColumnArrays:
    """X as CSC, scaled so that float32 holds it. It is made once for all fits to this X."""
    rows = problem.rows
    assert isinstance(rows, LocalRows) and isinstance(rows.whole, Sparse)
    if "by_column" not in problem.kept:
        size, ends = rows.whole.size, np.zeros(problem.n_columns + 2, np.uint64)
        columns = (
            np.empty(size, np.float32),
            np.empty(size, np.uint16 if problem.survey.n_rows < 2**16 else np.uint32),
            ends,
        )
        loops.transpose(rows.whole.row_arrays(), 1 / problem.spreads, columns)
        problem.kept["by_column"] = columns
    return problem.kept["by_column"]
