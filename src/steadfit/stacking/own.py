"""A user's scikit-learn classifier as a member."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.stacking.training import Fitted, Member, Training, in_row_order
from steadfit.stacking.views import Views
from steadfit.tables import Design


@dataclass(frozen=True)
class OwnPart:
    """`estimator` sees an array as it was given, and a frame encoded as numbers; missing cells are filled."""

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
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    if not any(hasattr(estimator, method) for method in ("predict_proba", "decision_function")):
        raise InputError(f"members holds {estimator!r}. A member needs predict_proba or decision_function.")
    design, splits = Design.fit(training.views.features), training.folds.split(settings.FOLDS)
    X, weights = design.matrix(training.views.features), training.labels.weights
    weighted = np.ptp(weights) > 0 and has_fit_parameter(estimator, "sample_weight")
    unseeded = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    seeded = clone(estimator).set_params(**dict.fromkeys(unseeded, training.seed))

    def fit(targets: Array) -> Fitted:
        def part(rows: Array) -> OwnPart:
            options = {"sample_weight": weights[rows]} if weighted else {}
            fitted = clone(seeded).fit(X[rows], targets[rows].argmax(axis=1), **options)
            return OwnPart(design, fitted, targets.shape[1])

        scores = [part(rest).scores(training.views.take(held)) for rest, held in splits]
        return Fitted(part(np.arange(len(training))), in_row_order(splits, scores))

    return fit
