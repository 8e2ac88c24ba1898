"""Penalties and sets that treat each weight alone. They share one formula, which solvers exploit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.objective.penalty import ConvexSet, Penalty


class Separable(Penalty):
    """Σ l1·|w| + lp·|w|^p / p, for lower <= w <= upper."""

    l1: float = 0.0
    lp: float = 0.0
    p: float = 2.0
    lower: float | Array = -np.inf
    upper: float | Array = np.inf

    @property
    def uniform(self) -> bool:
        """Whether all weights have the same bounds."""
        return np.isscalar(self.lower) and np.isscalar(self.upper)

    @cached_property
    def bounded(self) -> bool:
        """Whether any weight has a bound."""
        if self.uniform:
            return bool(self.lower > -np.inf or self.upper < np.inf)
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    @property
    def quadratic(self) -> bool:
        """Whether it is lp·‖w‖² / 2 and nothing else."""
        return not self.l1 and not self.bounded and (self.p == 2 or not self.lp)

    @property
    def is_set(self) -> bool:
        return not self.l1 and not self.lp

    def value(self, w: Array) -> float:
        if self.bounded and np.any((w < self.lower) | (w > self.upper)):
            return np.inf
        return self._inside(w)

    def prox(self, v: Array, step: float | Array) -> Array:
        """`step` may differ between weights."""
        if self.l1:
            v = v - v.clip(-step * self.l1, step * self.l1)
        if self.lp:
            v = _shrink(v, step * self.lp, self.p)
        return v.clip(self.lower, self.upper) if self.bounded else v

    def conjugate(self, q: Array) -> float:
        if not self.lp and not self.bounded:
            return 0.0 if np.abs(q).max(initial=0) <= self.l1 else np.inf
        dual = q - q.clip(-self.l1, self.l1) if self.l1 else q
        with np.errstate(over="ignore"):
            if not self.lp:
                best = np.where(dual == 0, 0.0, np.copysign(np.inf, dual))
            else:
                best = dual / self.lp if self.p == 2 else _signed_power(dual / self.lp, 1 / (self.p - 1))
            if self.bounded:
                best = best.clip(self.lower, self.upper)
            return float(q @ best - self._inside(best)) if np.abs(best).max(initial=0) < 1e100 else np.inf

    def dual_scale(self, q: Array) -> float:
        if self.lp:
            return 1.0
        if self.bounded:
            q = q[np.isinf(np.where(q > 0, self.upper, self.lower))]
        largest = np.abs(q).max(initial=0)
        return 1.0 if largest <= self.l1 else (1 - 1e-15) * self.l1 / largest

    def slope(self, w: Array) -> Array:
        """The derivative at weights that sit on no kink."""
        return self.l1 * np.sign(w) + self.lp * (w if self.p == 2 else _signed_power(w, self.p - 1))

    def secant(self, w: Array, dual: Array) -> Array:
        """The power's mean curvature between `w` and the weights at which its slope equals `dual`.

        Unlike the curvature at `w` it is neither 0 nor infinite at zero, so Newton's method can start there.
        """
        with np.errstate(all="ignore"):
            there = _signed_power(dual / self.lp, 1 / (self.p - 1))
            secant = (self.lp * _signed_power(w, self.p - 1) - dual) / (w - there)
            tangent = self.lp * (self.p - 1) * np.abs(w) ** (self.p - 2)
        return np.where(np.abs(w - there) > 1e-6 * np.abs(w), secant, tangent).clip(0, 1e100)

    def change(self, w: Array, move: Array) -> float:
        """value(w + move) − value(w) inside the bounds, with its digits kept when the move is tiny."""
        if len(moved := np.flatnonzero(move != 0)) < len(w):
            w, move = w[moved], move[moved]
        size = np.abs(w)
        near = np.abs(move) < size
        growth = np.where(near, np.sign(w) * move, np.abs(w + move) - size)
        change = self.l1 * growth.sum()
        if self.lp:
            with np.errstate(all="ignore"):
                near_change = size**self.p * np.expm1(self.p * np.log1p(growth / size))
                far_change = np.abs(w + move) ** self.p - size**self.p
            change += self.lp / self.p * np.where(near, near_change, far_change).sum()
        return float(change)

    def __add__(self, other: Penalty) -> Penalty:
        if not isinstance(other, Separable) or (self.lp and other.lp and self.p != other.p):
            return super().__add__(other)
        lower, upper = np.maximum(self.lower, other.lower), np.minimum(self.upper, other.upper)
        _check_bounds(lower, upper)
        return Blend(self.l1 + other.l1, self.lp + other.lp, self.p if self.lp else other.p, lower, upper)

    def _times(self, factor: float) -> "Blend":
        return Blend(factor * self.l1, factor * self.lp, self.p, self.lower, self.upper)

    def _inside(self, w: Array) -> float:
        value = self.l1 * np.abs(w).sum() if self.l1 else 0.0
        if self.lp:
            value += self.lp / self.p * (w @ w if self.p == 2 else np.sum(np.abs(w) ** self.p))
        return float(value)


@dataclass(frozen=True, eq=False)
class Blend(Separable):
    """Any member of the family; sums and multiples of the named ones are of this class."""

    l1: float = 0.0
    lp: float = 0.0
    p: float = 2.0
    lower: float | Array = -np.inf
    upper: float | Array = np.inf


@dataclass(frozen=True)
class NoPenalty(Separable):
    """0."""


@dataclass(frozen=True)
class L1(Separable):
    """‖w‖₁."""

    l1 = 1.0


@dataclass(frozen=True)
class L2(Separable):
    """‖w‖² / 2."""

    lp = 1.0


@dataclass(frozen=True)
class ElasticNet(Separable):
    """l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖² / 2."""

    l1_ratio: float = 0.5

    def __post_init__(self) -> None:
        if not 0 <= self.l1_ratio <= 1:
            raise InputError(f"l1_ratio must be between 0 and 1, not {self.l1_ratio}.")
        vars(self).update(l1=self.l1_ratio, lp=1 - self.l1_ratio)


@dataclass(frozen=True)
class Lp(Separable):
    """Σ|w|^p / p, which is L1 at p = 1 and L2 at p = 2."""

    p: float

    def __post_init__(self) -> None:
        if not 1 <= self.p < np.inf:
            raise InputError(f"Lp is convex only for a finite p >= 1, not {self.p}.")
        vars(self).update({"l1" if self.p == 1 else "lp": 1.0})


@dataclass(frozen=True, eq=False)
class Box(Separable, ConvexSet):
    """The weights with lower <= w <= upper. A bound is one number, or one for each column."""

    lower: float | Array = -1.0
    upper: float | Array = 1.0

    def __post_init__(self) -> None:
        vars(self).update(lower=np.asarray(self.lower, float)[()], upper=np.asarray(self.upper, float)[()])
        _check_bounds(self.lower, self.upper)

    def project(self, v: Array) -> Array:
        return np.clip(v, self.lower, self.upper)


@dataclass(frozen=True)
class PositiveCone(Separable, ConvexSet):
    """The weights with w >= 0."""

    lower = 0.0

    def project(self, v: Array) -> Array:
        return np.maximum(v, 0.0)


def _check_bounds(lower: float | Array, upper: float | Array) -> None:
    if not np.all(lower <= upper):
        raise InputError("The box is empty: every lower bound must be at most its upper bound.")


def _signed_power(x: Array, exponent: float) -> Array:
    return np.copysign(np.abs(x) ** exponent, x)


def _shrink(v: Array, strength: float | Array, p: float) -> Array:
    """The w with w + strength·|w|^(p−1)·sign(w) = v."""
    if p == 2:
        return v / (1 + strength)
    size = np.maximum(np.abs(v), 1e-300)
    # In t = log(|w| / |v|) the equation is convex and rising, so Newton's method descends to the root.
    offset = np.log(np.maximum(strength, 1e-300)) + (p - 2) * np.log(size)
    t = np.minimum(0, -offset / (p - 1))
    for _ in range(100):
        kept, removed = np.exp(t), np.exp(offset + (p - 1) * t)
        step = (kept + removed - 1) / (kept + (p - 1) * removed)
        t -= step
        if step.max(initial=0) < 1e-8:
            break
    return v * np.exp(t)
