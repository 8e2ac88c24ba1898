"""Telling when a problem has no minimiser: some direction along which the objective never rises."""

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import NoMinimiserError, NoMinimiserWarning
from steadfit.objective import Loss
from steadfit.solve.data.shard import Point, Shard
from steadfit.solve.problem import Problem

UNATTAINED = NoMinimiserWarning(
    "There is no minimiser: a hyperplane separates the classes, or some rows from the rest, and nothing "
    "bounds the weights, so larger ones always do a little better. This is a finite separator whose "
    "objective is within its gap of the limit. Add a penalty for a unique answer."
)


def check_intercept(problem: Problem, weights: Array) -> None:
    """Raise if the intercept alone can lower the objective without end."""
    if not problem.intercept or problem.outputs > 1:
        return
    for sign in (1, -1):
        direction = np.zeros(problem.shape)
        direction[-1] = sign
        if _falls_for_ever(problem, weights, direction):
            raise NoMinimiserError(
                "There is no minimiser: this loss keeps rewarding a larger margin, so a free intercept runs "
                "off towards the larger class. Fit without an intercept, or weigh the classes equally."
            )


def check_bounded(problem: Problem, weights: Array, earlier: Array) -> None:
    """Raise if the objective falls without end along the weights or along their last move."""
    if any(_falls_for_ever(problem, weights, direction) for direction in (weights, weights - earlier)):
        raise NoMinimiserError(
            "There is no minimiser: this loss keeps rewarding a larger margin, and the penalty does not "
            "hold the weights back, so the objective falls without end. Use an L2 penalty or a radius."
        )


def is_unattained(problem: Problem, weights: Array, objective: float, earlier: Array) -> bool:
    """Whether the objective still falls, towards a limit, along the weights or along their last move."""
    loss = problem.loss
    if (
        not problem.penalty.is_set
        or (isinstance(loss, Loss) and not _fades(loss))
        or problem.task == "regression"
    ):
        return False
    if problem.penalty_at(1e15 * weights) == np.inf:  # a bounded set always holds a minimiser
        return False
    for direction in (weights, weights - earlier):
        moved = np.sqrt(problem.rows.total(_contrast, Point(direction)))
        if moved < 1e-5:
            continue
        far = 40 / min(moved, 1) * direction
        # Rows that are escaping come back the other way; an outlier that is far out anyway does not.
        ahead, behind = (_objective(problem, weights + sign * far) for sign in (1, -1))
        if ahead <= objective * (1 + 1e-7) and behind > objective * (1 + 1e-5):
            return True
    return False


def _fades(loss: Loss) -> bool:
    """Whether the loss nears its floor without reaching it."""
    return loss.slopes[1] <= 0 and bool(loss.slope(np.array([25.0]))[0] < 0)


def _contrast(shard: Shard, point: Point) -> float:
    """The mean square of the scores, less the shift that all classes share."""
    z = shard.scores(point)
    return float(shard.weights @ (z**2 if z.ndim == 1 else z.var(axis=1)))


def _falls_for_ever(problem: Problem, weights: Array, direction: Array) -> bool:
    size = np.sqrt(problem.rows.total(_contrast, Point(direction)))
    far = 1e60
    return bool(size > 0) and _objective(problem, weights + far / size * direction) < -1e-10 * far


def _objective(problem: Problem, weights: Array) -> float:
    with np.errstate(all="ignore"):
        penalty = problem.penalty_at(weights)
        return (
            penalty
            if penalty == np.inf
            else penalty + problem.rows.total(Shard.value, problem.loss, Point(weights))
        )
