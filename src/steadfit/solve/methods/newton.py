"""Proximal Newton: minimise the penalty plus a quadratic model of the loss, then search that line."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.objective import Loss
from steadfit.objective.separable import Separable
from steadfit.solve.certify.certificate import DualPoint, newton_dual_point
from steadfit.solve.data.shard import AnyLoss, Point, Shard
from steadfit.solve.data.smoothing import Envelope, Smoothed
from steadfit.solve.problem import Problem
from steadfit.solve.steps.curvature import DAMPING, Curvature, Request, has_constant_curvature
from steadfit.solve.steps.line_search import Line, Position, follow, search
from steadfit.solve.steps.working_set import is_selective, working_columns

_LEAST_DAMPING = 1e-23


class Iterate(NamedTuple):
    """What a method yields. `excess` guesses the gap that `dual_point` would show; that costs a pass."""

    point: Point
    objective: float
    excess: float
    dual_point: Callable[[], DualPoint]
    width: float = 0.0  # over which kinks are smoothed

    @classmethod
    def known(cls, problem: Problem, dual: DualPoint) -> "Iterate":
        """An iterate whose dual point is already in hand."""
        objective = dual.loss + problem.penalty_at(dual.weights)
        return cls(Point(dual.weights), objective, 0.0, lambda: dual)


Method = Callable[[Problem, Array, float], Iterator[Iterate]]  # from a start and a tolerance


@dataclass
class Stepper:
    """Proposes steps and takes them, adjusting the damping by how they fare (Levenberg-Marquardt)."""

    problem: Problem
    curvature: Curvature
    tol: float
    damping: float = DAMPING
    progress: float = 1.0  # these two are as in `Request`
    length: float = 1.0
    _columns: Array | None = field(default=None, init=False)
    damped: bool = field(default=False, init=False)  # whether the damping shaped the last step

    def propose(self, loss: AnyLoss, position: Position) -> Line | None:
        problem, weights, gradient = self.problem, position.point.weights, position.gradient
        kept: slice | Array = slice(None)
        if is_selective(problem):
            self._columns = working_columns(problem, weights, gradient, self._columns)
        if self._columns is not None:
            kept = np.append(self._columns, problem.n_columns) if problem.intercept else self._columns
        vectors = weights[kept].ravel(), gradient[kept].ravel(), problem.weight_spreads(self._columns)
        history = self.damping, self.progress, self.length, self.tol
        found = self.curvature.step(Request(problem, loss, position.point, self._columns, *vectors, *history))
        if found is None:
            return None
        step = np.zeros(problem.shape)
        step[kept] = found.step.reshape(-1, *problem.shape[1:])
        line = Line.towards(problem, position, step)
        self.damped = self.damping > _LEAST_DAMPING and found.damping > -0.02 * line.slope(gradient, 0)
        return line

    def take(self, loss: AnyLoss, line: Line, trust: float) -> Position:
        t, position = search(self.problem, loss, line, trust)
        self.length = t
        size = abs(position.loss + self.problem.penalty_at(position.point.weights))
        self.progress = min(-line.slope(line.start.gradient, 0) / (size or 1), 1)
        if self.damped and t >= 0.7:
            self.release()
        elif t < 0.1 and _is_crowded(self.problem, loss):
            # Some rare column has no row near the kink, and its wild step holds back all the others.
            self.damping = min(max(10 * self.damping, 1e-4), 1)
        elif t < 0.1 and line.longest == 1 and self.damped:
            self.damping = min(self.damping * 0.1 / max(t, 1e-12), 1e3)
        return position

    def release(self) -> bool:
        """Lower the damping. Was there any left?"""
        self.damping, before = max(self.damping / 30, _LEAST_DAMPING), self.damping
        return self.damping < before


def has_plenty_of_rows(problem: Problem) -> bool:
    """Whether so many rows lie near a kink that their sum is smooth."""
    return problem.survey.n_rows > max(30 * problem.n_columns, 2000)


def _is_crowded(problem: Problem, loss: AnyLoss) -> bool:
    return isinstance(loss, Envelope) and has_plenty_of_rows(problem)


def newton(problem: Problem, start: Array, tol: float, curvature: Curvature) -> Iterator[Iterate]:
    """For a loss with a continuous slope."""
    loss, stepper = problem.loss, Stepper(problem, curvature, tol)
    position, idle = Position.at(problem, loss, Point(start)), 0
    for _ in range(300):
        if (line := stepper.propose(loss, position)) is None:
            return
        objective = position.loss + problem.penalty_at(position.point.weights)
        decrease = -line.slope(position.gradient, 0)
        excess = _excess(stepper, position, decrease, objective)
        dual = partial(newton_dual_point, problem, loss, line)
        yield Iterate(position.point, objective, excess, dual)
        # Still running, so the gap is open. If no step can help, it may be the damping that is in the way.
        if decrease <= (1e-6 if curvature.exact else 1e-9) * tol * abs(objective):
            idle += 1
            stepper.release()
            if idle > (25 if curvature.exact else 3):
                return
        if decrease > 0:
            position = stepper.take(loss, line, trust=0.4 if curvature.exact else 0.7)


def continuation(
    problem: Problem,
    start: Array,
    tol: float,
    curvature: Curvature,
    smoothing: type[Smoothed],
    most: int,
    width: float | None = None,
) -> Iterator[Iterate]:
    """For a loss with kinks: Newton's method on ever narrower smoothings of them.

    The solution moves linearly with the width once the rows on the kinks are known, so a tangent step
    carries it from each width to the next, and the last widths cost a step each.
    """
    rows, stepper = problem.rows, Stepper(problem, curvature, tol)
    assert isinstance(problem.loss, Loss)
    loss = smoothing(problem.loss, width or 1.2 / problem.curvature)
    position, steps, shrink = Position.at(problem, loss, Point(start)), 0, 5.0
    for _ in range(most):
        if (line := stepper.propose(loss, position)) is None:
            return
        point, decrease = position.point, -line.slope(position.gradient, 0)
        bias: float = rows.total(_bias, loss, point)
        objective = position.loss + problem.penalty_at(point.weights)
        dual = partial(newton_dual_point, problem, loss, line)
        yield Iterate(point, objective, bias + abs(decrease), dual, loss.width)
        wanted: float = tol * abs(objective)
        # A width is done with once Newton's steps have less to gain than narrowing has.
        slack = loss.slack(steps, bias / (abs(objective) or 1), problem.survey.n_rows)
        if stepper.damped:  # the decrease then understates what is left
            slack *= 0.1 if _is_crowded(problem, loss) else 0
        centred = decrease < bias * slack
        if bias < 0.1 * wanted or not (centred or bias > 3 * (objective - problem.least_loss)):
            if decrease <= 1e-6 * wanted and not stepper.release() and bias < 0.1 * wanted:
                return
            if decrease > 0:
                position, steps = stepper.take(loss, line, trust=0), steps + 1
            continue
        shrink = float(np.clip(shrink * (3 if steps == 0 else 1 if steps < 3 else 0.5), 3, 100))
        width, steps = loss.width / min(shrink if centred else 10, max(20 * bias / (wanted or 1), 2)), 0
        ahead = loss.towards(width)
        if (tangent := stepper.propose(ahead, Position.at(problem, ahead, point))) is None:
            return
        loss = smoothing(loss.loss, width)
        position = follow(problem, loss, tangent)


def _excess(stepper: Stepper, position: Position, decrease: float, objective: float) -> float:
    """A guess at the gap at the far end of the step, which is nearer the optimum by the method's rate."""
    problem, penalty, share = stepper.problem, stepper.problem.penalty, abs(decrease / (objective or 1))
    if stepper.curvature.exact:
        solved = has_constant_curvature(problem.loss) and not is_selective(problem)
        # If the step leaves next to nothing of the objective, the slopes that it predicts are all rounding.
        return 0.0 if solved and share < 2 - 2e-5 else decrease * min(np.sqrt(share), 1)
    rate = float(np.clip(share / (stepper.progress or 1), 1e-3, 1))
    if not problem.convex or not isinstance(penalty, Separable) or not (penalty.quadratic and penalty.lp):
        # Under L1 the gap is of first order in the error, and the decrease of second.
        first_order = problem.convex and not (isinstance(penalty, Separable) and penalty.lp)
        return 0.1 * np.sqrt(share * rate) * abs(objective) if first_order else decrease * rate
    residual = problem.coefficients(position.gradient + penalty.lp * position.point.weights)
    return max(decrease, residual @ residual / (2 * penalty.lp)) * rate


def _bias(shard: Shard, loss: Smoothed, point: Point) -> float:
    """The part of the gap that the smoothing causes."""
    terms, z = shard.terms(loss), shard.scores(point)
    slope, conjugate = terms.dual(z, None)
    return float(shard.weights @ (terms.value(z) + conjugate - slope * z))
