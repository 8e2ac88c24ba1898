"""Separable distributions on which minimising a convex potential goes wrong. All labels are +1."""

from itertools import combinations

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.theory.distribution import Distribution

_MASSES = (1 / 4, 1 / 4, 1 / 2)


def convex_trap(gamma: float = 0.03) -> Distribution:
    """Mass 1/4 on (1, 0), 1/4 on (γ, 5γ) and 1/2 on (γ, -γ), from Long and Servedio (2010).

    v = (1, 0) separates it with margin γ. Under noise, flipped copies of (1, 0) keep the first weight small,
    (γ, 5γ) pulls the second one up, and (γ, -γ) lands on the wrong side.
    """
    _require_gamma(gamma, 1 / 6)
    return Distribution([[1, 0], [gamma, 5 * gamma], [gamma, -gamma]], masses=_MASSES)


def unhinged_trap(gamma: float = 0.05) -> Distribution:
    """Mass 1/4 on (1, 0), 1/4 on (γ, √(1 - γ²)) and 1/2 on (γ, -2γ).

    For γ below (√1984 - 22) / 250 its centroid, which the unhinged loss picks, errs on the last point.
    """
    _require_gamma(gamma, 1)
    return Distribution([[1, 0], [gamma, np.sqrt(1 - gamma**2)], [gamma, -2 * gamma]], masses=_MASSES)


def majority_trap() -> Distribution:
    """The 21 features of ±1 whose majority vote is always right, from Long and Servedio (2010).

    With mass 1/4 all are right, with 1/4 only the first 11, and with 1/2 any 5 of those and 6 of the last 10.
    """
    first, last = _all_choices(11, 5), _all_choices(10, 6)
    mixed = np.hstack([np.repeat(first, len(last), axis=0), np.tile(last, (len(first), 1))])
    points = np.vstack([np.ones(21), np.repeat([1, -1], [11, 10]), mixed])
    return Distribution(points, masses=np.append(_MASSES[:2], np.full(len(mixed), _MASSES[2] / len(mixed))))


def _all_choices(count: int, right: int) -> Array:
    return np.array(
        [[1 if j in chosen else -1 for j in range(count)] for chosen in combinations(range(count), right)]
    )


def _require_gamma(gamma: float, limit: float) -> None:
    if not 0 < gamma <= limit:
        raise InputError(f"gamma must be above 0 and at most {limit:.4g}, not {gamma}.")
