"""Solutions along falling strengths of a penalty, each started from those before it."""

from collections.abc import Iterable, Iterator

import numpy as np

from steadfit.objective import Penalty
from steadfit.objective.separable import Blend, Separable
from steadfit.solve.data.shard import Point, Shard
from steadfit.solve.driver import Solution, attempt
from steadfit.solve.methods.least_squares import NormalEquations
from steadfit.solve.problem import Problem
from steadfit.solve.steps.working_set import keeps_one_hessian


def path(
    problem: Problem, penalty: Penalty, alphas: Iterable[float], tol: float = 1e-6
) -> Iterator[Solution]:
    """The solution under alpha·penalty for each alpha in turn; give the largest first."""
    problem, solution = problem.for_path(), None
    for alpha in alphas:
        problem = problem.penalised(alpha * penalty)  # it takes over what the last one has cached
        yield (solution := attempt(problem, tol, solution))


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
        top = _alpha_max(problem) / penalty.l1 or top
    return top, min(bottom, 1e-3 * top)


def _alpha_max(problem: Problem) -> float:
    """The least L1 strength at which all weights are 0: the largest gradient of the intercept-only model."""
    weights = np.zeros(problem.shape)
    if problem.intercept and problem.outputs == 1 and not problem.loss.smooth:
        flat = attempt(problem.penalised(Blend(lower=0.0, upper=0.0)), 1e-4)
        return float(np.abs(flat.subgradient).max()) if flat.subgradient is not None else 0.0
    if keeps_one_hessian(problem):
        return float(np.abs(NormalEquations.of(problem).slope).max())
    # Centred columns do not feel the intercept's share of the slopes, so any intercept gives about the same.
    gradient = problem.rows.total(Shard.value_and_gradient, problem.loss, Point(weights))[1]
    return float(np.abs(problem.coefficients(gradient)).max())
