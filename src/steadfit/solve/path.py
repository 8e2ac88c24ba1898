"""Solutions along falling strengths of a penalty, each started from those before it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from steadfit.objective import Penalty, Squared, SquaredMargin
from steadfit.objective.separable import Blend, Separable
from steadfit.solve.data import hessians
from steadfit.solve.data.shard import Point, Shard
from steadfit.solve.driver import Solution, attempt
from steadfit.solve.problem import Problem


def path(
    problem: Problem, penalty: Penalty, alphas: Iterable[float], tol: float = 1e-6
) -> Iterator[Solution]:
    """The solution under alpha·penalty for each alpha in turn; give the largest first."""
    small, mean = _condensed(problem, tol) or (None, 0.0)
    solution = None
    for alpha in alphas:
        solution = attempt((small or problem).penalised(alpha * penalty), tol, solution)
        if small is None:
            yield solution
        else:  # the condensed problem's intercept is at its optimum already, and left out
            weights = np.append(solution.coef, mean) if problem.intercept else solution.coef
            yield replace(solution, intercept=problem.split(weights)[1])


def strength_range(problem: Problem, penalty: Penalty) -> tuple[float, float]:
    """An alpha that leaves next to no model, and one that holds no column back."""
    d, varying = problem.n_columns, problem.survey.columns.variance > 0
    spreads = problem.spreads[varying] if varying.any() and problem.intercept else problem.spreads
    shape = Blend(penalty.l1, penalty.lp, penalty.p) if isinstance(penalty, Separable) else penalty

    def balancing(spread: float) -> float:
        """The alpha at which a telling weight on a column of that spread costs as much as the loss."""
        w = np.zeros(d * problem.outputs)
        w[0] = problem.score_scale / spread
        costs = [cost for cost in (shape.value(w), shape.value(-w)) if 0 < cost < np.inf]
        return problem.curvature * problem.score_scale**2 / min(costs, default=1.0)

    top = 10 * balancing(spreads.max())
    bottom = balancing(spreads.min()) * 1e-3 / problem.survey.n_observations
    if isinstance(penalty, Separable) and penalty.l1:
        top = _zeroing_strength(problem) / penalty.l1 or top
    return top, min(bottom, 1e-3 * top)


def _zeroing_strength(problem: Problem) -> float:
    """The least L1 strength at which all weights are 0: the largest gradient of the intercept-only model."""
    weights = np.zeros(problem.shape)
    if problem.intercept and problem.outputs == 1 and not problem.loss.smooth:
        flat = attempt(problem.penalised(Blend(lower=0.0, upper=0.0)), 1e-4)
        return float(np.abs(flat.subgradient).max()) if flat.subgradient is not None else 0.0
    # Centred columns do not feel the intercept's share of the slopes, so any intercept gives about the same.
    gradient = problem.rows.total(Shard.value_and_gradient, problem.loss, Point(weights))[1]
    return float(np.abs(problem.coefficients(gradient)).max())


def _condensed(problem: Problem, tol: float) -> tuple[Problem, float] | None:
    """Least squares on d + 1 rows with the same objective, and the intercept of the centred columns.

    None unless rows are plentiful and the Gram matrix has the digits for that.
    """
    d, n = problem.n_columns, problem.survey.n_rows
    if (
        not isinstance(problem.loss, Squared | SquaredMargin)
        or n < 2 * d
        or d * d > problem.survey.size
        or d > 2000
    ):
        return None
    origin = Point(np.zeros(problem.shape))
    value, gradient = problem.rows.total(Shard.value_and_gradient, problem.loss, origin)
    gram = problem.rows.total(hessians.hessian, problem.loss, origin, None, None)[:d, :d]
    mean = -gradient[d:].sum()
    try:
        root = cholesky(gram + 1e-14 * np.eye(d), check_finite=False)
    except LinAlgError:
        return None
    fitted = solve_triangular(root, -gradient[:d] / problem.spreads, trans="T", check_finite=False)
    left = 2 * value - mean**2 - fitted @ fitted
    error = 1e-13 * (2 * value + np.sum(solve_triangular(root, fitted, check_finite=False) ** 2))
    if error > 0.01 * tol * left:
        return None
    scale = np.sqrt(d + 1)
    X, y = np.vstack([root * problem.spreads, np.zeros(d)]), np.append(fitted, np.sqrt(left))
    return Problem.of(scale * X, scale * y, Squared(), intercept=False), mean
