"""The support vector machine: the hinge loss under L2, with its margin and support vectors."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from steadfit.errors import InputError
from steadfit.estimators.linear_classifier import LinearClassifier
from steadfit.estimators.on_dask import is_dask
from steadfit.estimators.targets import is_soft, places_among
from steadfit.objective import Penalty
from steadfit.solve import Problem, Solution
from steadfit.solve.hard_margin import widest_margin


class SupportVectorClassifier(LinearClassifier):
    """`LinearClassifier` with the hinge loss and L2; `alpha=0` asks for the hard margin.

    The hard margin minimises ‖w‖² / 2 with every margin at least 1, and that is its `objective_`.

    Attributes
    ----------
    support_ : the positions of the training rows on or inside the margin, to within √tol / 10.
    support_vectors_ : those rows.
    margin_ : 1 / ‖w‖, the distance from the boundary to the margin; with many classes, one for each.
    """

    loss, penalty, radius, l1_ratio = "hinge", "l2", None, 0.0

    def __init__(
        self,
        kernel: str = "linear",
        *,
        alpha: float | str = "auto",
        gamma: float | None = None,
        degree: int | None = None,
        n_landmarks: int = 500,
        class_weight: str | Mapping[Any, float] | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-6,
        random_state: Any = 0,
    ) -> None:
        self.kernel, self.alpha, self.gamma, self.degree = kernel, alpha, gamma, degree
        self.n_landmarks, self.class_weight, self.fit_intercept = n_landmarks, class_weight, fit_intercept
        self.tol, self.random_state = tol, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if is_dask(X):
            raise InputError(
                "Support vectors are as many as the rows. On Dask, use LinearClassifier(loss='hinge')."
            )
        if is_soft(y):
            raise InputError("y should be a 1d array: support vectors need one label a row.")
        super().fit(X, y, sample_weight)
        matrix = self._matrix(X)
        scores = self._expanded(matrix) @ self.coef_.T + self.intercept_
        own = places_among(self.classes_, y)[:, None] == np.arange(len(self.classes_))
        margins = np.where(own[:, -len(self.coef_) :], scores, -scores).min(axis=1)
        counted = True if sample_weight is None else np.asarray(sample_weight) > 0
        self.support_ = np.flatnonzero((margins <= 1 + np.sqrt(max(self.tol, 1e-14)) / 10) & counted)
        self.support_vectors_ = matrix[self.support_]
        with np.errstate(divide="ignore"):
            self.margin_ = 1 / np.asarray(self.radius_)[()]
        return self

    def _solve(self, problems: list[Problem], penalty: Penalty, tol: float) -> list[Solution]:
        if not penalty.is_set:
            return super()._solve(problems, penalty, tol)
        return [widest_margin(problem, tol) for problem in problems]
