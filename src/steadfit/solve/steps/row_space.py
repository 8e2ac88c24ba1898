"""Newton's step under L2 for dense data in memory with fewer rows than columns, from the rows' products.

With B = √curvature·X, Woodbury's identity gives (BᵀB + ridge)⁻¹ = (1 − Bᵀ(BBᵀ + ridge)⁻¹B) / ridge.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError

from steadfit.arrays import Array
from steadfit.matrix import Dense
from steadfit.objective.separable import Separable
from steadfit.solve.data.rows import LocalRows
from steadfit.solve.problem import Problem
from steadfit.solve.steps.curvature import Curvature, Request, Step, has_constant_curvature
from steadfit.solve.steps.quadratic import Quadratic

_DIGITS = 1e-11  # a ridge below this share of the products drowns in their rounding


def suits_row_space(problem: Problem) -> bool:
    penalty, rows = problem.penalty, problem.rows
    return (
        isinstance(penalty, Separable)
        and penalty.quadratic
        and penalty.lp > _DIGITS * problem.curvature * (problem.sizes @ problem.sizes)
        and problem.outputs == 1
        and problem.survey.n_rows < problem.n_columns / (1 if has_constant_curvature(problem.loss) else 1.5)
        and isinstance(rows, LocalRows)
        and isinstance(rows.whole, Dense)
        and rows.whole.values.dtype == float
        and not problem.subtract_first
    )


@dataclass
class RowSpace(Curvature):
    """It is not damped, so it gives way after `budget` steps."""

    budget: int
    exact = True

    def step(self, request: Request) -> Step | None:
        problem, d = request.problem, len(request.penalised)
        rows, penalty = problem.rows, problem.penalty
        assert (
            isinstance(rows, LocalRows) and isinstance(rows.whole, Dense) and isinstance(penalty, Separable)
        )
        X, curvature = rows.whole, request.row_curvatures()
        self.budget -= 1
        if self.budget < 0 or not curvature.any():
            return None
        roots, residual = np.sqrt(curvature), -request.slope[:d] - penalty.lp * request.penalised
        products = X.row_products * roots * roots[:, None]
        # For any step of the weights the best intercept is linear in it, which centres the rows.
        unit = roots / np.linalg.norm(roots) * problem.intercept
        if problem.intercept:
            centre = X.rmatvec(curvature) / curvature.sum() - problem.survey.columns.mean
            residual += centre * request.slope[d]
            along = products @ unit
            along -= along @ unit / 2 * unit
            products -= np.outer(unit, along) + np.outer(along, unit)

        def centred(vector: Array) -> Array:
            return vector - vector @ unit * unit

        try:
            shares = Quadratic(products).solve(
                np.full(len(roots), penalty.lp), centred(roots * X.matvec(residual))
            )
        except LinAlgError:
            return None
        step = (residual - X.rmatvec(roots * centred(shares))) / penalty.lp
        if problem.intercept:
            step = np.append(step, -request.slope[d] / curvature.sum() - centre @ step)
        return Step(step, 0.0)
