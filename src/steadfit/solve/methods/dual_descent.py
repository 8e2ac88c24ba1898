"""Coordinate descent on the dual of an L2 problem in memory: one row at a time, exactly.

When columns outnumber rows, the rows hardly overlap, and a few sweeps reach the optimum.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from steadfit.arrays import Array, aligned
from steadfit.matrix import Dense, Matrix
from steadfit.objective import Logistic, Loss
from steadfit.objective.loss import Piecewise
from steadfit.objective.separable import Separable
from steadfit.solve.certify.certificate import DualPoint
from steadfit.solve.data.rows import LocalRows
from steadfit.solve.data.shard import AnyLoss, Point, Shard
from steadfit.solve.methods import dual_loops as loops
from steadfit.solve.methods.newton import Iterate
from steadfit.solve.problem import Problem
from steadfit.solve.steps.costs import FLOPS_PER_READ
from steadfit.solve.steps.row_space import suits_row_space

_MOST_HEAVY = 100
_FOLLOWING = 200  # how many times in a sweep a shrunk column can catch up with the rows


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
    n = problem.survey.n_rows
    reach = np.minimum(problem.sizes**2, _heavy_limit(problem)).sum() / _unit_square(problem)
    reach = min(reach, 100) if n < 3 * problem.n_columns else reach
    return 6 + 3 * problem.intercept + reach ** (0.9 if kinked else 0.5)


def _unit_square(problem: Problem) -> float:
    """The squared length of a row that can move its own score as far as matters."""
    assert isinstance(problem.penalty, Separable)
    return problem.survey.n_rows * problem.penalty.lp / problem.curvature


def _heavy_limit(problem: Problem) -> float:
    """The largest mean square with which a column takes part in the sweeps, at first.

    A few dense columns beside text would make all rows overlap. So they are shrunk, and a multiplier takes
    the extra penalty away again, as for the intercept: the method of multipliers.
    """
    squares = problem.sizes**2
    if problem.survey.n_dense_rows or len(squares) < 5 * _MOST_HEAVY:
        return np.inf
    light = np.partition(squares, -_MOST_HEAVY)[:-_MOST_HEAVY].sum()
    if not 0 < light < squares.sum() / 2:
        return np.inf
    return 0.05 * light + 0.1 * _unit_square(problem)


def _swept_matrix(problem: Problem, X: Matrix) -> Matrix:
    """The dual sees only the rows' products. Where many sweeps will pay for it, shorter rows stand in."""
    n, d = X.shape
    saved = sweeps_needed(problem, problem.kinked) * (1 - n / d)
    if isinstance(X, Dense) and suits_row_space(problem) and saved > 2 * n / FLOPS_PER_READ:
        with suppress(np.linalg.LinAlgError):
            return X.row_root
    return X


def dual_descent(problem: Problem, start: Array, tol: float, budget: float) -> Iterator[Iterate]:
    """It has no use for a `start`, and gives up once its rate says that `budget` sweeps will not do."""
    dual, rng = _Dual(problem), np.random.default_rng(0)
    order = np.flatnonzero(dual.weights)
    n_rows, slack, gaps, least = len(order), np.inf, [], np.inf
    work, woken, measured, aim = 0.0, 0.0, -1.0, 1.0
    while work < budget:
        loops.shuffle(order, rng.random(len(order)))
        order, gap, violation, visits = dual.sweep(order, slack)
        slack = 2 * violation if violation and len(order) > n_rows / 50 else slack  # few rows cost little
        work += visits / n_rows + 0.01
        gaps.append(max(gap, 1e-300))
        if work > 1.3 * measured + 0.5:
            wanted, measured = max(tol * abs(dual.objective()), 1e-300), work
        # The gap was met on the way, and the sweep has closed some of it.
        left = gap * min(max(gaps[-1] / gaps[-2:][0], 1e-3), 0.55) ** 0.7
        # Sweeps over few rows cost far less than a certificate that fails.
        if ready := left <= aim * wanted * min(max(3 * len(order) / n_rows, 0.1), 1):
            yield dual.iterate()
            aim, work = 0.7 * aim, work + 0.5
        if len(order) < n_rows and (ready or work > 2 * woken + 4):
            order, woken = dual.awake(slack), work
        least = min(least, gaps[-1])
        judged = work > min(budget / 3, 5 + budget / 6)
        if judged and not np.log(gaps[0] / least) / work >= np.log(gaps[0] / wanted) / budget:
            break
    yield dual.iterate()


class _Dual:
    """Each row's slope u, and the weights −Xᵀ(s·u) / alpha that go with them."""

    def __init__(self, problem: Problem) -> None:
        rows, penalty, loss = problem.rows, problem.penalty, problem.loss
        assert isinstance(rows, LocalRows) and isinstance(penalty, Separable) and isinstance(loss, Loss)
        assert rows.whole
        self.whole, swept = rows.whole, _swept_matrix(problem, rows.whole)
        arrays = swept.row_arrays()
        assert arrays
        self.problem, self.loss, self.alpha, self.shards = problem, loss, penalty.lp, rows
        self.squares, self.limit = problem.sizes**2, _heavy_limit(problem)
        self.rows = *arrays, np.ones(problem.n_columns if self.limit < np.inf else 0)
        self.shape = np.array([loss.width, *loss.slopes] if isinstance(loss, Piecewise) else [])
        y = np.concatenate([shard.y for shard in self.shards.parts])
        table = self.table = aligned(len(y), 8)
        table[:] = 0
        table[:, loops.SIGN] = 1 if problem.task == "regression" else y
        table[:, loops.CORNER] = getattr(loss, "corner", 0) + (y if problem.task == "regression" else 0)
        self.weights = np.concatenate([shard.weights for shard in self.shards.parts])
        table[:, loops.WEIGHT] = self.weights / self.alpha
        table[:, loops.LOGIT] = -20
        # The intercept is a column like any other, plus a multiplier that takes its penalty away.
        # The stronger the penalty, the longer that column must be for the intercept to move at all.
        length = np.minimum(self.squares, self.limit).sum() or 1
        self.leverage = problem.intercept * min(0.02 * length + 0.05 * _unit_square(problem), 10 * length)
        self.w, self.intercept = np.zeros(swept.shape[1]), np.zeros(3)
        self.anchors, self.most = np.zeros(len(self.rows[-1])), np.inf
        self._update_multipliers(np.inf)

    def sweep(self, order: Array, slack: float) -> tuple[Array, float, float, int]:
        """The rows that stay, the gap met on the way, the typical violation, and the number of visits."""
        state = self.w, self.intercept
        kept, gap, typical, resistance = loops.sweep(self.rows, order, self.table, self.shape, slack, *state)
        visits = len(order) + loops.revisit(self.rows, order[:kept].copy(), self.table, self.shape, *state)
        if self.leverage or len(self.anchors):
            # The more rows resist, the shorter a column can be and still follow them.
            wanted = _FOLLOWING / resistance if resistance else np.inf
            self._update_multipliers(self.most if self.most / 2 < wanted < 2 * self.most else wanted)
        vars(self).pop("point", None)
        return order[:kept], gap * self.alpha, typical, visits

    def _update_multipliers(self, most: float) -> None:
        """Anchor the shrunk columns and the intercept; then shrink them to a mean square of `most`."""
        intercept, shrinkage = self.intercept, self.rows[-1]
        intercept[loops.LEVERAGE] = min(self.leverage, most)
        intercept[loops.VALUE] += intercept[loops.LEVERAGE] * intercept[loops.IMBALANCE]
        if len(shrinkage):
            implied, self.anchors = self._implied(), self.w.copy()
            if most != self.most or not self.w.any():
                np.minimum(min(most, self.limit) / (self.squares + 1e-300), 1, out=shrinkage)
                self.table[:, loops.LENGTH] = 0
            self.w += shrinkage * (implied - self.w)
        self.most = most

    def _implied(self) -> Array:
        """The weights that go with the slopes. From the anchors, `w` goes only its shrinkage of the way."""
        shrinkage = self.rows[-1]
        return self.anchors + (self.w - self.anchors) / shrinkage if len(shrinkage) else self.w

    def awake(self, slack: float) -> Array:
        """The rows that are not held at a limit by more than `slack`. All threads share this pass."""
        table, (width, lowest, highest) = self.table, self.shape
        scores = np.concatenate(self.shards.total(_scores, self.point))
        slopes = table[:, loops.SLOPE]
        push = table[:, loops.SIGN] * scores - table[:, loops.CORNER] - width * slopes
        held = np.where(push < 0, slopes == lowest, slopes == highest) & (np.abs(push) > slack)
        return np.flatnonzero(~held & (self.weights > 0))

    def objective(self) -> float:
        implied = self._implied()
        return -self._conjugate(self.table[:, loops.SLOPE].copy()) - self.alpha / 2 * float(implied @ implied)

    def iterate(self) -> Iterate:
        problem, table = self.problem, self.table
        slopes, weights = table[:, loops.SLOPE].copy(), self.weights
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
        w, table = self.w, self.table
        if len(w) < self.problem.n_columns:
            w = self.whole.rmatvec(-table[:, loops.WEIGHT] * table[:, loops.SIGN] * table[:, loops.SLOPE])
        return Point(self.problem.join(w, self.intercept[loops.VALUE] + self.problem.target_offset))

    def _conjugate(self, slopes: Array) -> float:
        """The slopes lie between their limits."""
        loss, table = self.loss, self.table
        if isinstance(loss, Piecewise):
            return float(self.weights @ (slopes * (table[:, loops.CORNER] + loss.width / 2 * slopes)))
        shift = table[:, loops.CORNER]  # the target, if the logistic loss is one of the residual
        return float(self.weights @ (loss.conjugate(slopes) + slopes * shift))


def _scores(shard: Shard, point: Point) -> list[Array]:
    return [shard.scores(point)]


def _value_and_correlation(pair: tuple[Shard, Array], loss: AnyLoss, point: Point) -> tuple[float, Array]:
    shard, signed = pair
    correlation = shard.sweep(point, lambda rows, _: signed[rows])
    return shard.value(loss, point), correlation
