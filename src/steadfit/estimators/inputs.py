"""Checks of X and the sample weights. Each error names the argument, the place and the mend."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables.features import DenseOrSparse


def float_matrix(X: Any) -> DenseOrSparse:
    """X as a float32 or float64 array or CSR array, copied only if it is neither. NaN may remain."""
    if (
        type(X) in (np.ndarray, sp.csr_array, sp.csr_matrix)
        and X.ndim == 2
        and X.dtype in (np.float64, np.float32)
        and all(X.shape)
    ):
        return sp.csr_array(X) if type(X) is sp.csr_matrix else X
    from sklearn.utils import check_array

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
        raise InputError(f"X holds NaN {where}. Fill it in, or fit on a data frame, which is imputed.")
    raise InputError(f"X holds infinity {where}. Replace it or drop the row.")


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


def seed_from(random_state: Any) -> int:
    """From anything that scikit-learn or NumPy takes as a seed."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, Integral):
        random_state = np.random.RandomState(int(random_state))
    elif not isinstance(random_state, np.random.RandomState | None):
        raise InputError(f"random_state is {random_state!r}. Give a whole number, a generator, or None.")
    return int((random_state or np.random).randint(2**31))
