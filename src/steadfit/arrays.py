"""The name under which NumPy arrays are annotated, and two things that NumPy lacks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def percentile_ranks(values: Array) -> Array:
    """Strictly between 0 and 1, and equal for equal values. Importing scipy.stats would slow the command."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[codes] / len(values)


def aligned(count: int, length: int, dtype: Any = float) -> Array:
    """Empty rows, of which the first starts on a cache line."""
    raw = np.empty(count * length + 64, dtype)
    return raw[-raw.ctypes.data % 64 // raw.itemsize :][: count * length].reshape(count, length)
