"""Classification losses, or potentials: functions of the margin m = y·score, with y = ±1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.objective.loss import Loss, Piecewise


def _exp(x: Array) -> Array:
    # The cap keeps a wild trial step finite, squares included; the floor avoids slow subnormals.
    return np.exp(np.asarray(x, dtype=float).clip(-700, 300))


def _entropy_term(p: Array) -> Array:
    """p·log(p), which is 0 at 0 and +∞ below."""
    return np.where(p >= 0, p * np.log(np.maximum(p, 1e-300)), np.inf)


@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp(−scale·m)). LogitBoost's potential has scale 2."""

    scale: float = 1.0
    smooth = convex = True

    def __post_init__(self) -> None:
        if not self.scale > 0:
            raise InputError(f"The logistic loss needs a positive scale, not {self.scale}.")

    def value(self, m: Array) -> Array:
        m = -self.scale * m
        return np.maximum(np.log1p(_exp(m)), m)

    def slope(self, m: Array) -> Array:
        return -self.scale / (1 + _exp(self.scale * m))

    def value_and_slope(self, m: Array) -> tuple[Array, Array]:
        odds = _exp(m := -self.scale * m)
        return np.maximum(np.log1p(odds), m), -self.scale * (odds / (1 + odds))

    def curvature(self, m: Array) -> Array:
        odds = _exp(self.scale * m)
        return self.scale**2 / (odds + 2 + 1 / odds)

    def conjugate(self, s: Array) -> Array:
        p = -s / self.scale
        return _entropy_term(p) + _entropy_term(1 - p)

    @cached_property
    def slopes(self) -> tuple[float, float]:
        return -self.scale, 0.0

    @cached_property
    def odd_slope(self) -> float:
        return -self.scale


@dataclass(frozen=True)
class Exponential(Loss):
    """exp(−m), the potential of AdaBoost."""

    smooth = convex = True
    slopes = (-np.inf, 0.0)

    def value(self, m: Array) -> Array:
        return _exp(-m)

    def slope(self, m: Array) -> Array:
        return -_exp(-m)

    def curvature(self, m: Array) -> Array:
        return _exp(-m)

    def conjugate(self, s: Array) -> Array:
        return _entropy_term(-s) + s


@dataclass(frozen=True)
class MadaBoost(Loss):
    """1 − m up to 0, then exp(−m)."""

    smooth = convex = True
    slopes = (-1.0, 0.0)

    def value(self, m: Array) -> Array:
        return -self.slope(m) - np.minimum(m, 0)

    def slope(self, m: Array) -> Array:
        return -_exp(-np.maximum(m, 0))

    def curvature(self, m: Array) -> Array:
        return -self.slope(m) * (m >= 0)

    def conjugate(self, s: Array) -> Array:
        return np.where(s >= -1, _entropy_term(-s) + s, np.inf)


@dataclass(frozen=True)
class Hinge(Piecewise):
    """max(0, 1 − m), the loss of the support vector machine."""

    corner = 1.0
    slopes = (-1.0, 0.0)


@dataclass(frozen=True)
class SquaredHinge(Piecewise):
    """max(0, 1 − m)²."""

    corner = 1.0
    width = 0.5
    slopes = (-np.inf, 0.0)


@dataclass(frozen=True)
class LeakyHinge(Piecewise):
    """max(1 − m, leak·(1 − m)): the hinge at leak 0, the unhinged loss at leak 1."""

    leak: float = 0.1
    corner = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.leak <= 1:
            raise InputError(f"The leak must be between 0 and 1, not {self.leak}.")

    @cached_property
    def slopes(self) -> tuple[float, float]:
        return -1.0, -self.leak


@dataclass(frozen=True)
class Unhinged(Piecewise):
    """1 − m, the one convex loss that random flips cannot move."""

    corner = 1.0
    slopes = (-1.0, -1.0)


@dataclass(frozen=True)
class SquaredMargin(Piecewise):
    """(1 − m)² / 2, which is (score − y)² / 2."""

    corner = 1.0
    width = 1.0
    slopes = (-np.inf, np.inf)


@dataclass(frozen=True)
class GeneralisedCrossEntropy(Loss):
    """(1 − p^q) / q, where p = 1 / (1 + exp(−m)). Bounded and not convex, so it has no certificate."""

    q: float = 0.7
    smooth = True
    convex = False

    def __post_init__(self) -> None:
        if not 0 < self.q <= 1:
            raise InputError(f"q must be above 0 and at most 1, not {self.q}.")

    def value(self, m: Array) -> Array:
        return -np.expm1(-self.q * Logistic().value(m)) / self.q

    def slope(self, m: Array) -> Array:
        return _exp(-self.q * Logistic().value(m)) * Logistic().slope(m)


@dataclass(frozen=True)
class Sigmoid(Loss):
    """1 / (1 + exp(m)), the smoothed zero-one loss. Not convex, so it has no certificate."""

    smooth = True
    convex = False

    def value(self, m: Array) -> Array:
        return -Logistic().slope(m)

    def slope(self, m: Array) -> Array:
        return -Logistic().curvature(m)


@dataclass(frozen=True)
class ZeroOne(Loss):
    """1 for an error and 0 otherwise. For measuring and drawing: it has no slope to train on."""

    smooth = convex = False

    def value(self, m: Array) -> Array:
        return (m <= 0) * 1.0

    def slope(self, m: Array) -> Array:
        return np.zeros_like(m, dtype=float)


@dataclass(frozen=True)
class NoiseCorrected(Loss):
    """The loss whose mean over noisy labels is the mean of `loss` over true ones.

    `noise` is the share of labels flipped to another class at random, or a matrix
    [true class, given label]. With a share η and two classes it is the potential
    ((1 − η)·loss(m) − η·loss(−m)) / (1 − 2η). The logistic, squared and unhinged losses stay
    convex under it; the hinge and exponential losses do not.
    """

    loss: Loss
    noise: float | Array

    def targets(self, n_classes: int) -> Array:
        """Row k holds the signed soft label that stands in for the given label k."""
        matrix = np.asarray(self.noise, dtype=float)
        if matrix.ndim == 0:
            matrix = np.where(np.eye(n_classes), 1 - matrix, matrix / (n_classes - 1))
        if matrix.shape != (n_classes, n_classes) or matrix.min() < 0 or not np.allclose(matrix.sum(1), 1):
            raise InputError(
                f"noise must be a share, or a {n_classes} x {n_classes} matrix whose rows sum to 1."
            )
        if np.linalg.eigvals(matrix).real.min() < 1e-9:
            raise InputError(
                "At this noise the labels say nothing of the classes, so it cannot be corrected."
            )
        return np.linalg.inv(matrix)

    def value(self, m: Array) -> Array:
        kept, flipped = self._mix
        return kept * self.loss.value(m) + flipped * self.loss.value(-m)

    def slope(self, m: Array) -> Array:
        kept, flipped = self._mix
        return kept * self.loss.slope(m) - flipped * self.loss.slope(-m)

    @cached_property
    def _mix(self) -> Array:
        targets = self.targets(2)
        if not np.isclose(targets[0, 0], targets[1, 1]):
            raise InputError(
                "Unequal flip rates give each class its own loss; only LinearClassifier takes them."
            )
        return targets[0]
