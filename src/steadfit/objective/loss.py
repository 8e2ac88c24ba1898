"""A loss is a few formulas of one number: a margin y·score, or a residual score − y."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.objective.penalty import Penalty
from steadfit.objective.roots import bisect

_FAR = 1e100
_GRID = np.sinh(np.linspace(-28, 28, 2802))  # dense near 0, out to ±1e12


class Loss:
    """Subclass it with `value` and `slope`; the rest is derived numerically unless you override it.

    Losses combine as `f + g`, `2 * f`, `maximum(f, g)` and `f.compose(scale, shift)`.
    """

    def value(self, m: Array) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must define value(m).")

    def slope(self, m: Array) -> Array:
        """The derivative, or any subgradient at a kink."""
        raise NotImplementedError(f"{type(self).__name__} must define slope(m).")

    def value_and_slope(self, m: Array) -> tuple[Array, Array]:
        """Both at once, which may share work."""
        return self.value(m), self.slope(m)

    def curvature(self, m: Array) -> Array:
        """The second derivative."""
        step = 1e-6 * (1 + np.abs(m))
        return (self.slope(m + step) - self.slope(m - step)) / (2 * step)

    def conjugate(self, s: Array) -> Array:
        """sup over m of s·m − value(m)."""
        s = np.asarray(s, dtype=float)
        lowest, highest = self.slopes
        # At its extreme slopes the supremum is only approached; a hair inside, it is attained.
        inside = s + 1e-14 * np.abs(s) * ((s == lowest) * 1.0 - (s == highest))
        inside = np.where((s == 0) & (lowest == 0), 1e-300, inside)
        m = bisect(lambda m: self.slope(m) - inside, np.full_like(s, -_FAR), np.full_like(s, _FAR))
        with np.errstate(all="ignore"):
            m = np.where(lowest == highest, 0.0, m)
            return np.where((lowest <= s) & (s <= highest), s * m - self.value(m), np.inf)

    def prox(self, m: Array, step: float) -> Array:
        """The p that minimises value(p) + (p − m)² / (2·step)."""
        m = np.asarray(m, dtype=float)
        reach = m - step * self.slope(m)
        return bisect(lambda p: p - m + step * self.slope(p), np.minimum(m, reach), np.maximum(m, reach))

    @cached_property
    def slopes(self) -> tuple[float, float]:
        """The slopes at −∞ and +∞, between which the conjugate is finite."""
        with np.errstate(all="ignore"):
            ends = self.slope(np.array([-_FAR, _FAR]))
            left, right = np.where(np.abs(ends) < 1e-30, 0.0, ends)
        return float(left) if left > -1e30 else -np.inf, float(right) if right < 1e30 else np.inf

    @cached_property
    def convex(self) -> bool:
        """Whether the slope never falls."""
        with np.errstate(all="ignore"):
            slope = self.slope(_GRID)
            return not np.any(np.diff(slope) < -1e-12 * (1 + np.abs(slope[1:])))

    @cached_property
    def smooth(self) -> bool:
        """Whether the slope never jumps."""
        low, high = _GRID[:-1], _GRID[1:]
        with np.errstate(all="ignore"):
            for _ in range(36):  # each interval closes in on its steepest rise
                middle = (low + high) / 2
                first, second = np.abs(np.diff([self.slope(m) for m in (low, middle, high)], axis=0))
                low, high = np.where(first > second, low, middle), np.where(first > second, middle, high)
            return not np.any(first + second > 1e-6 * (1 + np.abs(self.slope(low))))

    @cached_property
    def odd_slope(self) -> float | None:
        """The c with value(m) − value(−m) = c·m, if there is one.

        Such a loss stays convex under the unbiased noise correction, which only tilts it.
        """
        m = _GRID[np.abs(_GRID) < 30]
        odd = (self.value(m) - self.value(-m)) / m
        return float(odd[-1]) if np.allclose(odd, odd[-1], rtol=1e-9, atol=1e-12) else None

    def compose(self, scale: float, shift: float = 0.0) -> "Loss":
        """The loss m ↦ value(scale·m + shift)."""
        return Transformed(self, scale=scale, shift=shift)

    def __add__(self, other: "Loss") -> "Loss":
        return LossSum(self, other)

    def __mul__(self, factor: float) -> "Loss":
        if not factor >= 0:
            raise InputError(f"A loss can be multiplied only by a number >= 0, not {factor}.")
        return Transformed(self, factor=factor)

    __rmul__ = __mul__

    def maximum(self, other: "Loss") -> "Loss":
        return LossMaximum(self, other)


Convex = TypeVar("Convex", Loss, Penalty)


def maximum(first: Convex, second: Convex) -> Convex:
    """The pointwise maximum of two losses or of two penalties."""
    return first.maximum(second)


class Piecewise(Loss):
    """A loss whose conjugate is corner·s + width·s²/2 for s between its two `slopes`.

    That is two straight lines that meet at `corner`, joined by a parabola if `width` is positive.
    Hinge, squared, Huber and quantile losses are all of this kind.
    """

    corner = 0.0
    width = 0.0
    convex = True

    @cached_property
    def smooth(self) -> bool:
        return self.width > 0 or self.slopes[0] == self.slopes[1]

    def value(self, m: Array) -> Array:
        if self.width:
            return self.value_and_slope(m)[0]
        offset, (lowest, highest) = m - self.corner, self.slopes
        return np.maximum(lowest * offset, highest * offset)

    def slope(self, m: Array) -> Array:
        if not self.width:
            return np.where(m < self.corner, *self.slopes)
        return self._parabola_slope(m - self.corner)

    def value_and_slope(self, m: Array) -> tuple[Array, Array]:
        if not self.width:
            return super().value_and_slope(m)
        slope = self._parabola_slope(offset := m - self.corner)
        return slope * (offset - self.width / 2 * slope), slope

    def curvature(self, m: Array) -> Array:
        if not self.width:
            return np.zeros(np.shape(m))
        lowest, highest = (self.corner + self.width * slope for slope in self.slopes)
        return ((lowest < m) & (m < highest)) * (1 / self.width)

    def conjugate(self, s: Array) -> Array:
        inside = (self.slopes[0] <= s) & (s <= self.slopes[1])
        return np.where(inside, s * (self.corner + self.width * s / 2), np.inf)

    def prox(self, m: Array, step: float) -> Array:
        return m - step * self.widened(step).slope(m)

    def widened(self, extra: float) -> "Piecewise":
        """Its Moreau envelope: the same lines, joined by a wider parabola."""
        wider = Piecewise()
        wider.corner, wider.width, wider.slopes = self.corner, self.width + extra, self.slopes
        return wider

    def _parabola_slope(self, offset: Array) -> Array:
        slope = np.asarray(offset if self.width == 1 else offset / self.width)
        return slope if self.slopes == (-np.inf, np.inf) else slope.clip(*self.slopes)


@dataclass(frozen=True)
class Transformed(Loss):
    """factor·loss(scale·m + shift)."""

    loss: Loss
    factor: float = 1.0
    scale: float = 1.0
    shift: float = 0.0

    def value(self, m: Array) -> Array:
        return self.factor * self.loss.value(self.scale * m + self.shift)

    def slope(self, m: Array) -> Array:
        return self.factor * self.scale * self.loss.slope(self.scale * m + self.shift)


@dataclass(frozen=True)
class LossSum(Loss):
    first: Loss
    second: Loss

    def value(self, m: Array) -> Array:
        return self.first.value(m) + self.second.value(m)

    def slope(self, m: Array) -> Array:
        return self.first.slope(m) + self.second.slope(m)


@dataclass(frozen=True)
class LossMaximum(Loss):
    first: Loss
    second: Loss

    def value(self, m: Array) -> Array:
        return np.maximum(self.first.value(m), self.second.value(m))

    def slope(self, m: Array) -> Array:
        return np.where(
            self.first.value(m) >= self.second.value(m), self.first.slope(m), self.second.slope(m)
        )
