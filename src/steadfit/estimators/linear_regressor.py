"""Linear regression under any convex loss and penalty."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from steadfit.arrays import Array
from steadfit.estimators.linear import LinearModel, Posed
from steadfit.estimators.on_dask import lazy_on_dask, predicted_beside
from steadfit.estimators.targets import regression_target
from steadfit.objective import Huber, Loss, Penalty, residual_loss
from steadfit.solve import Problem, Solution
from steadfit.solve.data.batches import Batch
from steadfit.solve.data.rows import Rows

_SCALE_ROWS = 10_000


class LinearRegressor(RegressorMixin, LinearModel):
    """Least squares, ridge, lasso, and robust, quantile, polynomial and kernel regression.

    `loss` is "squared", "absolute", "huber", "quantile" ("quantile:0.9" sets the level) or a `Loss` of
    the residual. "huber" turns linear at the median absolute deviation of y, and "huber:2" at 2; `loss_` is
    the loss that was used. The other options and the fitted attributes are those of `LinearClassifier`.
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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        predicted, y, sample_weight = predicted_beside(self, X, y, sample_weight)
        return float(r2_score(y, predicted, sample_weight=sample_weight))

    def _loss(self) -> Loss:
        return residual_loss(self.loss)

    def _learn_targets(self, y: Any, n_rows: int, X: Any = None) -> Array:
        return regression_target(y, n_rows)

    def _problems(self, batches: Rows, loss: Loss) -> Posed:
        if isinstance(self.loss, str) and self.loss.strip().lower() == "huber":
            loss = Huber(_deviation(*map(np.concatenate, zip(*batches.total(_some_targets), strict=True))))
        self.loss_ = loss
        return Posed(batches, [Problem.over(batches, loss, 1, bool(self.fit_intercept), regression=True)])

    def _coefficients(self, problems: list[Problem], solutions: Sequence[Solution]) -> tuple[Array, Any]:
        return solutions[0].coef, float(solutions[0].intercept)


def _some_targets(batch: Batch) -> list[tuple[Array, Array]]:
    stride = 1 + np.count_nonzero(batch.weights) // _SCALE_ROWS
    rows = np.flatnonzero(batch.weights)[::stride]
    return [(batch.y[rows], stride * batch.weights[rows])]


def _deviation(y: Array, weights: Array) -> float:
    """The median absolute deviation, among the targets that differ from the median."""
    median = partial(np.quantile, q=0.5, method="inverted_cdf")
    distances = np.abs(y - median(y, weights=weights)) if len(y) else y
    return float(median(distances, weights=weights * (distances > 0))) if distances.any() else 1.0
