"""The columns of a wide table that boosting looks at."""

from typing import Any

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array

_MOST_SPARSE_COLUMNS = 1000


def screened_columns(X: Any, targets: Array) -> Array | None:
    """Of a wide sparse X, the mostly filled columns and those most correlated with a class; else None."""
    if not sp.issparse(X) or X.shape[1] <= _MOST_SPARSE_COLUMNS:
        return None
    correlations = X.T @ (targets.T - targets.mean(axis=1))
    strength = np.square(correlations).sum(axis=1) / (X.multiply(X).sum(axis=0) + 1e-300)
    strength[np.isnan(strength) | (np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2)] = np.inf
    return np.sort(np.argsort(-strength, kind="stable")[:_MOST_SPARSE_COLUMNS])
