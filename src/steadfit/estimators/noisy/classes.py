"""The classifier that learns the true labels from given ones of which some are wrong."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.annotations import in_long_form, labels_among, read_labels
from steadfit.estimators.decisions import decide
from steadfit.estimators.noisy.base import NoisyModel, Read
from steadfit.estimators.on_dask import computed
from steadfit.estimators.targets import agreement, spelled
from steadfit.estimators.verified import row_positions
from steadfit.noise import Annotations, Evaluation
from steadfit.noise.labels import Labels
from steadfit.noise.likelihood import Likelihood
from steadfit.pipeline.evaluation import evaluate
from steadfit.stacking.ensemble import StackedModel
from steadfit.tables import Design, Features


class NoisyClasses(NoisyModel):
    """See `RobustClassifier`."""

    stacked_: StackedModel

    def __init__(
        self,
        members: Any = None,
        noise_matrix: Any = None,
        clean_classes: Any = None,
        random_state: Any = None,
        independent_rows: bool = False,
        embed: Any = False,
    ) -> None:
        self.members = members
        self.noise_matrix = noise_matrix
        self.clean_classes = clean_classes
        self.random_state = random_state
        self.independent_rows = independent_rows
        self.embed = embed

    def predict_proba(self, X: Any) -> Array:
        """The probabilities of the true label."""
        features = self._features(X)
        return self.stacked_.ensemble.probabilities(features)

    def predict(self, X: Any, *, threshold: Any = None, costs: Any = None) -> Array:
        """The likeliest class or, for one that is rare or dear to miss, the one that these call for.

        `threshold={"fraud": 0.1}` names that class from that probability on; with classes 0 and 1, a number
        will do. `costs={"fraud": 20}` makes it 20 times as dear to miss. Or give a matrix [true, predicted].
        """
        probabilities = self.predict_proba(X)
        return self.classes_[decide(probabilities, self.classes_, threshold, costs)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of labels that the predictions agree with. Blank labels are left out."""
        X, y, sample_weight = computed(X, y, sample_weight)
        predicted = self.predict(X)
        if isinstance(y := in_long_form(y, len(predicted)), Annotations):
            given = labels_among(self.classes_, y, len(predicted)).given
            y = np.where(given < 0, np.array(None), self.classes_[given])
        return agreement(self.classes_, predicted, y, sample_weight)

    @property
    def label_proba_(self) -> Array:
        return self.findings_.label_proba_

    @property
    def noise_matrix_(self) -> Array:
        return self.findings_.noise_matrix_

    def _read(self, y: Any, features: Features, sample_weight: Any, verified: Any, audited: Any) -> Read:
        if not isinstance(self.members, list | tuple | None):
            raise InputError("members must be a list of scikit-learn classifiers.")
        if isinstance(y := in_long_form(y, count := len(features)), Annotations):
            rows = row_positions(y.row, count, "Annotations")
            found = spelled(y.label, len(y), lambda: Design.fit(features).matrix(features[rows]))
            y = replace(y, label=found.y)
        else:
            y = (found := spelled(y, count, lambda: Design.fit(features).matrix(features))).y
        labels, closed = read_labels(
            y, count, sample_weight, verified, audited, self.noise_matrix, self.clean_classes
        )
        if found.tags_note:
            warnings.warn(found.tags_note, stacklevel=5)
        self.classes_ = labels.task.classes
        return Read(labels, closed, found.notes)

    def _labels(self, y: Any, n_rows: int) -> Labels:
        return labels_among(self.classes_, y, n_rows, self._sources)

    def _judge_batch(self, features: Features, labels: Labels) -> Likelihood:
        return self.stacked_.judge(features, labels)

    def _evaluation(self, judged: Likelihood, labels: Labels, clean: bool) -> Evaluation:
        return evaluate(judged.prior, labels, clean, (judged, self.summary()))
