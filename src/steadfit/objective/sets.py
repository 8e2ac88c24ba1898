"""Norms, their balls, and epigraphs."""

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.objective.penalty import ConvexSet, Penalty
from steadfit.objective.roots import bracket
from steadfit.objective.separable import Box, Lp


@dataclass(frozen=True)
class Norm(Penalty):
    """‖w‖_p itself, not its p-th power; p may be infinite."""

    p: float = 2.0

    def __post_init__(self) -> None:
        if not self.p >= 1:
            raise InputError(f"Lp is a norm only for p >= 1, not {self.p}.")

    @property
    def dual(self) -> "Norm":
        return Norm(np.inf if self.p == 1 else 1 / (1 - 1 / self.p))

    def value(self, w: Array) -> float:
        largest = np.abs(w).max(initial=0)
        return float(largest * np.linalg.norm(np.ravel(w) / largest, self.p)) if largest else 0.0

    def prox(self, v: Array, step: float) -> Array:
        return v - Ball(self.dual.p, step).project(v)

    def conjugate(self, q: Array) -> float:
        return 0.0 if self.dual.value(q) <= 1 else np.inf

    def dual_scale(self, q: Array) -> float:
        size = self.dual.value(q)
        return 1.0 if size < 1 - 1e-14 else (1 - 1e-14) / size


@dataclass(frozen=True)
class Ball(ConvexSet):
    """The weights with ‖w‖_p <= radius."""

    p: float = 2.0
    radius: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.radius < np.inf:
            raise InputError(f"radius must be a positive number, not {self.radius}.")
        Norm(self.p)

    @property
    def norm(self) -> Norm:
        return Norm(self.p)

    def __contains__(self, w: Array) -> bool:
        return self.norm.value(np.asarray(w, dtype=float)) <= self.radius * (1 + 1e-12)

    def project(self, v: Array) -> Array:
        return self.prox(np.asarray(v, dtype=float), 1.0)

    def prox(self, v: Array, step: float | Array) -> Array:
        """`step` may differ between weights, which projects in that metric."""
        if self.p == np.inf:
            return Box(-self.radius, self.radius).project(v)
        if self.norm.value(v) <= self.radius:
            return v
        if self.p == 2 and np.ndim(step) == 0:
            return self.pull_in(v)
        if self.p == 1:
            return self.pull_in(Lp(1).prox(v, step * self._threshold(np.abs(v), step)))
        power = Lp(self.p)
        guess = self.norm.value(v) / self.radius ** (self.p - 1) / np.mean(step)
        _, multiplier = bracket(lambda t: self.radius - self.norm.value(power.prox(v, t * step)), guess)
        return self.pull_in(power.prox(v, multiplier * step))

    def conjugate(self, q: Array) -> float:
        return self.radius * self.norm.dual.value(q)

    def pull_in(self, w: Array) -> Array:
        """`w`, scaled down to the surface if it is outside."""
        return w * (self.radius / max(self.norm.value(w), self.radius))

    def _threshold(self, size: Array, step: float | Array) -> float:
        """The t with Σ max(size − t·step, 0) = radius, by Michelot's algorithm."""
        steps = np.broadcast_to(step, size.shape)
        while True:
            threshold = (size.sum() - self.radius) / steps.sum()
            kept = size > threshold * steps
            if kept.all() or not kept.any():
                return float(threshold)
            size, steps = size[kept], steps[kept]


@dataclass(frozen=True)
class Epigraph(ConvexSet):
    """The points (x, t) with function(x) <= t; t is the last coordinate."""

    function: Penalty

    def project(self, v: Array) -> Array:
        v = np.asarray(v, dtype=float)
        x, height = v[:-1], v[-1]
        if self.function.value(x) <= height:
            return v
        _, lift = bracket(lambda t: height + t - self.function.value(self.function.prox(x, t)), 1.0)
        return np.append(self.function.prox(x, lift), height + lift)
