"""Minimising any convex function over a convex set, from its values and subgradients alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from steadfit.arrays import Array
from steadfit.errors import InputError, NoMinimiserError
from steadfit.objective import Box, ConvexSet
from steadfit.threads import serial_blas

Function = Callable[[Array], float]
Subgradient = Callable[[Array], Array]

_LARGEST_ELLIPSOID = 100  # dimensions; its steps grow with their square
_ENDLESS = 1e30


@dataclass(frozen=True)
class Minimum:
    point: Array
    value: float


def minimise(
    function: Function,
    subgradient: Subgradient,
    over: ConvexSet | None = None,
    *,
    start: Array,
    tol: float = 1e-9,
) -> Minimum:
    """The least value of a convex `function` on the set `over`, to a relative `tol`.

    Projected gradient steps settle a smooth function. Where a kink stalls them, the ellipsoid method
    takes over, in up to 100 dimensions.
    """
    project = (over or Box(-np.inf, np.inf)).project
    start = project(np.array(start, float, ndmin=1))
    if not np.isfinite(function(start)):
        raise InputError("The function is not finite at the start. Start from a point where it is.")
    best, stationary = _projected_gradient(function, subgradient, project, start, tol)
    if stationary:
        return best
    if len(start) > _LARGEST_ELLIPSOID:
        raise InputError(
            f"Kinks and ill-conditioning are handled in up to {_LARGEST_ELLIPSOID} "
            "dimensions. Write it as a loss and a penalty, and use `solve`."
        )
    radius = 10 * (np.linalg.norm(best.point) + np.linalg.norm(start)) or 1.0
    while True:
        found = _ellipsoid(function, subgradient, project, best, float(radius), tol)
        if np.linalg.norm(found.point - best.point) < radius / 2 or _negligible(
            best.value - found.value, found, tol
        ):
            return found
        best, radius = _bounded(found), 30 * radius


def maximise(
    function: Function,
    supergradient: Subgradient,
    over: ConvexSet | None = None,
    *,
    start: Array,
    tol: float = 1e-9,
) -> Minimum:
    """`minimise` for a concave function."""
    least = minimise(
        lambda x: -function(x), lambda x: -np.asarray(supergradient(x)), over, start=start, tol=tol
    )
    return Minimum(least.point, -least.value)


def descend(
    objective: Callable[[Array], tuple[float, Array]],
    start: Array,
    *,
    steps: int,
    tol: float,
    bounds: Bounds | None = None,
) -> Minimum:
    """A local minimum of a smooth `objective`, which gives its value and gradient, by L-BFGS."""
    options = {"maxiter": steps, "ftol": tol, "gtol": 0}
    with serial_blas:
        found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return Minimum(found.x, found.fun)


def _projected_gradient(
    function: Function, subgradient: Subgradient, project: Subgradient, x: Array, tol: float
) -> tuple[Minimum, bool]:
    """Barzilai-Borwein steps, and whether they came to rest."""
    values, slope = [function(x)], np.asarray(subgradient(x))
    best, length = Minimum(x, values[0]), (np.linalg.norm(x) or 1) / (np.linalg.norm(slope) or 1)
    for _ in range(200 + 50 * len(x)):
        # The most that the tangent plane falls within about ten times the size of x.
        far = 10 * (np.linalg.norm(x) or 1) / (np.linalg.norm(slope) or 1)
        if _negligible(slope @ (x - project(x - far * slope)), Minimum(x, values[-1]), 100 * tol):
            return Minimum(x, values[-1]), True
        move = project(x - length * slope) - x
        for _ in range(60):
            if (value := function(x + move)) <= max(values[-10:]) + 1e-4 * (slope @ move):
                break
            move /= 2
        else:
            break
        x, previous = x + move, slope
        values.append(value)
        slope = np.asarray(subgradient(x))
        best = _bounded(Minimum(x, value)) if value < best.value else best
        secant = move @ (slope - previous)
        length = move @ move / secant if secant > 0 else 10 * length
    return best, False


def _ellipsoid(
    function: Function,
    subgradient: Subgradient,
    project: Subgradient,
    best: Minimum,
    radius: float,
    tol: float,
) -> Minimum:
    """The minimum within `radius` of `best`. The ellipsoid is centre + axes·(the unit ball)."""
    n = len(best.point)
    centre, axes = best.point, radius * np.eye(n)
    widening = n / np.sqrt(n * n - 1) if n > 1 else 1.0
    for _ in range(100 * n * (n + 1)):
        nearest = project(centre)
        outside = np.linalg.norm(centre - nearest) > 1e-13 * np.linalg.norm(centre)
        if (value := function(nearest)) < best.value:
            best = Minimum(nearest, value)
        cut = axes.T @ (centre - nearest if outside else subgradient(nearest))
        depth = float(np.linalg.norm(cut))
        if depth == 0 or (not outside and _negligible(best.value - value + depth, best, tol)):
            break
        cut /= depth
        shift = axes @ cut
        centre = centre - shift / (n + 1)
        axes = widening * axes + (n / (n + 1) - widening) * np.outer(shift, cut)
    return best


def _negligible(change: float, at: Minimum, tol: float) -> bool:
    return change <= tol * abs(at.value) + 1e-13 * tol


def _bounded(found: Minimum) -> Minimum:
    if np.abs(found.point).max() > _ENDLESS:
        raise NoMinimiserError(
            "There is no minimiser: the function keeps falling as the point runs off in the set."
        )
    return found
