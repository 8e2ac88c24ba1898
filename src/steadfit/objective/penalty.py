"""A penalty is a convex function of the weights; a set is the penalty that is 0 inside and ∞ outside."""

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError


class Penalty:
    """Subclass it with `value` and `prox`, both of a flat vector of weights.

    Define `conjugate` too if you can: the certificate then needs no tolerance of its own.
    Penalties and sets combine as `f + g`, `2 * f` and `maximum(f, g)`.
    """

    def value(self, w: Array) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define value(w).")

    def prox(self, v: Array, step: float) -> Array:
        """The w that minimises value(w) + ‖w − v‖² / (2·step)."""
        raise NotImplementedError(f"{type(self).__name__} must define prox(v, step).")

    def conjugate(self, q: Array) -> float | None:
        """sup over w of q·w − value(w), or None if it is not known."""
        return None

    def dual_scale(self, q: Array) -> float:
        """The largest t <= 1 at which the conjugate of t·q is finite."""
        return 1.0

    @property
    def is_set(self) -> bool:
        """Whether it only constrains, so that no multiple changes it."""
        return False

    def __add__(self, other: "Penalty") -> "Penalty":
        return PenaltySum(self, other)

    def __mul__(self, factor: float) -> "Penalty":
        if not 0 <= factor < np.inf:
            raise InputError(f"A penalty can be multiplied only by a finite number >= 0, not {factor}.")
        return self if self.is_set else self._times(float(factor))

    __rmul__ = __mul__

    def maximum(self, other: "Penalty") -> "Penalty":
        return self + other if self.is_set and other.is_set else PenaltyMaximum(self, other)

    def _times(self, factor: float) -> "Penalty":
        return PenaltyMultiple(self, factor)


class ConvexSet(Penalty):
    """Subclass it with `project`. Its `conjugate`, if you define one, is the largest q·w in the set."""

    @property
    def is_set(self) -> bool:
        return True

    def project(self, v: Array) -> Array:
        """The point of the set nearest to `v`."""
        raise NotImplementedError(f"{type(self).__name__} must define project(v).")

    def __contains__(self, w: Array) -> bool:
        w = np.asarray(w, dtype=float)
        return bool(np.linalg.norm(self.project(w) - w) <= 1e-9 * np.linalg.norm(w))

    def value(self, w: Array) -> float:
        return 0.0 if w in self else np.inf

    def prox(self, v: Array, step: float) -> Array:
        return self.project(v)


@dataclass(frozen=True)
class PenaltyMultiple(Penalty):
    penalty: Penalty
    factor: float

    def value(self, w: Array) -> float:
        value = self.penalty.value(w)
        return self.factor * value if value < np.inf else value

    def prox(self, v: Array, step: float) -> Array:
        return self.penalty.prox(v, max(step * self.factor, 1e-300))

    def conjugate(self, q: Array) -> float | None:
        inner = self.penalty.conjugate(q / self.factor) if self.factor else None
        return None if inner is None else self.factor * inner

    def dual_scale(self, q: Array) -> float:
        return self.penalty.dual_scale(q / self.factor) if self.factor else 1.0


@dataclass(frozen=True)
class PenaltySum(Penalty):
    """first + second. The sum of two sets is their intersection."""

    first: Penalty
    second: Penalty

    @property
    def is_set(self) -> bool:
        return self.first.is_set and self.second.is_set

    def value(self, w: Array) -> float:
        return self.first.value(w) + self.second.value(w)

    def prox(self, v: Array, step: float) -> Array:
        """Dykstra's algorithm. A set goes last, so that the result lies in it."""
        first, second = (self.second, self.first) if self.first.is_set else (self.first, self.second)
        removed = np.zeros_like(v)
        for _ in range(10_000):
            halfway = first.prox(v - removed, step)
            w = second.prox(halfway + removed, step)
            removed += halfway - w
            if np.abs(halfway - w).max() <= 1e-14 * np.abs(v).max():
                break
        return w


@dataclass(frozen=True)
class PenaltyMaximum(Penalty):
    first: Penalty
    second: Penalty

    def value(self, w: Array) -> float:
        return max(self.first.value(w), self.second.value(w))

    def prox(self, v: Array, step: float) -> Array:
        """The prox of the blend of the two at which they are equal, or of the one that stays larger."""
        from scipy.optimize import brentq

        def blended(share: float) -> Array:
            return (share * self.first + (1 - share) * self.second).prox(v, step)

        def excess(share: float) -> float:
            w = blended(share)
            return self.first.value(w) - self.second.value(w)

        if excess(1.0) >= 0:
            return blended(1.0)
        return blended(0.0 if excess(0.0) <= 0 else brentq(excess, 0, 1, xtol=1e-15, disp=False))
