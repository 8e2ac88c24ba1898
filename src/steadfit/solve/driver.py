"""The one loop that runs methods, keeps the duality gap and decides when to stop."""

import warnings
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import NoCertificateWarning
from ..threads import serial_blas
from .certificate import Evidence, least_loss, lower_bound
from .existence import check_bounded, check_intercept, is_unattained, warn_unattained
from .methods import choose
from .problem import Problem
from .shard import Point, Shard


@dataclass(frozen=True)
class Solution:
    """`objective` − optimum <= `gap`. `coef` has one row a column of X, and for `Softmax` one column a class."""

    coef: Array
    intercept: Array
    objective: float
    gap: float
    iterations: int


@dataclass
class _Bounds:
    """The best weights so far, and what is proved about the optimum."""

    problem: Problem
    weights: Array
    objective: float
    least_loss: float
    floor: float  # a gap this small is rounding
    lower: float = -np.inf

    def offer(self, weights: Array, objective: float) -> None:
        if objective <= self.objective + self.floor:
            self.weights, self.objective = weights, objective

    def weigh(self, evidence: Evidence) -> None:
        self.offer(evidence.weights, evidence.loss + self.problem.penalty_at(evidence.weights))
        bound = lower_bound(self.problem, evidence, self.least_loss)
        if bound > self.lower:
            self.lower = bound

    def allowed(self, tol: float) -> float:
        return max(tol * abs(self.objective), self.floor)

    @property
    def gap(self) -> float:
        return max(self.objective - self.lower, 0) + self.floor / 4


def solve(problem: Problem, tol: float = 1e-6, start: Solution | None = None) -> Solution:
    """Run methods until gap <= tol·|objective|, and warn with the gap if none gets there."""
    with serial_blas, np.errstate(under="ignore"):
        null_loss = problem.rows.total(Shard.value, problem.loss, Point(np.zeros(problem.shape)))
        bounds = _opening_bounds(problem, start, abs(null_loss))
        iterations, closed = _run(problem, bounds, tol, (abs(null_loss) or 1) / problem.score_scale**2)
    if not problem.convex:
        message = "This loss is not convex, so the fit is a local optimum and has no certificate: its gap is infinite."
        warnings.warn(message, NoCertificateWarning, stacklevel=2)
    elif not closed:
        _warn_short(bounds, tol)
    gap = bounds.gap if problem.convex else np.inf
    return Solution(*problem.split(bounds.weights), float(bounds.objective), float(gap), iterations)


def _opening_bounds(problem: Problem, start: Solution | None, null_loss: float) -> _Bounds:
    weights = np.zeros(problem.shape) if start is None else problem.join(start.coef, start.intercept)
    w = problem.coefficients(weights)
    if problem.penalty.value(w) == np.inf:
        w[:] = problem.penalty.prox(w.copy(), 1e-12)
    bounds = _Bounds(
        problem, weights, np.inf, least_loss(problem) if problem.convex else -np.inf, 1e-15 * null_loss
    )
    if bounds.least_loss == -np.inf:
        check_intercept(problem, weights)
    elif (least_penalty := problem.penalty.conjugate(np.zeros_like(w))) is not None:
        bounds.lower = bounds.least_loss - least_penalty
    return bounds


def _run(problem: Problem, bounds: _Bounds, tol: float, stiffness: float) -> tuple[int, bool]:
    """The number of iterations, and whether they settled the problem."""
    iterations, previous = 0, bounds.weights
    for method in choose(problem, stiffness):
        iterate = None
        for iterate in method(problem, bounds.weights, tol):
            iterations += 1
            bounds.offer(iterate.weights, iterate.objective)
            near = iterate.excess <= bounds.allowed(tol)
            if bounds.least_loss == -np.inf and iterate.objective < 0:
                check_bounded(problem, iterate.weights, iterate.weights - previous)
            if not problem.convex and iterate.excess <= 1e-3 * bounds.allowed(tol):
                return iterations, True
            if near and problem.convex:
                bounds.weigh(iterate.evidence())
            closed = bounds.gap <= bounds.allowed(tol)
            vanished = bounds.objective - bounds.least_loss <= 1e15 * bounds.floor * tol
            if (closed or vanished) and is_unattained(problem, bounds.weights, bounds.objective, previous):
                warn_unattained()
                return iterations, True
            if closed:
                return iterations, True
            previous = iterate.weights
        if iterate is not None and problem.convex:
            bounds.weigh(iterate.evidence())
            if bounds.gap <= bounds.allowed(tol):
                return iterations, True
    return iterations, False


def _warn_short(bounds: _Bounds, tol: float) -> None:
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(
        f"The fit stopped with a gap of {bounds.gap:.3g} on an objective of {bounds.objective:.6g}, short of "
        f"tol={tol:g}. A stronger penalty or a larger tol makes the problem easier.",
        ConvergenceWarning,
        stacklevel=3,
    )
