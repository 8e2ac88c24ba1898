"""What the linear, boosted and mixture classifiers share: from scores to labels and probabilities."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.base import Estimator
from steadfit.estimators.decisions import decide
from steadfit.estimators.inputs import sample_weights, seed_from
from steadfit.estimators.on_dask import lazy_on_dask, predicted_beside
from steadfit.estimators.targets import agreement, class_codes, spelled_aloud
from steadfit.objective.softmax import class_probabilities


class ScoredClassifier(ClassifierMixin, Estimator):
    """A subclass gives `_scores`, shaped (rows, outputs), with one output for two classes."""

    classes_: Array

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """The score of each class or, for two classes, of the second alone."""
        return self._decisions(self._scores(X))

    @lazy_on_dask
    def predict(self, X: Any, *, threshold: Any = None, costs: Any = None) -> Array:
        """See `RobustClassifier.predict` for `threshold` and `costs`."""
        scores = self._scores(X)
        if threshold is None and costs is None:
            return self._labels(scores)
        return self.classes_[decide(self._probabilities(scores), self.classes_, threshold, costs)]

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Array:
        return self._probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of labels that the predictions agree with. Blank labels are left out."""
        rows = predicted_beside(self, X, y, sample_weight)
        return agreement(self.classes_, *rows)

    def _scores(self, X: Any) -> Array:
        raise NotImplementedError

    def _decisions(self, scores: Array) -> Array:
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _labels(self, scores: Array) -> Array:
        return self.classes_[
            (scores[:, 0] > 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)
        ]

    def _probabilities(self, scores: Array) -> Array:
        return class_probabilities(scores)


def weighted_rows(X: Any, y: Any, sample_weight: Any) -> tuple[Array, Any, Array, Array | None]:
    """The classes; then X, label codes and weights, without the rows of weight 0.

    Weights count rows. Ones that average below 1 can only be shares, and are scaled up to average 1.
    """
    classes, codes = class_codes(spelled_aloud(y, X.shape[0], X), X.shape[0])
    weights = sample_weights(sample_weight, X.shape[0])
    if weights is None:
        return classes, X, codes, None
    if not weights.all():
        kept = np.flatnonzero(weights)
        present, codes = np.unique(codes[kept], return_inverse=True)
        classes, X, weights = classes[present], X[kept], weights[kept]
        if len(classes) == 1:
            raise InputError("Only one class has a sample_weight above zero. Learning needs at least two.")
    return classes, X, codes, weights / min(weights.mean(), 1)


def generator(random_state: Any) -> np.random.Generator:
    """A generator from anything that scikit-learn or NumPy takes as a seed."""
    if isinstance(random_state, Integral | np.random.Generator):
        return np.random.default_rng(random_state)  # type: ignore[arg-type]
    return np.random.default_rng(seed_from(random_state))
