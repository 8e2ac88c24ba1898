"""The one loop that runs methods, keeps the duality gap and decides when to stop."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import NoCertificateWarning, NoMinimiserError
from steadfit.objective import Logistic
from steadfit.objective.separable import Separable
from steadfit.solve.certify.certificate import DualPoint, lower_bound
from steadfit.solve.certify.existence import UNATTAINED, check_bounded, check_intercept, is_unattained
from steadfit.solve.methods.choice import choose
from steadfit.solve.problem import Problem
from steadfit.threads import serial_blas

_UNCERTIFIED = NoCertificateWarning(
    "This loss is not convex, so the fit is a local optimum and has no certificate: its gap is infinite."
)


@dataclass(frozen=True)
class Solution:
    """`objective` − optimum <= `gap`. `coef` has a row for each column of X, and one column a class."""

    coef: Array
    intercept: Array
    objective: float
    gap: float
    iterations: int = 0
    subgradient: Array | None = None  # of the penalty; the certificate rests on it
    caveat: Warning | None = None


def solve(problem: Problem, tol: float = 1e-6, start: Solution | None = None) -> Solution:
    """Run methods until gap <= tol·|objective|, and warn if that is not how it ends."""
    solution = attempt(problem, tol, start)
    if solution.caveat:
        warnings.warn(solution.caveat, stacklevel=2)
    return solution


def attempt(problem: Problem, tol: float, start: Solution | None = None) -> Solution:
    """`solve`, leaving the warning in the solution's `caveat`."""
    if not problem.convex and problem.task != "regression":
        # From zero, or from a stronger penalty's fit, a bounded loss can settle for always naming one class.
        with suppress(NoMinimiserError):
            start = attempt(problem.with_loss(Logistic()), 1e-3, start)
    with serial_blas, np.errstate(all="ignore"):
        bounds = _Bounds.open(problem, tol, start)
        caveat = _run(problem, bounds)
    coef, intercept = problem.split(bounds.weights)
    return Solution(
        coef, intercept, bounds.objective, bounds.gap, bounds.iterations, bounds.subgradient, caveat
    )


@dataclass
class _Bounds:
    """The best weights so far, and what is proved about the optimum."""

    problem: Problem
    tol: float
    weights: Array
    objective: float = np.inf
    lower: float = -np.inf
    subgradient: Array | None = None
    iterations: int = field(default=0, init=False)

    @classmethod
    def open(cls, problem: Problem, tol: float, start: Solution | None) -> "_Bounds":
        weights = np.zeros(problem.shape) if start is None else problem.join(start.coef, start.intercept)
        w, bounds = problem.coefficients(weights), cls(problem, tol, weights)
        unbounded = isinstance(problem.penalty, Separable) and not problem.penalty.bounded
        if not unbounded and problem.penalty.value(w) == np.inf:
            w[:] = problem.penalty.prox(w.copy(), 1e-12)
        if problem.least_loss == -np.inf:
            check_intercept(problem, weights)
        elif (conjugate := 0.0 if unbounded else problem.penalty.conjugate(np.zeros_like(w))) is not None:
            bounds.lower = problem.least_loss - conjugate
        return bounds

    def offer(self, weights: Array, objective: float) -> None:
        if objective <= self.objective + self.rounding:
            self.weights, self.objective = weights, float(objective)

    def weigh(self, dual: DualPoint) -> None:
        problem = self.problem
        self.offer(dual.weights, dual.loss + problem.penalty_at(dual.weights))
        if (bound := lower_bound(problem, dual)) > self.lower:
            self.lower, self.subgradient = bound, -problem.coefficients(dual.correlation)

    @property
    def rounding(self) -> float:
        return 1e-15 * self.problem.null_loss

    @property
    def allowed(self) -> float:
        return max(self.tol * abs(self.objective), 4 * self.rounding)

    @property
    def gap(self) -> float:
        return float(max(self.objective - self.lower, 0) + self.rounding)

    @property
    def closed(self) -> bool:
        return self.gap <= self.allowed


def _run(problem: Problem, bounds: _Bounds) -> Warning | None:
    previous, iterate = bounds.weights, None
    for method in choose(problem):
        for iterate in method(problem, bounds.weights, bounds.tol):
            bounds.iterations += 1
            bounds.offer(iterate.point.weights, iterate.objective)
            if problem.least_loss == -np.inf and iterate.objective < 0:
                check_bounded(problem, iterate.point.weights, previous)
            if not problem.convex and iterate.excess <= 1e-3 * bounds.allowed:
                return _UNCERTIFIED
            if problem.convex and iterate.excess <= bounds.allowed:
                bounds.weigh(iterate.dual_point())
            vanished = bounds.objective - problem.least_loss <= bounds.tol * problem.null_loss
            if (bounds.closed or vanished) and is_unattained(
                problem, bounds.weights, bounds.objective, previous
            ):
                return UNATTAINED
            if bounds.closed:
                return None
            previous = iterate.point.weights
    if not problem.convex:
        return _UNCERTIFIED
    if iterate is not None:
        bounds.weigh(iterate.dual_point())
    return None if bounds.closed else _stopped_short(bounds)


def _stopped_short(bounds: _Bounds) -> Warning:
    from sklearn.exceptions import ConvergenceWarning

    return ConvergenceWarning(
        f"The fit stopped with a gap of {bounds.gap:.3g} on an objective of {bounds.objective:.6g}, short of "
        f"tol={bounds.tol:g}. A stronger penalty, columns on like scales or a larger tol make it easier."
    )
