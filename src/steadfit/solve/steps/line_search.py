"""How far to go along a step."""

from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.objective import Penalty
from steadfit.objective.separable import Separable
from steadfit.solve.data.shard import AnyLoss, Point, Shard
from steadfit.solve.problem import Problem


class Position(NamedTuple):
    point: Point
    loss: float
    gradient: Array  # of the loss alone

    @classmethod
    def at(cls, problem: Problem, loss: AnyLoss, point: Point) -> "Position":
        return cls(point, *problem.rows.total(Shard.value_and_gradient, loss, point))


class Line(NamedTuple):
    """From `start` to `target`. Up to `longest`, the penalty grows by at most rise·t + curvature·t²/2."""

    start: Position
    step: Array
    target: Array
    rise: float
    curvature: float
    longest: float

    @classmethod
    def towards(cls, problem: Problem, start: Position, step: Array) -> "Line":
        penalty, weights = problem.penalty, start.point.weights
        target, w, move = weights + step, problem.coefficients(weights), problem.coefficients(step)
        if not isinstance(penalty, Separable):
            return cls(start, step, target, problem.penalty_at(target) - penalty.value(w), 0, 1)
        if penalty.quadratic:
            return cls(start, step, target, penalty.lp * (w @ move), penalty.lp * (move @ move), 100)
        clip_to_bounds(penalty, problem.coefficients(target))
        return cls(start, step, target, penalty.change(w, move), 0, 1)

    def slope(self, gradient: Array, t: float) -> float:
        return float(np.vdot(gradient, self.step) + self.rise + self.curvature * t)


def search(problem: Problem, loss: AnyLoss, line: Line, trust: float) -> tuple[float, Position]:
    """The length and the position near the line's lowest point.

    With some `trust` the whole step is tried first, and kept if it leaves at most that share of the slope.
    """
    start, descent = line.start, line.slope(line.start.gradient, 0)
    if not problem.convex:
        return _backtrack(problem, loss, line, descent)
    step, slope = Point(line.step), None
    if trust:
        trial = Position.at(problem, loss, Point(line.target))
        slope = line.slope(trial.gradient, 1)
        fell = trial.loss - start.loss + line.rise + line.curvature / 2 <= 1e-15 * abs(start.loss)
        if (slope <= 0 and (slope >= trust * descent or line.longest == 1)) or (
            fell and abs(slope) <= -trust * descent
        ):
            return 1.0, trial
        step = Point(line.step, ((trial.point.token, 1.0), (start.point.token, -1.0)))
    t = _flat_spot(problem, loss, line, step, descent, slope)
    return t, Position.at(problem, loss, _advance(problem, line, step, t))


def follow(problem: Problem, loss: AnyLoss, line: Line) -> Position:
    """`search`, along a line that was laid for another loss."""
    step = Point(line.step)
    descent = problem.rows.total(Shard.along, loss, line.start.point, step, 0.0) + line.rise
    t = _flat_spot(problem, loss, line, step, descent) if descent < 0 else 0.0
    return Position.at(problem, loss, _advance(problem, line, step, t))


def _flat_spot(
    problem: Problem, loss: AnyLoss, line: Line, step: Point, descent: float, at_one: float | None = None
) -> float:
    """Secant steps on the slope along the line, kept inside a shrinking bracket."""
    low, high, t = 0.0, np.inf, 1.0
    before, slope_before = 0.0, descent
    for attempt in range(80):
        if attempt or at_one is None:
            slope = (
                problem.rows.total(Shard.along, loss, line.start.point, step, t)
                + line.rise
                + line.curvature * t
            )
        else:
            slope = at_one
        if abs(slope) <= -0.1 * descent or (slope < 0 and t == line.longest):
            return t
        low, high = (t, high) if slope < 0 else (low, t)
        if high - low <= 1e-9 * low:
            break
        guess = t - slope * (t - before) / (slope - slope_before) if slope != slope_before else np.inf
        before, slope_before = t, slope
        if high == np.inf:
            t = min(max(guess, 1.3 * low), 10 * low, line.longest)
        elif low < guess < high and attempt % 4 != 3:
            t = guess
        else:
            t = np.sqrt(low * high) if low else high / 10
    return low


def _backtrack(problem: Problem, loss: AnyLoss, line: Line, descent: float) -> tuple[float, Position]:
    step, start = Point(line.step), line.start
    problem.rows.total(Shard.value, loss, step)  # the shards now know its scores, which every trial uses
    for t in 0.5 ** np.arange(50):
        point = _advance(problem, line, step, t)
        value = problem.rows.total(Shard.value, loss, point)
        if value - start.loss + t * line.rise + t * t * line.curvature / 2 <= 0.1 * t * descent:
            return t, Position.at(problem, loss, point)
    return 0.0, start


def _advance(problem: Problem, line: Line, step: Point, t: float) -> Point:
    point = line.start.point.plus(t, step)
    clip_to_bounds(problem.penalty, problem.coefficients(point.weights))
    return point


def clip_to_bounds(penalty: Penalty, w: Array) -> None:
    """Undo the rounding that can carry a weight just past its bound."""
    if isinstance(penalty, Separable) and penalty.bounded:
        w.clip(penalty.lower, penalty.upper, out=w)
