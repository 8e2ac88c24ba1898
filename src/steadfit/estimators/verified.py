"""The arguments `verified` and `audited`, in each of their forms."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from traceback import walk_stack
from typing import Any, Self

import narwhals as nw
import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.targets import UNKNOWN, blanks, places_among
from steadfit.noise.annotations import Annotations, Picked
from steadfit.noise.task import BLANK
from steadfit.tables.answers import OtherAnswers
from steadfit.tables.labels import label_key
from steadfit.wording import listed

_REVIEWER = -1


@dataclass(frozen=True)
class Verified:
    """All `answers` in their order, as codes among `classes`, which may have new ones. "Unsure" is `BLANK`.

    `given` has the label that each answer's row had when it was listed, if that is known.
    """

    classes: Array
    answers: Annotations
    given: Array

    @classmethod
    def read(cls, classes: Array, verified: Any, audited: Any, n_rows: int) -> Self:
        entries, given = entries_of(verified, audited, n_rows)
        entries = replace(entries, label=_unquoted(entries.label, classes))
        filled = (codes := places_among(classes, entries.label)) != BLANK
        others = OtherAnswers.of(entries.label[codes == UNKNOWN].tolist(), classes.tolist())
        if others.problems:
            raise InputError("In verified, " + ". ".join(others.problems.values()) + ".")
        if new := sorted(set(others.new.values()) - set(classes.tolist())):
            warnings.warn(f"The answers add to the classes: {listed(new)}.", stacklevel=2)
            classes = np.array(sorted([*classes.tolist(), *new]), object if classes.dtype == object else None)
        said = [None if own in others.unsure else others.new.get(own, own) for own in entries.label.tolist()]
        entries = replace(entries, label=places_among(classes, np.fromiter(said, object)))
        was = np.full(len(entries), UNKNOWN) if given is None else places_among(classes, given)
        return cls.of(classes, entries, was, filled)

    @classmethod
    def of(cls, classes: Array, entries: Annotations, given: Array, filled: Array) -> Self:
        # Rows that were added to a list by hand have a blank for all that they do not say.
        given = np.where((given == BLANK) & (entries.drawn_from == 0), UNKNOWN, given)
        return cls(classes, entries[filled], given[filled])

    @property
    def standing(self) -> Annotations:
        """Each row's last answer. How the row was picked goes by its first."""
        first = np.unique(self.answers.row, return_index=True)[1]
        last = np.unique(self.answers.row[::-1], return_index=True)[1]
        entries = replace(self.answers[first], label=self.answers.label[::-1][last])
        return entries[entries.label != BLANK]

    def closed(self, n_rows: int) -> Array:
        """Marks the rows not to ask about again: the reviewer was unsure, or has looked twice."""
        return np.bincount(self.answers.row, 1 + (self.answers.label == BLANK), n_rows) > 1

    def restore(self, labels: Array) -> Array:
        """The rows' label codes as they were checked, though answers have been written into them since."""
        rows, now = self.answers.row, labels[self.answers.row]
        known = self.given != UNKNOWN
        fits = np.isin(rows, rows[(now == self.given) | (now == self.answers.label)])
        if (strange := known & ~fits).any():
            raise InputError(
                f"In y, rows {listed(np.unique(rows[strange]).tolist())} have neither the label that "
                "verified lists as given nor its answer. Pass the rows in their order at the review."
            )
        restored = labels.copy()
        restored[rows[known][::-1]] = self.given[known][::-1]
        return restored


def by_position(verified: Any, X: Any) -> Any:
    """`verified`, once it is sure to name the rows that the user meant."""
    if nw.dependencies.is_pandas_series(verified):
        index = X.index if nw.dependencies.is_pandas_dataframe(X) else None
        if index is not None and verified.index.equals(index):
            return verified.to_numpy(object)
        if index is not None and index.is_unique and verified.index.isin(index).all():
            rows, answers = index.get_indexer(verified.index), verified.tolist()
            if not (rows == verified.index).all() and verified.index.isin(range(len(index))).all():
                raise InputError(
                    "The index of verified may mean rows' positions or their labels in the index of X, which "
                    "differ. For positions pass verified.to_dict(), and for labels verified.reindex(X.index)."
                )
            return dict(zip(rows.tolist(), answers, strict=True))
        if index is not None and verified.index.isin(index).any() and not verified.index.isin(index).all():
            raise InputError(
                "Part of the index of verified is not in that of X. For positions pass verified.to_dict(), "
                "and for labels verified.reindex(X.index)."
            )
        if len(verified) == np.shape(X)[0] and verified.index.tolist() != list(range(len(verified))):
            raise InputError(
                "The index of verified is not that of X. If they are in one order, pass its values."
            )
        verified = verified.to_dict() if len(verified) != np.shape(X)[0] else verified
    is_listed = isinstance(verified, Mapping) or hasattr(verified, "columns")
    # scikit-learn passes these on whole with each fold's rows, and nothing in the arguments shows that.
    if (
        is_listed
        and len(verified)
        and any(
            frame.f_globals.get("__name__", "").startswith("sklearn.model_selection")
            for frame, _ in walk_stack(None)
        )
    ):
        raise InputError(
            "Cross-validation renumbers the rows, so verified would name the wrong ones. Give it an entry "
            "for each row, with None where nobody has checked."
        )
    return verified


def row_positions(rows: Any, n_rows: int, argument: str) -> Array:
    whole = isinstance(rows, np.ndarray) and rows.dtype.kind in "iu"
    for row in rows[(rows < 0) | (rows >= n_rows)].tolist() if whole else (rows := list(rows)):
        if isinstance(row, bool) or not isinstance(row, int | np.integer) or not 0 <= row < n_rows:
            raise InputError(f"{argument} names row {row!r}. Give row positions, from 0 to {n_rows - 1}.")
    return np.array(rows, np.intp)


def entries_of(verified: Any, audited: Any, n_rows: int) -> tuple[Annotations, Array | None]:
    """The answers as they were typed, and the given labels that stood beside them."""
    entries, given = _entries({} if verified is None else verified, n_rows)
    if audited is not None:
        is_mask = np.shape(audited) == (n_rows,) and np.asarray(audited).dtype == bool
        drawn = np.flatnonzero(audited) if is_mask else row_positions(audited, n_rows, "audited")
        entries = replace(entries, picked_by=_picks(np.isin(entries.row, drawn)))
    return entries, given


def _entries(verified: Any, n_rows: int) -> tuple[Annotations, Array | None]:
    if {"row", "answer"} <= set(getattr(verified, "columns", ())):
        names = {"row", "answer", "audit", "drawn_from", "given"} & set(verified.columns)
        columns = {name: np.fromiter(verified[name].to_list(), object) for name in names}
        rows, none = row_positions(columns["row"], n_rows, "verified"), np.full(len(verified), None)
        picks, sizes = (
            _picks(columns.get("audit", none)),
            np.nan_to_num(_floats(columns.get("drawn_from", none))),
        )
        entries = Annotations(rows, _REVIEWER, columns["answer"], picks, np.nan, sizes.astype(int))
        return entries, columns.get("given")
    if (
        not isinstance(verified, Mapping)
        and not hasattr(verified, "columns")
        and isinstance(verified, Collection)
        and len(verified) == n_rows
    ):
        return Annotations(np.arange(n_rows), _REVIEWER, np.fromiter(verified, object), Picked.UNKNOWN), None
    if not hasattr(verified, "items"):
        raise InputError(
            "verified must map row positions to labels, as in {17: 'cat', 203: 'dog'}, or have an entry for "
            "each row, with None where nobody has checked."
        )
    rows = row_positions(answers := dict(verified.items()), n_rows, "verified")
    return Annotations(rows, _REVIEWER, np.fromiter(answers.values(), object), Picked.UNKNOWN), None


def _picks(is_audit: Array) -> Array:
    flags = _floats(is_audit)
    return np.select([flags == 1, flags == 0], [Picked.AT_RANDOM, Picked.BY_CHOICE], Picked.UNKNOWN)


def _floats(values: Array) -> Array:
    return np.where(blanks(values), np.nan, values).astype(float)


def _unquoted(answers: Array, classes: Array) -> Array:
    """One "unsure" turns a column of numbers into text."""
    known = [] if isinstance(classes[0], str) else classes.tolist()
    by_text = {label_key(str(label)): label for label in known}
    return np.fromiter(
        (by_text.get(label_key(own), own) if isinstance(own, str) else own for own in answers), object
    )
