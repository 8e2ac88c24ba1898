"""The step that minimises a risk along one direction."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from steadfit.arrays import Array
from steadfit.compiled import compiled

# AdaBoost's step for the smallest error that rounding can tell from none.
LONGEST_STEP = 18.0
_FLAT = 1e-12


def line_search(
    gradient_at: Callable[[Array], Array], scores: Array, gradient: Array, direction: Array
) -> tuple[float, Array, Array]:
    """The s >= 0 that minimises a risk at scores + s * direction, with the scores and the gradient there.

    It is 0 if the direction does not descend. Where the risk falls without end, the step stops once it has
    moved a typical score by `LONGEST_STEP`.
    """
    descent, total, size = _sums(gradient.ravel(), direction.ravel())
    if descent <= _FLAT * total:
        return 0.0, scores, gradient
    slopes, latest = {0.0: -descent}, (0.0, scores, gradient)

    def visit(step: float) -> tuple[float, Array, Array]:
        nonlocal latest
        if step != latest[0]:
            moved = step * direction
            moved += scores
            latest = step, moved, gradient_at(moved)
        return latest

    def slope(step: float) -> float:
        if step not in slopes:
            slopes[step] = float(np.vdot(visit(step)[2], direction))
        return 0.0 if abs(slopes[step]) <= _FLAT * total else slopes[step]

    # The first try, log((1 - error) / error) / 2, is already exact for AdaBoost.
    unit = size / total
    longest = LONGEST_STEP * unit
    low, high = 0.0, min(np.arctanh(descent / total) * unit if descent < total else longest, longest)
    while slope(high) < 0 and high < longest:
        low, high = high, min(3 * high, longest)
    return visit(float(high if slope(high) <= 0 else brentq(slope, low, high, xtol=_FLAT * unit)))


@compiled
def _sums(gradient: Array, direction: Array) -> tuple[float, float, float]:
    """-Σ g·d, Σ |g·d| and Σ |g|, in one pass."""
    descent = total = size = 0.0
    for i in range(len(gradient)):
        descent -= gradient[i] * direction[i]
        total += abs(gradient[i] * direction[i])
        size += abs(gradient[i])
    return descent, total, size
