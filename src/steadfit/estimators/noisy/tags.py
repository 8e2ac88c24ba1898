"""The classifier that learns each row's true tags from given ones of which some are missing or wrong."""

import warnings
from collections import Counter
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.annotations import labels_of, new_labels
from steadfit.estimators.inputs import sample_weights
from steadfit.estimators.noisy.base import NoisyModel, Read
from steadfit.estimators.on_dask import computed
from steadfit.estimators.tag_inputs import LISTS, SINGLE, answer_in, is_blank, tags_in
from steadfit.estimators.targets import UNKNOWN
from steadfit.estimators.verified import Verified, entries_of
from steadfit.noise import Annotations
from steadfit.noise.labels import Labels
from steadfit.noise.tags.task import Tagging, mismatch
from steadfit.noise.task import BLANK
from steadfit.stacking.tag_model import TagModel
from steadfit.tables import Features
from steadfit.tables.tags import tag_sets
from steadfit.wording import listed


class NoisyTags(NoisyModel):
    """See `RobustMultilabelClassifier`."""

    stacked_: TagModel

    def __init__(self, random_state: Any = None, independent_rows: bool = False, embed: Any = False) -> None:
        self.random_state = random_state
        self.independent_rows = independent_rows
        self.embed = embed

    def predict_proba(self, X: Any) -> Array:
        """The chance that each tag truly applies, shaped (rows, tags)."""
        features = self._features(X)
        chances = self.stacked_.prediction(features).astype(float).clip(1e-12, 1 - 1e-12)
        return chances / chances.sum(axis=1, keepdims=True) if self.form_ == SINGLE else chances

    def predict(self, X: Any, *, threshold: float = 0.5) -> Array:
        """The tags whose chance is above the `threshold`."""
        if not 0 <= threshold <= 1:
            raise InputError("A threshold is a probability, between 0 and 1.")
        chances = self.predict_proba(X)
        return (
            self.classes_[chances.argmax(axis=1)]
            if self.form_ == SINGLE
            else self._as_given(chances > threshold)
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Micro-averaged F1 against the tags as given. Rows that are not tagged are left out."""
        X, y, sample_weight = computed(X, y, sample_weight)
        labels = self._labels(y, len(prediction := self.predict_proba(X)))
        weights = sample_weights(sample_weight, len(prediction))
        misses, sizes = np.array(mismatch(prediction, labels.task.certain(labels.given))) @ (
            labels.counted * (1.0 if weights is None else weights)
        )
        return float(1 - misses / sizes) if sizes else 1.0

    @property
    def labels_(self) -> Array:
        if self.form_ == SINGLE:
            return self.classes_[self.label_proba_.argmax(axis=1)]
        return self._as_given(self.findings_.every_row.marks(self.findings_.task))

    @property
    def label_proba_(self) -> Array:
        rows = self.findings_.every_row
        return np.abs(self._task.certain(rows.given) - rows.differences(self._task))

    @property
    def tag_error_proba_(self) -> Array:
        rows = self.findings_.every_row
        return rows.differences(self._task) * (rows.given != BLANK)[:, None]

    @property
    def tags_(self) -> Any:
        import polars as pl

        return pl.DataFrame([vars(own) for own in self.findings_.overview.tags], infer_schema_length=None)  # type: ignore[attr-defined]

    @property
    def _task(self) -> Tagging:
        assert isinstance(self.findings_.task, Tagging)
        return self.findings_.task

    def _as_given(self, marks: Array) -> Array:
        return marks.astype(self.form_) if self.form_ not in (LISTS, SINGLE) else self._task.sets(marks)

    def _read(self, y: Any, features: Features, sample_weight: Any, verified: Any, audited: Any) -> Read:
        read = tags_in(y, count := len(features))
        if not (used := {tag for own in set(read.sets) if own for tag in own}):
            raise InputError("No row has a tag, so there is nothing to learn.")
        tags = read.columns or sorted(used)
        entries, listed_as = entries_of(verified, audited, count)
        answers = [answer_in(own, tags, bool(read.columns)) for own in entries.label]
        was = [] if listed_as is None else tag_sets(listed_as.tolist(), tags)[0]
        if new := sorted({tag for own in (*answers, *was) if own for tag in own} - set(tags), key=str):
            warnings.warn(f"The answers add to the tags: {listed(new)}.", stacklevel=5)
            tags = (
                [*tags, *new]
                if read.columns
                else sorted([*tags, *new], key=lambda tag: (isinstance(tag, str), tag))
            )
        weights, totals = sample_weights(sample_weight, count), Counter[Any]()
        for own, weight in zip(
            read.sets, repeat(1) if weights is None or isinstance(y, Annotations) else weights, strict=False
        ):
            totals.update(dict.fromkeys(own or (), weight))
        commonest = sorted(range(len(tags)), key=lambda place: -totals[tags[place]])[: settings.FOLDS - 1]
        task, (codes, answered, earlier) = Tagging.coded(tags, commonest, read.sets, answers, was)
        earlier = np.full(len(entries), UNKNOWN) if listed_as is None else earlier
        filled = ~np.array([is_blank(own) for own in entries.label], bool)
        checked = Verified.of(task.classes, replace(entries, label=answered), earlier, filled)
        if not read.columns and {len(own) for own in read.sets if own} == {1} and len(tags) > 1:
            warnings.warn(
                "No row has two tags. For one class a row, use RobustClassifier, or --task classification.",
                stacklevel=5,
            )
        self.classes_, self.form_ = task.tags, read.form
        notes = [f"The tags {listed(same)} count as one." for same in read.merged[:10]]
        return Read(labels_of(task, y, codes, checked, sample_weight, count), checked.closed(count), notes)

    def _labels(self, y: Any, n_rows: int) -> Labels:
        sets, known = tags_in(y, n_rows, tags := self.classes_.tolist()).sets, set(tags)
        if strangers := sorted({tag for own in set(sets) if own for tag in own} - known, key=str):
            warnings.warn(f"The model has no tag {listed(strangers)}, so those are left out.", stacklevel=3)
            sets = [own and tuple(tag for tag in own if tag in known) for own in sets]
        task, (codes,) = Tagging.coded(tags, [], sets)
        return new_labels(task, y, codes, n_rows, ())
