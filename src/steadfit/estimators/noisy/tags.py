"""The classifier that learns each row's true tags from given ones of which some are missing or wrong."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse as sp

from steadfit import settings
from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.annotations import labels_of, new_labels
from steadfit.estimators.inputs import sample_weights
from steadfit.estimators.noisy.base import NoisyModel, Read
from steadfit.estimators.on_dask import computed
from steadfit.estimators.targets import UNKNOWN, blanks, require_one_each
from steadfit.estimators.verified import Verified, entries_of
from steadfit.noise import Annotations
from steadfit.noise.labels import Labels
from steadfit.noise.tags.task import Tagging, mismatch
from steadfit.noise.task import BLANK
from steadfit.stacking.tag_model import TagModel
from steadfit.tables import Features
from steadfit.tables.labels import label_key
from steadfit.tables.tags import NO, YES, Tags, tag_sets, tags_answered
from steadfit.wording import listed

_LISTS, _SINGLE = "lists", "one tag a row"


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
        return chances / chances.sum(axis=1, keepdims=True) if self.form_ == _SINGLE else chances

    def predict(self, X: Any, *, threshold: float = 0.5) -> Array:
        """The tags whose chance is above the `threshold`."""
        if not 0 <= threshold <= 1:
            raise InputError("A threshold is a probability, between 0 and 1.")
        chances = self.predict_proba(X)
        return (
            self.classes_[chances.argmax(axis=1)]
            if self.form_ == _SINGLE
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
        if self.form_ == _SINGLE:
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
        return marks.astype(self.form_) if self.form_ not in (_LISTS, _SINGLE) else self._task.sets(marks)

    def _read(self, y: Any, features: Features, sample_weight: Any, verified: Any, audited: Any) -> Read:
        read = _tags_in(y, count := len(features))
        if not (used := {tag for own in set(read.sets) if own for tag in own}):
            raise InputError("No row has a tag, so there is nothing to learn.")
        tags = read.columns or sorted(used)
        entries, listed_as = entries_of(verified, audited, count)
        answers = [_answer(own, tags, bool(read.columns)) for own in entries.label]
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
        filled = ~np.array([_is_blank(own) for own in entries.label], bool)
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
        sets, known = _tags_in(y, n_rows, tags := self.classes_.tolist()).sets, set(tags)
        if strangers := sorted({tag for own in set(sets) if own for tag in own} - known, key=str):
            warnings.warn(f"The model has no tag {listed(strangers)}, so those are left out.", stacklevel=3)
            sets = [own and tuple(tag for tag in own if tag in known) for own in sets]
        task, (codes,) = Tagging.coded(tags, [], sets)
        return new_labels(task, y, codes, n_rows, ())


class _Given(NamedTuple):
    """A matrix has `columns`, and its `form` is its type."""

    sets: list[Tags | None]
    merged: Sequence[list[str]] = ()
    columns: list[Any] | None = None
    form: str = _LISTS


def _tags_in(y: Any, n_rows: int, known: Sequence[Any] = ()) -> _Given:
    if isinstance(y, Annotations):
        return _Given(*tag_sets(y.label.tolist(), known))
    if sp.issparse(y) or _is_matrix(y):
        return _from_matrix(y if hasattr(y, "shape") else np.asarray(y), n_rows, known)
    is_listed = isinstance(y, list | tuple) or (hasattr(y, "to_list") and len(y.shape) == 1)
    cells = y.to_list() if is_listed and hasattr(y, "to_list") else y if is_listed else _cells(y)
    require_one_each(n_rows, cells)
    if numbers := [own for own in cells if isinstance(own, float) and (own % 1 > 0 or abs(own) == np.inf)]:
        raise InputError(
            f"Unknown label type: y is continuous, as {numbers[0]} shows, and not tags. To predict a "
            "number, use RobustRegressor, or --task regression."
        )
    sets, merged = tag_sets(cells, known)
    is_single = all(
        own and len(own) == 1 and np.isscalar(cell) for own, cell in zip(sets, cells, strict=True)
    )
    return _Given(sets, merged, None, _SINGLE if is_single else _LISTS)


def _cells(y: Any) -> list[Any]:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    cells = np.asarray(y)
    return (cells[:, 0] if cells.shape[1:] == (1,) else cells).tolist()


def _is_matrix(y: Any) -> bool:
    """Lists of equal length, and a single column, are one only if they hold nothing but 0 and 1."""
    if y is None or (hasattr(y, "shape") and len(y.shape) != 2):
        return False
    cells = np.asarray(y, None if hasattr(y, "__array__") else object)
    if cells.ndim != 2 or not cells.size:
        return False
    if cells.dtype.kind in "OUT" and (words := {own for own in cells.flat if isinstance(own, str)}):
        return hasattr(y, "shape") and set(map(label_key, words)) <= {*YES, *NO, ""}
    return (hasattr(y, "shape") and cells.shape[1] > 1) or all(
        np.isscalar(own) and own in (0, 1) for own in cells.flat
    )


def _from_matrix(y: Any, n_rows: int, known: Sequence[Any]) -> _Given:
    """A row of blanks is not tagged, if others say no."""
    require_one_each(n_rows, range(y.shape[0]))
    columns, untagged = list(getattr(y, "columns", known or range(y.shape[1]))), np.zeros(n_rows, bool)
    if known and hasattr(y, "columns"):
        by_key = {label_key(str(tag)): tag for tag in known}
        columns = [by_key.get(label_key(str(name)), name) for name in columns]
    if len(columns) != y.shape[1]:
        raise InputError(f"y has {y.shape[1]:,} columns, but the model has {len(columns):,} tags.")
    dtype = (y := y if sp.issparse(y) else np.asarray(y)).dtype
    if not sp.issparse(y):
        if dtype.kind in "OUT":
            marks_of = dict.fromkeys(YES, 1) | dict.fromkeys(NO, 0) | {"": None}
            cells = (marks_of.get(label_key(own), own) if isinstance(own, str) else own for own in y.flat)
            y = np.fromiter(cells, object).reshape(y.shape)
        blank = blanks(y.ravel()).reshape(y.shape)
        untagged = blank.min(axis=1) & (y[~blank] == 0).any()
        y = np.where(blank, 0, y)
    if not (is_mark := np.isin(values := y.data if sp.issparse(y) else y, [0, 1])).all():
        raise InputError(
            "Unknown label type: a matrix of tags holds only 0 and 1, but y holds "
            f"{values[~is_mark].tolist()[0]!r}."
        )
    marks = sp.csr_array(y.astype(bool))
    marks.eliminate_zeros()
    marks.sort_indices()
    rows = np.split(np.fromiter(columns, object)[marks.indices], marks.indptr[1:-1])
    sets = [None if skip else tuple(own) for own, skip in zip(rows, untagged, strict=True)]
    return _Given(sets, (), columns, str(dtype) if dtype.kind in "biuf" else "int64")


def _is_blank(answer: Any) -> bool:
    return (
        not answer.strip()
        if isinstance(answer, str)
        else np.ndim(answer) == 0
        and not isinstance(answer, set | frozenset)
        and bool(blanks(np.array([answer], object))[0])
    )


def _answer(answer: Any, tags: list[Any], are_columns: bool) -> Tags | None:
    """None for a blank and for doubt. Where y is a matrix, an answer may be a row of one."""
    if _is_blank(answer):
        return None
    if isinstance(answer, str):
        try:
            return tags_answered(answer, tags)
        except InputError as error:
            raise InputError(f"In verified, {error}.") from None
    is_row = np.shape(answer) == (len(tags),) and set(np.asarray(answer).tolist()) <= {0, 1}
    if is_row and (are_columns or isinstance(tags[0], str) or len(tags) > 2):
        return tuple(tag for tag, mark in zip(tags, answer, strict=True) if mark)
    return tag_sets([answer.to_list() if hasattr(answer, "to_list") else answer], tags)[0][0]
