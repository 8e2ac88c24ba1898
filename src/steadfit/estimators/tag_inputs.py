"""Tags and answers about them, in each form that Python takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse as sp

from steadfit.errors import InputError
from steadfit.estimators.targets import blanks, require_one_each
from steadfit.noise import Annotations
from steadfit.tables.labels import label_key
from steadfit.tables.tags import NO, YES, Tags, tag_sets, tags_answered

LISTS, SINGLE = "lists", "one tag a row"


class GivenTags(NamedTuple):
    """A matrix has `columns`, and its `form` is its type."""

    sets: list[Tags | None]
    merged: Sequence[list[str]] = ()
    columns: list[Any] | None = None
    form: str = LISTS


def tags_in(y: Any, n_rows: int, known: Sequence[Any] = ()) -> GivenTags:
    if isinstance(y, Annotations):
        return GivenTags(*tag_sets(y.label.tolist(), known))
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
    return GivenTags(sets, merged, None, SINGLE if is_single else LISTS)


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


def _from_matrix(y: Any, n_rows: int, known: Sequence[Any]) -> GivenTags:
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
    return GivenTags(sets, (), columns, str(dtype) if dtype.kind in "biuf" else "int64")


def is_blank(answer: Any) -> bool:
    return (
        not answer.strip()
        if isinstance(answer, str)
        else np.ndim(answer) == 0
        and not isinstance(answer, set | frozenset)
        and bool(blanks(np.array([answer], object))[0])
    )


def answer_in(answer: Any, tags: list[Any], are_columns: bool) -> Tags | None:
    """None for a blank and for doubt. Where y is a matrix, an answer may be a row of one."""
    if is_blank(answer):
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
