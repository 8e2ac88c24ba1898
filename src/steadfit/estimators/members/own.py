"""A user's scikit-learn classifier as a member."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.members.ensemble import Views
from steadfit.estimators.members.training import Fitted, Member, Training, in_row_order
from steadfit.tables import Design


@dataclass(frozen=True)
class OwnPart:
    """`estimator` sees an array as it was given, and a frame encoded as numbers; gaps are filled in both."""

    design: Design
    estimator: Any
    n_classes: int

    def scores(self, views: Views) -> Array:
        X, known = self.design.matrix(views.features), self.estimator.classes_
        if hasattr(self.estimator, "predict_proba"):
            scores = np.log(self.estimator.predict_proba(X) + 0.01 / self.n_classes)
        else:
            scores = self.estimator.decision_function(X)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        every = np.repeat(scores.min(axis=1, keepdims=True), self.n_classes, axis=1)
        every[:, known] = scores
        return every[:, 1:] - every[:, :1] if self.n_classes == 2 else every


def own(training: Training, estimator: Any) -> Member:
    """It is fitted to each row's likeliest label, since few estimators take soft ones."""
    if not any(hasattr(estimator, method) for method in ("predict_proba", "decision_function")):
        raise InputError(f"members holds {estimator!r}. A member needs predict_proba or decision_function.")
    design, folds = Design.fit(training.views.features), training.folds(5)
    X, weighted = design.matrix(training.views.features), np.ptp(training.weights) > 0
    unseeded = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    seeded = clone(estimator).set_params(**dict.fromkeys(unseeded, training.seed))

    def fit(targets: Array) -> Fitted:
        def part(rows: Array) -> OwnPart:
            takes_weights = weighted and has_fit_parameter(estimator, "sample_weight")
            options = {"sample_weight": training.weights[rows]} if takes_weights else {}
            fitted = clone(seeded).fit(X[rows], targets[rows].argmax(axis=1), **options)
            return OwnPart(design, fitted, targets.shape[1])

        scores = [part(training.outside(fold)).scores(training.views.take(fold)) for fold in folds]
        return Fitted(part(np.arange(len(training))), in_row_order(folds, scores))

    return fit
