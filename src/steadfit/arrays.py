"""The name under which NumPy arrays are annotated, and room for compiled loops to work in."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def aligned(count: int, length: int, dtype: Any = float) -> Array:
    """Empty rows, of which the first starts on a cache line."""
    raw = np.empty(count * length + 64, dtype)
    return raw[-raw.ctypes.data % 64 // raw.itemsize :][: count * length].reshape(count, length)
