"""The classifier that learns the true labels from given ones of which some are wrong."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_random_state

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.annotations import in_long_form, labels_among, read_groups, read_labels
from steadfit.estimators.base import Estimator, all_or_nothing
from steadfit.estimators.decisions import decide
from steadfit.estimators.on_dask import computed
from steadfit.estimators.scored import agreement
from steadfit.estimators.targets import spelled
from steadfit.estimators.verified import by_position, row_positions
from steadfit.noise import Annotations, Evaluation, Findings, Summary
from steadfit.noise.labels import Labels
from steadfit.pipeline.evaluation import evaluate
from steadfit.pipeline.rows import Rows
from steadfit.pipeline.run import InMemory, Partitions, run
from steadfit.stacking.ensemble import StackedModel
from steadfit.tables import Design, Features
from steadfit.tables.labels import Spelled

if TYPE_CHECKING:
    import polars as pl


class RobustClassifier(ClassifierMixin, Estimator):
    """Linear, kernel and boosted models, stacked under a learned noise matrix. It needs no tuning or scaling.

    Parameters
    ----------
    members : scikit-learn classifiers to stack with the built-in ones.
    noise_matrix : P(given | true) as [true, given], with classes in sorted order, if it is known.
    clean_classes : labels that are always right, such as the positives among unlabelled rows.
    random_state : makes the fit repeatable.
    independent_rows : take each row for a draw of its own, and look for no repeats and no order in time.
    embed : also read text columns, and columns of image paths, with a pretrained encoder. True chooses one
        and downloads it; or name a model on the Hugging Face hub, or a folder.

    Attributes
    ----------
    labels_, label_proba_ : for each training row, the best label given everything, and each class's chance.
    error_proba_ : for each training row, the chance that its label is wrong.
    noise_rate_, noise_interval_ : the share of wrong labels, and its 90% interval. Without an audit they
        assume that there are errors, and that all are random slips.
    answers_ : the verified rows, with how each was picked.
    sources_ : with several sources, how good each is, what it confuses, and which other it repeats.
    conflicts_ : the rows that repeat each other and have different labels, set by set.
    noise_matrix_ : [true, given]; its rows sum to 1.
    """

    columns_: Array | None
    stacked_: StackedModel
    findings_: Findings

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

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        verified: Any = None,
        audited: Any = None,
    ) -> Self:
        """Learn from an array, a sparse matrix or a raw data frame, and a label a row or `Annotations`.

        A frame or a matrix `y` has a column for each source, as for `Annotations.from_columns`.
        Rows with the same value in `groups` do not vouch for each other. `verified` is a list from `review`
        with a column `answer`, or maps row positions to labels that a person has confirmed or corrected.
        An answer may be "unsure", or a new class. `audited` lists those drawn at random: by default the audit
        rows of `review`, or else all, if they look like a random sample. Cross-validation renumbers the rows,
        so there give both an entry for each row: None or False for most.
        """
        return self._fit(X, y, sample_weight, groups, verified, audited)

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

    def error_proba(self, X: Any, y: Any) -> Array:
        """For rows that the model was not fitted on, the chance that their label is wrong; 0 if blank."""
        X, y = computed(X, y)
        labels = self._labels(y, len(features := self._features(X)))
        return labels.error_chance(self.stacked_.judge(features, labels).posterior)

    def evaluate(self, X: Any, y: Any, *, clean: bool = False) -> Evaluation:
        """The agreement with the labels of new rows, class by class, and how many of those labels look wrong.

        Pass `clean=True` if they are known to be right.
        """
        X, y = computed(X, y)
        labels = self._labels(y, len(features := self._features(X)))
        if not (labels := labels.without(features.unread)).counted.any():
            raise InputError("No row has a label, so there is nothing to evaluate.")
        judged = self.stacked_.judge(features, labels)
        return evaluate(judged.prior, labels, clean, (judged, self.summary()))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of labels that the predictions agree with. Blank labels are left out."""
        X, y, sample_weight = computed(X, y, sample_weight)
        predicted = self.predict(X)
        if isinstance(y := in_long_form(y, len(predicted)), Annotations):
            given = labels_among(self.classes_, y, len(predicted)).given
            y = np.where(given < 0, np.array(None), self.classes_[given])
        return agreement(self.classes_, predicted, y, sample_weight)

    def review(self, top: int = 300, audit: int = 100, order: str | None = None) -> pl.DataFrame:
        """The `top` rows whose answers are worth the most, then `audit` random ones, by position in `row`.

        With `order="errors"`, the `top` are the likeliest errors, and with "doubtful" the answers that
        look like slips.
        """
        self._require_fitted()
        return self.findings_.review(top, audit, order)

    def summary(self) -> Summary:
        """What was found about the labels and the model. Print it for plain words."""
        self._require_fitted()
        return self.findings_.summary()

    @property
    def labels_(self) -> Array:
        return self.findings_.labels_

    @property
    def label_proba_(self) -> Array:
        return self.findings_.label_proba_

    @property
    def error_proba_(self) -> Array:
        return self.findings_.error_proba_

    @property
    def answers_(self) -> pl.DataFrame:
        return self.findings_.answers_

    @property
    def sources_(self) -> pl.DataFrame:
        return self.findings_.sources_

    @property
    def conflicts_(self) -> pl.DataFrame:
        return self.findings_.conflicts_

    @property
    def noise_rate_(self) -> float:
        return self.findings_.noise_rate_

    @property
    def noise_interval_(self) -> tuple[float, float]:
        return self.findings_.noise_interval_

    @property
    def noise_matrix_(self) -> Array:
        return self.findings_.noise_matrix_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _labels(self, y: Any, n_rows: int) -> Labels:
        return labels_among(self.classes_, y, n_rows, [own.source for own in self.summary().sources])

    def _features(self, X: Any) -> Features:
        return super()._features(X).with_sparse_columns(self.columns_)

    def _fit(self, X: Any, y: Any, *known: Any, partitions: Callable[[Rows], Partitions] = InMemory) -> Self:
        """`known` is the rest of `fit`'s arguments."""
        if not isinstance(self.members, list | tuple | None):
            raise InputError("members must be a list of scikit-learn classifiers.")
        X, y, sample_weight, groups, verified, audited = computed(X, y, *known)
        is_long = (
            isinstance(y.y if isinstance(y, Spelled) else y, Annotations) or len(getattr(y, "shape", ())) > 1
        )
        features = self._fit_features(X, None if is_long else y, find_ids=True)
        if self.embed and not features.encoder:
            raise InputError("embed needs a data frame, with a column of text or of image paths.")
        self.columns_ = features.sparse_columns_in_use()
        count = len(features := features.with_sparse_columns(self.columns_))
        if isinstance(y := in_long_form(y, count), Annotations):
            rows = row_positions(y.row, count, "Annotations")
            found = spelled(y.label, len(y), lambda: Design.fit(features).matrix(features[rows]))
            y = replace(y, label=found.y)
        else:
            y = (found := spelled(y, count, lambda: Design.fit(features).matrix(features))).y
        labels, closed = read_labels(
            y, count, sample_weight, by_position(verified, X), audited, self.noise_matrix, self.clean_classes
        )
        labels = labels.without(features.unread)
        if features.width and labels.counted.sum() < 2:
            raise InputError("Only one row has a label. Learning needs at least two.")
        table = partitions(Rows(features, labels, np.arange(count), read_groups(groups, count), closed))
        seed = int(check_random_state(self.random_state).randint(2**31))
        names = getattr(self, "feature_names_in_", None)
        if self.columns_ is not None:
            names = np.char.add("column ", self.columns_.astype(str)).astype(object)
        self.stacked_, findings = run(table, self.members or (), seed, names, self.independent_rows)
        left_out, notes = (self.encoder_.left_out, self.encoder_.notes) if self.encoder_ else ({}, [])
        summary = replace(findings.overview, left_out=left_out, reading=(*notes, *found.notes))
        self.findings_, self.classes_ = replace(findings, overview=summary), findings.classes_
        if found.tags_note:
            warnings.warn(found.tags_note, stacklevel=3)
        return self
