"""The regressor that learns the true values from given ones of which some are wrong."""

import warnings
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.annotations import labels_of, new_labels
from steadfit.estimators.inputs import sample_weights
from steadfit.estimators.noisy.base import NoisyModel, Read
from steadfit.estimators.on_dask import computed
from steadfit.estimators.targets import UNKNOWN, numbers_in, one_per_row, require_one_each
from steadfit.estimators.verified import Verified, entries_of
from steadfit.noise import Annotations
from steadfit.noise.labels import Labels
from steadfit.noise.numbers.raters import usual_disagreement
from steadfit.noise.numbers.task import Regression, Verdicts
from steadfit.noise.task import BLANK
from steadfit.stacking.number_model import NumberModel
from steadfit.tables import Features
from steadfit.tables.answers import is_unsure


class NoisyNumbers(NoisyModel):
    """See `RobustRegressor`."""

    stacked_: NumberModel

    def __init__(
        self,
        tolerance: float | None = None,
        random_state: Any = None,
        independent_rows: bool = False,
        embed: Any = False,
    ) -> None:
        self.tolerance = tolerance
        self.random_state = random_state
        self.independent_rows = independent_rows
        self.embed = embed

    def predict(self, X: Any) -> Array:
        """The mean of the true value."""
        features = self._features(X)
        return self.stacked_.predict(features)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """The ends of intervals that hold that share of the true values, shaped (rows, 2)."""
        if not 0 < coverage <= 0.99:
            raise InputError(f"coverage is {coverage!r}. Give a share up to 0.99, such as 0.9.")
        features = self._features(X)
        found = Verdicts.of(self.stacked_.prediction(features, coverage))
        return np.column_stack([found.low, found.high])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² against the values as given. Blank ones are left out."""
        from sklearn.metrics import r2_score

        X, y, sample_weight = computed(X, y, sample_weight)
        labels = self._labels(y, len(predicted := self.predict(X)))
        if not (known := labels.counted).any():
            raise InputError("No row has a label, so there is nothing to score.")
        weights = sample_weights(sample_weight, len(known))
        given = labels.task.values(labels.given[known])
        return float(
            r2_score(given, predicted[known], sample_weight=None if weights is None else weights[known])
        )

    @property
    def expected_(self) -> Array:
        return self.findings_.every_row.verdicts.expected

    @property
    def expected_interval_(self) -> Array:
        found = self.findings_.every_row.verdicts
        return np.column_stack([found.low, found.high])

    @property
    def slips_(self) -> Array:
        return self.findings_.every_row.slips

    def _read(self, y: Any, features: Features, sample_weight: Any, verified: Any, audited: Any) -> Read:
        if self.tolerance is not None and not (
            isinstance(self.tolerance, Real) and 0 <= self.tolerance < np.inf
        ):
            raise InputError(
                f"tolerance is {self.tolerance!r}. Give a distance, 0 or more, in the units of y."
            )
        y, values = _scores(y, count := len(features))
        entries, listed = entries_of(verified, audited, count)
        unsure = np.array([*map(is_unsure, entries.label)], bool)
        answers = numbers_in(np.where(unsure, np.array(None), entries.label), "verified")
        listed = None if listed is None else numbers_in(listed, "verified")
        classes = np.unique(np.concatenate([values, answers, [] if listed is None else listed]))
        classes = classes[~np.isnan(classes)]
        was = np.full(len(entries), UNKNOWN) if listed is None else _codes(classes, listed)
        checked = Verified.of(
            classes, replace(entries, label=_codes(classes, answers)), was, unsure | ~np.isnan(answers)
        )
        task = Regression(classes, self.tolerance or 0.0, np.empty(0, int))
        if np.isnan(values).all():
            raise InputError("Input y contains NaN or a blank in every row, so there is nothing to learn.")
        labels = labels_of(task, y, _codes(classes, values), checked, sample_weight, count)
        if not (counted := labels.counted).any():
            raise InputError("No row has both a value and a weight above zero.")
        if self.tolerance is None and len(labels.sources) > 1:
            task = replace(task, tolerance=usual_disagreement(labels))
        labels = labels.under(task.stratified(labels.given[counted], labels.weights[counted]))
        if len(classes) == 2 and counted.sum() > 100:
            warnings.warn(
                "The values are only two, like classes. For those, use RobustClassifier, or --task "
                "classification.",
                stacklevel=5,
            )
        return Read(labels, checked.closed(count))

    def _labels(self, y: Any, n_rows: int) -> Labels:
        y, values = _scores(y, n_rows)
        trained = self.findings_.task
        assert isinstance(trained, Regression)
        classes = np.unique(np.append(values[~np.isnan(values)], trained.classes[[0, -1]]))
        return new_labels(
            Regression(classes, trained.tolerance, np.empty(0)),
            y,
            _codes(classes, values),
            n_rows,
            self._sources,
        )


def _scores(y: Any, n_rows: int) -> tuple[Any, Array]:
    """y, as `Annotations` if it has several raters, and its numbers."""
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1:
        require_one_each(n_rows, y)
        y = Annotations.from_columns(y, abstain=None)
    return y, numbers_in(y.label if isinstance(y, Annotations) else one_per_row(y, n_rows), "y")


def _codes(classes: Array, values: Array) -> Array:
    return np.where(np.isnan(values), BLANK, np.searchsorted(classes, values))
