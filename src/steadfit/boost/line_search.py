"""The step that minimises a risk along one direction."""

from functools import cache

import numpy as np
from scipy.optimize import brentq

from ..arrays import Array
from .risk import Risk

# AdaBoost's step for the smallest error that rounding can tell from none.
LONGEST_STEP = 18.0
_FLAT = 1e-12


def line_search(risk: Risk, scores: Array, gradient: Array, direction: Array) -> float:
    """The s >= 0 that minimises risk(scores + s * direction), or 0 if the direction does not descend.

    Where the risk falls without end, the step stops once it has moved a typical score by `LONGEST_STEP`.
    """
    pulls = gradient * direction
    descent, total = -pulls.sum(), np.abs(pulls).sum()
    if descent <= _FLAT * total:
        return 0.0
    unit = np.abs(gradient).sum() / total

    @cache
    def slope(step: float) -> float:
        if step == 0:
            return -descent
        value = np.einsum("kn,kn", risk.derivatives(scores + step * direction)[0], direction)
        return 0.0 if abs(value) <= _FLAT * total else value

    # The first try, log((1 - error) / error) / 2, is already exact for AdaBoost.
    longest = LONGEST_STEP * unit
    low, high = 0.0, min(np.arctanh(descent / total) * unit if descent < total else longest, longest)
    while slope(high) < 0 and high < longest:
        low, high = high, min(3 * high, longest)
    return float(high if slope(high) <= 0 else brentq(slope, low, high, xtol=_FLAT * unit))
