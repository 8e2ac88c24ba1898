"""The linear classifier that learns how its labels were flipped."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from steadfit.arrays import Array
from steadfit.estimators.model import all_or_nothing
from steadfit.estimators.on_dask import computed
from steadfit.estimators.scored import ScoredClassifier, generator, weighted_rows
from steadfit.noise.labels import Labels
from steadfit.noise.mixture import fit_mixture


class MixtureClassifier(ScoredClassifier):
    """A linear model of the true label, fitted by the likelihood P(given | x) = P(true | x) @ T.

    Unlike any convex loss, it is both accurate and robust to random flips. It needs no scaling and chooses
    its own penalty. `coef_` and `intercept_` are shaped as in scikit-learn, and `noise_matrix_` is T, as
    [true class, given label]. T also absorbs whatever a linear boundary cannot fit, so count wrong labels
    with `RobustClassifier`.
    """

    def __init__(self, *, fit_intercept: bool = True, random_state: Any = 0) -> None:
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, sample_weight = computed(X, y, sample_weight)
        self.classes_, X, codes, weights = weighted_rows(
            self._fit_matrix(X, y, sample_weight), y, sample_weight
        )
        labels = Labels.of(self.classes_, codes)
        labels = labels if weights is None else replace(labels, weights=weights)
        mixture = fit_mixture(
            X, labels, intercept=bool(self.fit_intercept), seed=generator(self.random_state)
        )
        self.coef_, self.intercept_ = np.ascontiguousarray(mixture.coef.T), mixture.intercept
        self.noise_matrix_ = mixture.noise_matrix
        return self

    def _scores(self, X: Any) -> Array:
        return self._matrix(X) @ self.coef_.T + self.intercept_
