"""Linear regression under any convex loss and penalty."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import RegressorMixin

from steadfit.arrays import Array
from steadfit.estimators.linear import LinearModel, Posed
from steadfit.estimators.on_dask import lazy_on_dask
from steadfit.estimators.targets import regression_target
from steadfit.objective import Loss, Penalty, residual_loss
from steadfit.solve import Problem, Solution
from steadfit.solve.data.rows import Rows


class LinearRegressor(RegressorMixin, LinearModel):
    """Least squares, ridge, lasso, and robust, quantile, polynomial and kernel regression.

    `loss` is "squared", "absolute", "huber", "quantile" ("quantile:0.9" sets the level) or a `Loss` of
    the residual. The other options and the fitted attributes are those of `LinearClassifier`.
    """

    def __init__(
        self,
        loss: str | Loss = "squared",
        penalty: str | Penalty | None = "l2",
        *,
        alpha: float | str = "auto",
        radius: float | None = None,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        tol: float = 1e-6,
        kernel: str | None = None,
        gamma: float | None = None,
        degree: int | None = None,
        n_landmarks: int = 500,
        random_state: Any = 0,
    ) -> None:
        self.loss, self.penalty = loss, penalty
        self.alpha, self.radius, self.l1_ratio = alpha, radius, l1_ratio
        self.fit_intercept, self.tol = fit_intercept, tol
        self.kernel, self.gamma, self.degree = kernel, gamma, degree
        self.n_landmarks, self.random_state = n_landmarks, random_state

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        return self._scores(X)

    def _loss(self) -> Loss:
        return residual_loss(self.loss)

    def _learn_targets(self, y: Any, n_rows: int) -> Array:
        return regression_target(y, n_rows)

    def _problems(self, batches: Rows, loss: Loss) -> Posed:
        return Posed(batches, [Problem.over(batches, loss, 1, bool(self.fit_intercept), regression=True)])

    def _stacked(self, posed: Posed, solutions: Sequence[Solution]) -> tuple[Array, Any, float, float]:
        (solution,) = solutions
        return solution.coef, float(solution.intercept), solution.objective, solution.gap
