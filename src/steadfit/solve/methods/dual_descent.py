"""Coordinate descent on the dual of an L2 problem in memory: one row at a time, exactly.

When columns outnumber rows, the rows hardly overlap, and a few sweeps reach the optimum.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from steadfit.arrays import Array
from steadfit.objective import Logistic, Loss
from steadfit.objective.loss import Piecewise
from steadfit.objective.separable import Separable
from steadfit.solve.certify.certificate import DualPoint
from steadfit.solve.data.rows import LocalRows
from steadfit.solve.data.shard import AnyLoss, Point, Shard
from steadfit.solve.methods import dual_loops as loops
from steadfit.solve.methods.newton import Iterate
from steadfit.solve.problem import Problem

_MOST_HEAVY = 100


def suits_dual_descent(problem: Problem) -> bool:
    penalty, loss, rows = problem.penalty, problem.loss, problem.rows
    return (
        isinstance(penalty, Separable)
        and penalty.quadratic
        and penalty.lp > 0
        and (isinstance(loss, Piecewise) or loss == Logistic())
        and problem.task != "soft"
        and problem.least_loss == 0
        and isinstance(rows, LocalRows)
        and rows.whole is not None
        and rows.whole.row_arrays() is not None
    )


def sweeps_needed(problem: Problem, kinked: bool) -> float:
    """A hopeful guess. It grows with how far one row can move its own score, until all rows are fitted."""
    assert isinstance(problem.penalty, Separable)
    n = problem.survey.n_rows
    reach = _column_shares(problem) @ problem.sizes**2 / (problem.penalty.lp * n * problem.score_scale)
    reach = min(reach, 100) if n < 3 * problem.n_columns else reach
    return 6 + 3 * problem.intercept + reach ** (0.9 if kinked else 0.5)


def _column_shares(problem: Problem) -> Array:
    """The share of its square with which each column takes part in the sweeps.

    A few dense columns beside text would make all rows overlap. So they are shrunk, and a multiplier takes
    the extra penalty away again, as for the intercept.
    """
    assert isinstance(problem.penalty, Separable)
    squares = problem.sizes**2
    if problem.survey.n_dense_rows or len(squares) < 5 * _MOST_HEAVY:
        return np.ones(len(squares))
    light = np.partition(squares, -_MOST_HEAVY)[:-_MOST_HEAVY].sum()
    if not 0 < light < squares.sum() / 2:
        return np.ones(len(squares))
    most = 0.05 * light + 0.1 * problem.survey.n_rows * problem.penalty.lp
    return np.minimum(most / (squares + 1e-300), 1)


def dual_descent(problem: Problem, start: Array, tol: float, budget: float) -> Iterator[Iterate]:
    """It has no use for a `start`, and gives up once its rate says that `budget` sweeps will not do."""
    dual, rng = _Dual(problem), np.random.default_rng(0)
    order = np.flatnonzero(dual.table[:, loops.WEIGHT])
    n_rows, slack, gaps = len(order), np.inf, []
    work, woken, measured, aim = 0.0, 0.0, -1.0, 1.0
    while work < budget:
        order, gap, violation, visits = dual.sweep(_shuffled(order, rng), slack)
        slack = 2 * violation if violation and len(order) > n_rows / 50 else slack  # few rows cost little
        work += visits / n_rows + 0.01
        gaps.append(max(gap, 1e-300))
        if work > measured + 0.5:
            wanted, measured = max(tol * abs(dual.objective()), 1e-300), work
        # The gap was met on the way, and the sweep has closed some of it.
        left = gap * np.clip(gaps[-1] / gaps[-2:][0], 1e-3, 0.55) ** 0.7
        # Sweeps over few rows cost far less than a certificate that fails.
        if ready := left <= aim * wanted * np.clip(3 * len(order) / n_rows, 0.1, 1):
            yield dual.iterate()
            aim, work = 0.7 * aim, work + 0.5
        if len(order) < n_rows and (ready or work > 2 * woken + 4):
            order, woken = dual.awake(slack), work
        on_course = np.log(gaps[0] / min(gaps)) / work >= np.log(gaps[0] / wanted) / budget
        if not on_course and work > min(budget / 3, 5 + budget / 6):
            break
    yield dual.iterate()


def _shuffled(rows: Array, rng: np.random.Generator) -> Array:
    """Short runs of neighbours in random order: memory delivers those far faster than single rows."""
    run = min(len(rows) // 1000 + 1, 8)
    indices = (rng.permutation(len(rows) // run + 2)[:, None] * run + np.arange(run)).ravel() - rng.integers(
        run
    )
    return np.sort(rows)[indices[(indices >= 0) & (indices < len(rows))]]


class _Dual:
    """Each row's slope u, and the weights −Xᵀ(s·u) / alpha that go with them."""

    def __init__(self, problem: Problem) -> None:
        rows, penalty, loss = problem.rows, problem.penalty, problem.loss
        assert isinstance(rows, LocalRows) and isinstance(penalty, Separable) and isinstance(loss, Loss)
        arrays = rows.whole and rows.whole.row_arrays()
        assert arrays
        shares = _column_shares(problem)
        self.heavy = np.flatnonzero(shares < 1)
        self.shares, self.anchors = shares[self.heavy], np.zeros(len(self.heavy))
        if len(self.heavy):
            data = np.sqrt(shares)[arrays[1]]
            arrays = np.multiply(data, arrays[0], out=data), *arrays[1:]
        self.problem, self.loss, self.alpha, self.shards, self.rows = problem, loss, penalty.lp, rows, arrays
        self.shape = np.array([loss.width, *loss.slopes] if isinstance(loss, Piecewise) else [])
        y = np.concatenate([shard.y for shard in self.shards.parts])
        table = self.table = np.zeros((len(y), 8))
        table[:, loops.SIGN] = 1 if problem.task == "regression" else y
        table[:, loops.CORNER] = getattr(loss, "corner", 0) + (y if problem.task == "regression" else 0)
        table[:, loops.WEIGHT] = np.concatenate([shard.weights for shard in self.shards.parts]) / self.alpha
        table[:, loops.LOGIT] = -20
        # The intercept is a column like any other, plus a multiplier that takes its penalty away.
        # The stronger the penalty, the longer that column must be for the intercept to move at all.
        length = shares @ problem.sizes**2 or 1
        leverage = problem.intercept * min(0.02 * length + 0.05 * len(y) * self.alpha, 10 * length)
        self.w = np.zeros(problem.n_columns)
        self.intercept = np.array([0.0, leverage, 0.0])

    def sweep(self, order: Array, slack: float) -> tuple[Array, float, float, int]:
        """The rows that stay, the gap met on the way, the typical violation, and the number of visits."""
        kept, gap, typical = loops.sweep(
            self.rows, order, self.table, self.shape, slack, self.w, self.intercept
        )
        visits = len(order) + loops.revisit(
            self.rows, order[:kept].copy(), self.table, self.shape, self.w, self.intercept
        )
        self.intercept[loops.VALUE] += self.intercept[loops.LEVERAGE] * self.intercept[loops.IMBALANCE]
        ends = self.w[self.heavy]
        self.w[self.heavy] += (1 - self.shares) * (ends - self.anchors)
        self.anchors = ends
        vars(self).pop("point", None)
        return order[:kept], gap * self.alpha, typical, visits

    def awake(self, slack: float) -> Array:
        """The rows that are not held at a limit by more than `slack`. All threads share this pass."""
        table, (width, lowest, highest) = self.table, self.shape
        scores = np.concatenate(self.shards.total(_scores, self.point))
        slopes = table[:, loops.SLOPE]
        push = table[:, loops.SIGN] * scores - table[:, loops.CORNER] - width * slopes
        held = np.where(push < 0, slopes == lowest, slopes == highest) & (np.abs(push) > slack)
        return np.flatnonzero(~held & (table[:, loops.WEIGHT] > 0))

    def objective(self) -> float:
        squared_norm = self.w @ self.w - (1 - self.shares) @ self.w[self.heavy] ** 2
        return -self._conjugate(self.table[:, loops.SLOPE]) - self.alpha / 2 * float(squared_norm)

    def iterate(self) -> Iterate:
        problem, table = self.problem, self.table
        slopes, weights = table[:, loops.SLOPE].copy(), self.alpha * table[:, loops.WEIGHT]
        signed = weights * table[:, loops.SIGN] * slopes
        if problem.intercept:  # the heavier side shrinks until the slopes sum to 0
            heavier = signed * signed.sum() > 0
            slopes[heavier] *= max(1 - signed.sum() / (signed[heavier].sum() or 1), 0)
            signed = weights * table[:, loops.SIGN] * slopes
        point = self.point
        ends = np.cumsum([len(shard.y) for shard in self.shards.parts])[:-1]
        pairs = LocalRows(list(zip(self.shards.parts, np.split(signed, ends), strict=True)))
        value, correlation = pairs.total(_value_and_correlation, problem.loss, point)
        dual = DualPoint(
            point.weights, value, self._conjugate(slopes), correlation, float(np.sqrt(weights @ slopes**2))
        )
        return Iterate.known(problem, dual)

    @cached_property
    def point(self) -> Point:
        """The weights as they stand; the shards remember its scores."""
        w = self.w.copy()
        w[self.heavy] *= np.sqrt(self.shares)
        return Point(self.problem.join(w, self.intercept[loops.VALUE] + self.problem.target_offset))

    def _conjugate(self, slopes: Array) -> float:
        loss, table = self.loss, self.table
        shift = table[:, loops.CORNER] - getattr(loss, "corner", 0)
        return float(self.alpha * table[:, loops.WEIGHT] @ (loss.conjugate(slopes) + slopes * shift))


def _scores(shard: Shard, point: Point) -> list[Array]:
    return [shard.scores(point)]


def _value_and_correlation(pair: tuple[Shard, Array], loss: AnyLoss, point: Point) -> tuple[float, Array]:
    shard, signed = pair
    correlation = shard.sweep(point, lambda rows, _: signed[rows])
    return shard.value(loss, point), correlation
