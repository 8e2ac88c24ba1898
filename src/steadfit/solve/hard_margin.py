"""The hard-margin SVM, as the soft one under a penalty too weak to pay for any violation."""

from dataclasses import replace

import numpy as np

from steadfit.errors import NoMinimiserError
from steadfit.objective import L2
from steadfit.solve.data.shard import Point, Shard
from steadfit.solve.driver import Solution, attempt
from steadfit.solve.problem import Problem


def widest_margin(problem: Problem, tol: float) -> Solution:
    """The least ‖w‖² / 2 with every margin at least 1. `problem` has the hinge loss and no penalty."""
    separator = attempt(problem, 1e-3)
    margin = _least_margin(problem, separator)
    if margin <= 1e-6:
        raise NoMinimiserError(
            "No hyperplane separates the classes, so there is no hard margin. "
            "Use a soft margin (alpha above 0, or 'auto') or a kernel."
        )
    # Any separator bounds the multipliers: they sum to ‖w‖² at the optimum.
    alpha = min(problem.rows.total(_least_weight)) * margin**2 / (2 * separator.coef @ separator.coef or 1)
    soft = attempt(problem.penalised(alpha * L2()), tol / 10)
    margin = _least_margin(problem, soft)
    coef, intercept = soft.coef / margin, soft.intercept / margin
    objective = float(coef @ coef / 2)
    return replace(
        soft,
        coef=coef,
        intercept=intercept,
        objective=objective,
        gap=max(objective - (soft.objective - soft.gap) / alpha, 0),
    )


def _least_margin(problem: Problem, solution: Solution) -> float:
    return min(problem.rows.total(_shard_margin, Point(problem.join(solution.coef, solution.intercept))))


def _shard_margin(shard: Shard, point: Point) -> list[float]:
    return [float((shard.y * shard.scores(point)).min(where=shard.weights > 0, initial=np.inf))]


def _least_weight(shard: Shard) -> list[float]:
    return [float(shard.weights.min(where=shard.weights > 0, initial=np.inf))]
