"""Checks of what is passed to `fit` and `predict`. Each error names the argument, the place and the mend."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse as sp
from sklearn.utils import check_array, column_or_1d

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables.features import DenseOrSparse
from steadfit.tables.limits import MAX_CLASSES

BLANK = -1


def float_matrix(X: Any) -> DenseOrSparse:
    """X as a float32 or float64 array or CSR array, copied only if it is neither. NaN may remain."""
    if (
        type(X) in (np.ndarray, sp.csr_array)
        and X.ndim == 2
        and X.dtype in (np.float64, np.float32)
        and all(X.shape)
    ):
        return X
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    try:
        X = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False)
    except ValueError as error:
        mend = ". Pass a data frame to use categories or text." if "convert string" in str(error) else ""
        raise InputError(f"X cannot be used: {error}{mend}") from None
    return sp.csr_array(X) if sp.issparse(X) else X


def require_finite(X: DenseOrSparse, names: Sequence[str] | None = None, *, allow_nan: bool = False) -> None:
    """Raise an error that names the first cell of X to hold infinity, or NaN unless that is allowed."""
    values = X if isinstance(X, np.ndarray) else X.data
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()):
            return
    bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if not bad.any():
        return
    first = int(bad.argmax())
    if isinstance(X, np.ndarray):
        row, column = divmod(first, X.shape[1])
    else:
        row, column = int(np.searchsorted(X.indptr, first, side="right")) - 1, int(X.indices[first])
    where = f"in row {row}, column {column if names is None else repr(names[column])}"
    if np.isnan(values.flat[first]):
        raise InputError(f"X holds NaN {where}. Fill it in, or fit on a data frame, whose gaps are imputed.")
    raise InputError(f"X holds infinity {where}. Replace it or drop the row.")


def class_codes(y: Any, n_rows: int, *, allow_blank: bool = False) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them: -1 for None or NaN, if those are allowed."""
    labels = _one_per_row(y, n_rows)
    blank = blanks(labels)
    if blank.any() and (not allow_blank or blank.all()):
        raise InputError(
            f"Input y contains NaN or None, first in row {blank.argmax()}. Label or drop such rows."
        )
    classes, known = _distinct(labels[~blank] if blank.any() else labels)
    if classes.dtype.kind == "f":
        _require_finite_target(np.where(blank, 0, labels).astype(float))
        if (classes != classes.round()).any() and len(classes) > max(2, len(known) / 10):
            raise InputError(
                "Unknown label type: y is continuous, not classes. Use regression to predict a number."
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


def codes_among(classes: Array, labels: Any, argument: str = "y") -> Array:
    """The position in `classes` of each label, or -1 for None or NaN. Any other label is an error."""
    labels = _one_per_row(labels, len(labels))
    places = {label: place for place, label in enumerate(classes.tolist())}
    codes = np.array([places.get(label, BLANK) for label in labels.tolist()], dtype=np.intp)
    if (unknown := (codes == BLANK) & ~blanks(labels)).any():
        raise InputError(
            f"{argument} holds {labels[unknown].tolist()[0]!r}, "
            f"which is not among the classes {list(places)[:20]}."
        )
    return codes


def regression_target(y: Any, n_rows: int) -> Array:
    try:
        target = _one_per_row(y, n_rows).astype(float, copy=False)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers ({error}). Use a classifier to predict classes.") from None
    _require_finite_target(target)
    return target


def sample_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Finite float64 weights, none negative and not all zero. None stays None."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows. Give one for each row."
        )
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = bad.argmax()
        raise InputError(
            f"sample_weight is {weights[row]} in row {row}. Weights must be finite and not negative."
        )
    if not weights.any():
        raise InputError("Every sample_weight is zero. At least one weight must be above zero.")
    return weights


def _one_per_row(y: Any, n_rows: int) -> Array:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    values = np.asarray(y)
    if values.dtype.kind == "U" and isinstance(y, list | tuple) and values.ndim == 1:
        # NumPy would turn 1 or NaN among strings into a string.
        values = values if all(isinstance(label, str) for label in y) else np.array(y, dtype=object)
    if values.ndim != 1 or values.dtype.kind == "c":
        try:
            values = column_or_1d(values, warn=True)
        except ValueError as error:
            raise InputError(str(error)) from None
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(values)}. Give one label for each row.")
    return values


def blanks(labels: Array) -> Array:
    if labels.dtype != object:
        return labels != labels
    # pandas' NA is not even unequal to itself, so the test is for "not plainly equal".
    return np.array([label is None or str(label == label) != "True" for label in labels.tolist()], dtype=bool)


def _distinct(labels: Array) -> tuple[Array, Array]:
    if labels.dtype.kind in "iu" and int(labels.max()) - int(labels.min()) < len(labels) < 2**31:
        offsets = np.subtract(labels, labels.min(), dtype=np.intp, casting="unsafe")
        present = np.bincount(offsets) > 0
        return np.flatnonzero(present).astype(labels.dtype) + labels.min(), (present.cumsum() - 1)[offsets]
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
