"""Where a non-decreasing function crosses zero."""

from collections.abc import Callable

import numpy as np

from steadfit.arrays import Array


def bisect(rising: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Elementwise crossing of `rising` between `low` and `high`, or the nearer end if there is none.

    It halves the bit patterns, not the interval, so 64 steps reach the last digit at any scale.
    """
    below, above = _ordered(low), _ordered(high)
    with np.errstate(all="ignore"):
        for _ in range(64):
            middle = (below >> 1) + (above >> 1) + (below & above & 1)
            negative = rising(_ordered(middle).view(np.float64)) < 0
            below, above = np.where(negative, middle, below), np.where(negative, above, middle)
    return _ordered(above).view(np.float64)


def bracket(rising: Callable[[float], float], guess: float, rtol: float = 1e-14) -> tuple[float, float]:
    """Positive `low <= high`, as close as `rtol`, with `rising(low) <= 0 <= rising(high)`.

    Where there is no crossing, both are the last point tried, 1e40 times away from `guess`.
    """
    from scipy.optimize import brentq

    seen: dict[float, float] = {}

    def probe(x: float) -> float:
        if x not in seen:
            seen[x] = rising(x)
        return seen[x]

    near, far, factor = guess, guess, 1.5
    negative = probe(guess) < 0
    while (probe(far) < 0) == negative:
        if not 1e-40 < far / guess < 1e40 or probe(far) == 0:
            return far, far
        near, far = far, far * factor if negative else far / factor
        factor = min(factor * factor, 1e3)
    brentq(probe, near, far, xtol=1e-300, rtol=rtol, disp=False)
    low = max(x for x, value in seen.items() if value <= 0)
    return low, min(x for x, value in seen.items() if value >= 0)


def _ordered(x: Array) -> Array:
    """Floats as integers in the same order; on those integers, the floats' bits again."""
    bits = np.asarray(x).view(np.int64)
    return np.asarray(bits ^ ((bits >> 63) & np.int64(2**63 - 1)))
