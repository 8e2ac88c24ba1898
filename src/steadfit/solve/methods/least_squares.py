"""Least squares from the normal equations. One Gram matrix gives the steps and the certificates of all fits.

That squares the condition number, so the bound pays for the rounding. Where that is dear, it gives way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import LinAlgError

from steadfit.arrays import Array
from steadfit.compiled import compiled_in_place
from steadfit.objective import Penalty
from steadfit.objective.separable import Separable
from steadfit.solve.certify.certificate import DualPoint
from steadfit.solve.data.shard import Point
from steadfit.solve.methods.newton import Iterate
from steadfit.solve.problem import Problem
from steadfit.solve.steps.curvature import DAMPING, GRAM_DIGITS, exact_hessian
from steadfit.solve.steps.line_search import Position, clip_to_bounds
from steadfit.solve.steps.quadratic import Quadratic
from steadfit.solve.steps.quadratic_loops import active_set

_MOST_REFINEMENTS = 4


def least_squares(problem: Problem, start: Array, tol: float) -> Iterator[Iterate]:
    equations, w = NormalEquations.of(problem), problem.coefficients(start)
    for _ in range(_MOST_REFINEMENTS):
        try:
            w = equations.improved(w, problem.penalty)
        except LinAlgError:
            return
        dual, error = equations.dual_point(w)
        iterate = Iterate.known(problem, dual)
        if not error <= 0.01 * min(tol, 1e-6) * abs(iterate.objective):
            return
        yield iterate


@dataclass(frozen=True)
class NormalEquations:
    """With the intercept at its best, the mean loss is `loss` + slope·w + wᵀ·gram·w / 2."""

    loss: float
    slope: Array
    gram: Array
    intercept: Array  # its best value is this row @ [w, 1]; without an intercept, there is no row
    damping: Array
    sizes: Array  # of the columns and then of y, as `slope` and as `gram` multiplied them: a row for each

    @classmethod
    def of(cls, problem: Problem) -> "NormalEquations":
        if "normal equations" not in problem.kept:
            d, origin = problem.n_columns, Point(np.zeros(problem.shape))
            _, loss, slope = Position.at(problem, problem.loss, origin)
            hessian = exact_hessian(problem, problem.loss, origin)
            mass = hessian.diagonal()[d:]
            base, coupling = -slope[d:] / mass, -hessian[d:, :d] / mass[:, None]
            gram = hessian[:d, :d] + hessian[d:, :d].T * coupling if problem.intercept else hessian
            centred_first = problem.survey.n_dense_rows == problem.survey.n_rows
            sizes = np.full((2, d + 1), np.sqrt(2 * abs(loss)))
            sizes[:, :d] = problem.sizes, problem.spreads if centred_first else problem.sizes
            problem.kept["normal equations"] = cls(
                loss + float(slope[d:] @ base) / 2,
                slope[:d] + slope[d:] @ coupling,
                gram,
                np.column_stack([coupling, base]),
                DAMPING * (gram.diagonal() + problem.spreads**2),
                sizes,
            )
        return problem.kept["normal equations"]

    def improved(self, w: Array, penalty: Penalty) -> Array:
        """The optimum, but for the damping. The lasso goes on from its own last solution, not from `w`."""
        if isinstance(penalty, Separable) and penalty.l1 and not penalty.lp and not penalty.bounded:
            w, factor, active = self._lasso
            active_set(self.gram, self.damping, self.slope, float(penalty.l1), w, factor, active)
            return w.copy()
        w = w + self._damped.newton_step(self.slope + self.gram @ w, w, penalty)
        clip_to_bounds(penalty, w)
        return w

    def dual_point(self, w: Array) -> tuple[DualPoint, float]:
        """That of the residuals, and the rounding error of its loss, which its conjugate has paid for."""
        weights, gradient = np.zeros(count := len(w) + len(self.intercept)), np.zeros(count)
        rise, along, scale = _measured(
            self.gram, self.slope, self.intercept, self.sizes, w, weights, gradient
        )
        loss, error = self.loss + rise, GRAM_DIGITS * scale
        return DualPoint(weights, loss, along - loss + 2 * error, gradient, max(2 * loss, 0) ** 0.5), error

    @cached_property
    def _damped(self) -> Quadratic:
        return Quadratic(self.gram + np.diag(self.damping))

    @cached_property
    def _lasso(self) -> tuple[Array, Array, Array]:
        return np.zeros_like(self.slope), np.zeros_like(self.gram), np.zeros(len(self.slope), np.intp)


@compiled_in_place
def _measured(
    gram: Array, slope: Array, intercept: Array, sizes: Array, w: Array, weights: Array, gradient: Array
) -> tuple[float, float, float]:
    """Fill in `weights` and `gradient`. Returns the change of loss from 0, gradient·w, and their scale."""
    rise = along = first = second = 0.0
    for j in range(len(w)):
        total = slope[j]
        for k in range(len(w)):
            total += gram[j, k] * w[k]
        weights[j], gradient[j] = w[j], total
        rise, along = rise + (slope[j] + total) * w[j] / 2, along + total * w[j]
        first, second = first + (sizes[0, j] * w[j]) ** 2, second + (sizes[1, j] * w[j]) ** 2
    for row in intercept:
        weights[-1] = row[-1]
        for j in range(len(w)):
            weights[-1] += row[j] * w[j]
    return rise, along, (np.sqrt(first) + sizes[0, -1]) * (np.sqrt(second) + sizes[1, -1])
