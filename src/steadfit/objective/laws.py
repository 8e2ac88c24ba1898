"""Numerical checks of the laws that losses, penalties and sets must obey."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.objective.loss import Loss
from steadfit.objective.penalty import Penalty
from steadfit.objective.sets import Epigraph

Function = Callable[[Array], float]

_SLACK = 1e-7


class LawError(InputError):
    """An object breaks a law. The message names the law and a point where it fails."""


@dataclass(frozen=True)
class Counterexample:
    """f((1 − share)·x + share·y) is above the chord by `excess`."""

    x: Array
    y: Array
    share: float
    excess: float


def convexity_counterexample(
    function: Function | Loss | Penalty, dimension: int = 1, trials: int = 2000, seed: int = 0
) -> Counterexample | None:
    """The worst breach of convexity on random chords, or None if there is none."""
    f, rng = _as_function(function), np.random.default_rng(seed)
    worst = None
    for x, y in zip(_points(rng, trials, dimension), _points(rng, trials, dimension), strict=True):
        share = rng.uniform()
        chord = (1 - share) * f(x) + share * f(y)
        excess = f((1 - share) * x + share * y) - chord if chord < np.inf else 0.0
        if excess > max(_SLACK * (1 + abs(chord)), worst.excess if worst else 0):
            worst = Counterexample(x, y, share, excess)
    return worst


def is_subgradient(
    function: Function | Loss | Penalty, x: Array, v: Array, trials: int = 2000, seed: int = 0
) -> bool:
    """Whether f(y) − f(x) >= v·(y − x) at random y. With v = 0: whether x minimises f."""
    f, x, v = _as_function(function), np.atleast_1d(x).astype(float), np.atleast_1d(v)
    at_x = f(x)
    moves = _points(np.random.default_rng(seed), trials, len(x))
    moves[::2] *= np.arange(len(moves[::2]))[:, None] % len(x) == np.arange(
        len(x)
    )  # kinks lie along the axes
    return all(f(x + move) - at_x >= np.sum(v * move) - _SLACK * (1 + abs(at_x)) for move in moves)


def check_loss(loss: Loss, seed: int = 0) -> None:
    """Raise `LawError` unless the formulas of `loss` agree with each other."""
    m = _points(np.random.default_rng(seed), 500, 1)[:, 0]
    value, slope, step = loss.value(m), loss.slope(m), 1e-6
    _require(
        "value and slope keep the shape of their input", np.shape(value) == np.shape(slope) == m.shape, m
    )
    derivative = (loss.value(m + step) - loss.value(m - step)) / (2 * step)
    _require("slope is the derivative of value", _close(slope, derivative, 1e-4), m)
    together = _close(np.array(loss.value_and_slope(m)), np.array([value, slope])).all(axis=0)
    _require("value_and_slope gives value and slope", together, m)
    derivative = (loss.slope(m + step) - loss.slope(m - step)) / (2 * step)
    _require("curvature is the derivative of slope", _close(loss.curvature(m), derivative, 1e-4), m)
    if not loss.convex:
        return
    tangent = value + slope * (m[::-1] - m)
    _require("a convex loss lies above its tangents", value[::-1] >= tangent - _SLACK * (1 + abs(tangent)), m)
    _require("Fenchel-Young is tight at the slope", _close(loss.conjugate(slope), slope * m - value), m)
    nearest = loss.prox(m, 0.7)
    dual = (m - nearest) / 0.7
    between = (loss.slope(nearest - step) - _SLACK <= dual) & (dual <= loss.slope(nearest + step) + _SLACK)
    _require("prox minimises value(p) + (p - m)^2 / (2 step)", between, m)


def check_penalty(penalty: Penalty, dimension: int = 4, trials: int = 40, seed: int = 0) -> None:
    """Raise `LawError` unless the formulas of `penalty`, which may be a set, agree with each other."""
    rng = np.random.default_rng(seed)
    if breach := convexity_counterexample(penalty, dimension, 5 * trials, seed):
        raise LawError(f"Broken law: value is convex. It fails between {breach.x} and {breach.y}.")
    points, steps = _points(rng, trials, dimension), 10 ** rng.uniform(-1, 1, trials)
    nearest = np.array([penalty.prox(v, step) for v, step in zip(points, steps, strict=True)])
    values = np.array([penalty.value(w) for w in nearest])
    _require("prox lands where value is finite", np.isfinite(values), points)
    for v, step, w, value in zip(points, steps, nearest, values, strict=True):
        q = (v - w) / step
        tangent = value + (nearest - w) @ q
        lowest = np.all(values >= tangent - _SLACK * (1 + np.abs(tangent)))
        local = is_subgradient(penalty, w, q, 20, seed)
        _require("prox minimises value(w) + |w - v|^2 / (2 step)", lowest and local, v[None])
        conjugate = penalty.conjugate(q * (1 - 1e-11))
        if conjugate is not None:
            _require("Fenchel-Young is tight at a subgradient", _close(conjugate, q @ w - value), v[None])


def require_laws(function: object, dimension: int = 1) -> None:
    """Check the user's own parts of a loss or penalty: a certificate is only as true as their formulas."""
    if not isinstance(function, Loss | Penalty):
        return
    if not type(function).__module__.startswith("steadfit."):
        check_loss(function) if isinstance(function, Loss) else check_penalty(function, dimension, trials=4)
    elif is_dataclass(function) and not isinstance(function, Epigraph):
        for field in fields(function):
            require_laws(getattr(function, field.name), dimension)


def _require(law: str, holds: Array | np.bool_ | bool, points: Array) -> None:
    if not np.all(holds):
        raise LawError(f"Broken law: {law}. It fails at {points[np.argmin(holds)]}.")


def _close(left: Array | float, right: Array | float, slack: float = _SLACK) -> Array:
    return np.asarray(np.isclose(left, right, rtol=slack, atol=slack))


def _points(rng: np.random.Generator, count: int, dimension: int) -> Array:
    return rng.uniform(-1, 1, (count, dimension)) * 10 ** rng.uniform(-2, 1, (count, 1))


def _as_function(function: Function | Loss | Penalty) -> Function:
    evaluate = function.value if isinstance(function, Loss | Penalty) else function
    return lambda x: float(np.sum(evaluate(x)))
