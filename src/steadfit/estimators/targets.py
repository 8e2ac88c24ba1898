"""Checks of y, as classes or as numbers. Each error names the row and the mend."""

import warnings
from collections.abc import Sized
from numbers import Real
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.inputs import sample_weights
from steadfit.noise.task import BLANK
from steadfit.tables.labels import Spelled, label_key, label_lookup, one_label, spell_labels
from steadfit.tables.limits import MAX_CLASSES, MAX_NUMBER
from steadfit.tables.spellings import Evidence

UNKNOWN = -2


def class_codes(y: Any, n_rows: int, *, allow_blank: bool = False) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them: -1 for None or NaN, if those are allowed."""
    labels = one_per_row(y, n_rows)
    blank = blanks(labels)
    if blank.any() and (not allow_blank or blank.all()):
        raise InputError(
            f"Input y contains NaN or a blank, first in row {blank.argmax()}. Label or drop such rows."
        )
    classes, known = distinct(labels[~blank] if blank.any() else labels)
    if classes.dtype.kind == "f":
        _require_finite_target(np.where(blank, 0, labels).astype(float))
        if (classes != classes.round()).any() and len(classes) > max(2, len(known) / 10):
            raise InputError(
                "Unknown label type: y is continuous, not classes. To predict a number, use "
                "RobustRegressor, or "
                "--task regression in the command."
            )
    if len(classes) == 1:
        raise InputError(
            f"y has only one class, {classes.tolist()[0]!r}. Learning needs rows of at least two."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. Is it the right column?"
        )
    codes = np.full(n_rows, BLANK)
    codes[~blank] = known
    return classes, codes


def spelled(y: Any, n_rows: int, evidence: Evidence | None) -> Spelled:
    """y with each class under one spelling. A categorical type says that every spelling is a class."""
    return y if isinstance(y, Spelled) else spell_labels(one_per_row(y, n_rows), evidence, is_categorical(y))


def spelled_aloud(y: Any, n_rows: int, X: Any) -> Array:
    """The same for a model that has no summary to tell of it in."""
    found = spelled(y, n_rows, None if X is None else lambda: X)
    if found.notes and found is not y:
        warnings.warn(" ".join(found.notes), stacklevel=2)
    return found.y


def is_categorical(y: Any) -> bool:
    return str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum"))


def places_among(classes: Array, labels: Any) -> Array:
    """The position in `classes` of each label, however it is spelled: -1 if it is blank, -2 if it is none."""
    labels = one_per_row(labels)
    places = {label: place for place, label in enumerate(classes.tolist())}
    if labels.dtype != object:
        values, inverse = np.unique(labels, return_inverse=True)
    else:
        seen: dict[Any, int] = {}
        inverse = np.array([seen.setdefault(label, len(seen)) for label in labels.tolist()], np.intp)
        values = np.fromiter(seen, object)
    lookup = label_lookup([label if isinstance(label, str) else "\0" for label in places])

    def place(label: Any, is_blank: bool) -> int:
        if label in places or not isinstance(label, str):
            return places.get(label, BLANK if is_blank else UNKNOWN)
        found = lookup(one_label(label))
        return found if found is not None else UNKNOWN if label_key(label) else BLANK

    return np.array([*map(place, values.tolist(), blanks(values))], np.intp)[inverse]


def agreement(classes: Array, predicted: Array, y: Any, sample_weight: Any) -> float:
    given = places_among(classes, y)
    require_one_each(len(predicted), given)
    weights = sample_weights(sample_weight, len(given))
    if not (labelled := given != BLANK).any():
        raise InputError("No row has a label, so there is nothing to score.")
    right = (given >= 0) & (classes[given.clip(0)] == predicted)
    return float(np.average(right[labelled], weights=None if weights is None else weights[labelled]))


def codes_among(classes: Array, labels: Any, argument: str = "y") -> Array:
    """`places_among`, for which a label that is no class is an error."""
    codes = places_among(classes, labels)
    if (unknown := np.flatnonzero(codes == UNKNOWN)).size:
        stranger = one_per_row(labels)[unknown].tolist()[0]
        raise InputError(
            f"{argument} holds {stranger!r}, which is not among the classes {classes.tolist()[:20]}."
        )
    return codes


def class_order(names: Any, classes: Array) -> list[int] | None:
    """Where each class stands among `names`, such as "cat" or "p_cat"; None if they are not the classes'."""
    names = [str(name) for name in names]
    for prefix in ("", "p_"):
        if sorted(wanted := [f"{prefix}{label}" for label in classes.tolist()]) == sorted(names):
            return [names.index(name) for name in wanted]
    return None


def class_matrix(values: Any, classes: Array, argument: str, columns: str) -> Array:
    """A row for each true class and a column for each class. A data frame's axes are matched by name.

    Its rows are named by its index or by a first column; otherwise they go as its columns do.
    """
    across = down = list(range(len(classes)))
    if hasattr(values, "columns"):
        names, unnamed = list(values.columns), [*range(len(values))]
        rows = list(getattr(values, "index", unnamed))
        if len(names) == len(classes) + 1:
            rows, values, names = list(values[names[0]]), values[names[1:]], names[1:]
        by_name = class_order(names, classes), class_order(rows, classes) if rows != unnamed else None
        if (by_name[0] is None and names != unnamed) or (by_name[1] is None and rows != unnamed):
            raise InputError(
                f"The rows and columns of {argument} must be named after the classes {classes.tolist()[:20]}."
            )
        across = by_name[0] or across
        down = by_name[1] or (class_order(rows, classes) if hasattr(values, "index") else None) or across
    matrix = np.array(values, dtype=float)
    if matrix.shape != (len(classes),) * 2:
        raise InputError(
            f"{argument} has shape {matrix.shape}, but y has {len(classes)} classes. "
            f"Give a row for each true class and a column for each {columns}, both in sorted order."
        )
    return matrix[np.ix_(down, across)]


def regression_target(y: Any, n_rows: int) -> Array:
    try:
        target = one_per_row(y, n_rows).astype(float, copy=False)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers ({error}). Use a classifier to predict classes.") from None
    _require_finite_target(target)
    return target


def numbers_in(cells: Array, argument: str) -> Array:
    """With NaN for a blank. Text is read as a file's is."""
    values = np.where(blanks(cells), np.nan, cells) if cells.dtype == object else cells
    try:
        numbers = values.astype(float) if values.dtype.kind not in "mM" else None
    except (TypeError, ValueError):
        numbers = None
    if numbers is None:
        import polars as pl

        from steadfit.tables.files.targets import target_numbers

        texts = [
            None if blank else str(cell) for cell, blank in zip(cells.tolist(), blanks(cells), strict=True)
        ]
        numbers = target_numbers(pl.Series(argument, texts, pl.String), strict=argument != "y").to_numpy()
    if np.isinf(numbers).any():
        raise InputError(
            f"Input {argument} contains infinity, first in row {np.isinf(numbers).argmax()}. Mend it, or "
            "leave it blank."
        )
    if (huge := np.abs(numbers) > MAX_NUMBER).any():
        raise InputError(
            f"Row {huge.argmax()} of {argument} is beyond the limit of {MAX_NUMBER:g}. Mend it, or leave "
            "it blank."
        )
    return numbers


def is_soft(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    return len(shape) == 2 and shape[1] > 1


def soft_labels(y: Any, n_rows: int) -> tuple[Array, Array]:
    """The classes, which are a frame's sorted column names or 0, 1, ..., and the rows of shares."""
    shares = np.asarray(y)
    if shares.dtype.kind not in "fiub" or not (
        shares.min() >= 0 and np.allclose(shares.sum(axis=1), 1, atol=1e-3)
    ):
        raise InputError(
            "y should be a 1d array of labels, or rows of class probabilities that each sum to 1."
        )
    require_one_each(n_rows, shares)
    classes = np.asarray(getattr(y, "columns", range(shares.shape[1])))
    shares = np.asfortranarray(shares, float)
    order = np.argsort(classes)
    return classes[order], np.asfortranarray(shares[:, order] / shares.sum(axis=1, keepdims=True))


def require_one_each(n_rows: int, labels: Sized) -> None:
    if len(labels) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(labels)}. Give one label for each row.")


def one_per_row(y: Any, n_rows: int | None = None) -> Array:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    values = _as_array(y)
    if values.dtype.kind == "U" and isinstance(y, list | tuple) and values.ndim == 1:
        # NumPy would turn 1 or NaN among strings into a string.
        values = values if all(isinstance(label, str) for label in y) else np.array(y, dtype=object)
    if values.ndim != 1 or values.dtype.kind == "c":
        from sklearn.utils import column_or_1d

        try:
            values = column_or_1d(values, warn=True)
        except ValueError as error:
            raise InputError(str(error)) from None
    require_one_each(len(values) if n_rows is None else n_rows, values)
    if values.dtype == object and set(map(type, cells := values.tolist())) & {list, tuple, set, np.ndarray}:
        return np.fromiter(map(one_label, cells), object)
    return values


def _as_array(y: Any) -> Array:
    """Whole numbers stay whole beside a blank, and lists of unequal length stay lists."""
    try:
        values = np.asarray(y)
    except ValueError:
        return np.fromiter(y, object)
    has_turned = values.dtype.kind == "f" and str(getattr(y, "dtype", "")).lower().startswith(("int", "uint"))
    return np.fromiter(y, object) if has_turned else values


def blanks(labels: Array) -> Array:
    if labels.dtype != object:
        return labels != labels
    # pandas' NA is not even unequal to itself, so the test is for "not plainly equal".
    return np.array([label is None or str(label == label) != "True" for label in labels.tolist()], dtype=bool)


def distinct(labels: Array) -> tuple[Array, Array]:
    if labels.dtype.kind in "iu" and int(labels.max()) - int(labels.min()) < len(labels) < 2**31:
        offsets = np.subtract(labels, labels.min(), dtype=np.intp, casting="unsafe")
        present = np.bincount(offsets) > 0
        return np.flatnonzero(present).astype(labels.dtype) + labels.min(), (present.cumsum() - 1)[offsets]
    if labels.dtype.kind in "fb" and len(labels):
        ends = np.array([labels.min(), labels.max()])
        if np.count_nonzero(top := labels == ends[1]) + np.count_nonzero(labels == ends[0]) == len(labels):
            return ends, top.astype(np.intp)  # two classes need no sorting
    if labels.dtype != object:
        classes = np.unique(labels)
        return classes, np.searchsorted(classes, labels)
    values = labels.tolist()
    try:
        ordered = sorted(set(values))
    except TypeError:
        examples = {type(label).__name__: label for label in values}
        raise InputError(
            f"y mixes types of label, such as {examples}. Convert them all to one type."
        ) from None
    places = {label: place for place, label in enumerate(ordered)}
    numeric = all(isinstance(label, Real | np.bool_) for label in ordered)
    classes = np.array(ordered) if numeric else np.fromiter(ordered, object)
    return classes, np.array([places[label] for label in values])


def _require_finite_target(target: Array) -> None:
    if (bad := ~np.isfinite(target)).any():
        what = "NaN" if np.isnan(target[bad][0]) else "infinity"
        raise InputError(f"Input y contains {what}, first in row {bad.argmax()}. Mend or drop such rows.")
