"""Losses with their kinks smoothed over a width, so that Newton's method can work on them.

Only the slope and the curvature are smoothed. The value and the conjugate stay those of the loss itself,
since those are what the certificate is about.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from steadfit.arrays import Array
from steadfit.objective import Loss
from steadfit.objective.loss import Piecewise


@dataclass(frozen=True)
class Smoothed(Loss):
    """With a `heading`, the slope is the first-order guess at the slope for that smaller width."""

    loss: Loss
    width: float
    heading: float | None = None
    smooth = True
    odd_slope = None

    def value(self, m: Array) -> Array:
        return self.loss.value(m)

    def conjugate(self, s: Array) -> Array:
        return self.loss.conjugate(s)

    def slope(self, m: Array) -> Array:
        slope = self._slope(m)
        if self.heading is None:
            return slope
        return slope + (1 - self.heading / self.width) * self.curvature(m) * self._offset(m, slope)

    def slack(self, steps: int, relative_bias: float, n_rows: int) -> float:
        """What Newton's method may leave undone, as a share of the gap that this width causes."""
        return min(max(2 * relative_bias, 0.05), 0.5)

    def towards(self, width: float) -> Self:
        return replace(self, heading=width)

    @cached_property
    def slopes(self) -> tuple[float, float]:
        return self.loss.slopes

    @cached_property
    def convex(self) -> bool:
        return self.loss.convex

    def _slope(self, m: Array) -> Array:
        raise NotImplementedError

    def _offset(self, m: Array, slope: Array) -> Array:
        """How far m is from the kink; at a fixed slope it shrinks with the width."""
        raise NotImplementedError


class Envelope(Smoothed):
    """The Moreau envelope of any loss. Rows away from a kink get no curvature, which makes Hessians cheap."""

    def curvature(self, m: Array) -> Array:
        if isinstance(self.loss, Piecewise):
            return self.loss.widened(self.width).curvature(m)
        nearest = self.loss.prox(m, self.width)
        hair = 1e-12 * (1 + np.abs(nearest))
        secant = np.maximum(self.loss.slope(nearest + hair) - self.loss.slope(nearest - hair), 0) / (2 * hair)
        return secant / (1 + self.width * secant)

    def _slope(self, m: Array) -> Array:
        if isinstance(self.loss, Piecewise):
            return self.loss.widened(self.width).slope(m)
        nearest = self.loss.prox(m, self.width)
        hair = 1e-12 * (1 + np.abs(nearest))
        # Off the kinks the loss's own slope has the digits that this quotient loses.
        return ((m - nearest) / self.width).clip(
            self.loss.slope(nearest - hair), self.loss.slope(nearest + hair)
        )

    def _offset(self, m: Array, slope: Array) -> Array:
        return self.width * slope


class Barrier(Smoothed):
    """The log-barrier smoothing of two lines that meet. Every row keeps some curvature, so Newton's
    model foresees the rows that a step runs into, and the number of steps hardly depends on the data.
    """

    loss: Piecewise

    def slack(self, steps: int, relative_bias: float, n_rows: int) -> float:
        if steps >= (5 if n_rows < 2000 else 15):
            return 1.1  # rows that nothing holds back drift outwards for ever, and must not hold up the width
        # The few rows of a rare column hardly show in a mean, yet once left behind they stall every step.
        return float(np.clip(200 / n_rows, 1e-3, 0.3))

    def curvature(self, m: Array) -> Array:
        lowest, highest = self.slopes
        root = np.sqrt(1 + ((m - self.loss.corner) / self.width) ** 2)
        return (highest - lowest) / (2 * self.width) / (root * (1 + root))

    def _slope(self, m: Array) -> Array:
        lowest, highest = self.slopes
        x = (m - self.loss.corner) / self.width
        root = np.sqrt(1 + x * x)
        short = (highest - lowest) / 2 * (1 + 1 / (root + np.abs(x))) / (1 + root)
        return np.where(x > 0, highest - short, lowest + short)

    def _offset(self, m: Array, slope: Array) -> Array:
        return m - self.loss.corner
