"""The name under which NumPy arrays are annotated, and their ranks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def percentile_ranks(values: Array) -> Array:
    """Strictly between 0 and 1, and equal for equal values. Importing scipy.stats would slow the command."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[codes] / len(values)
