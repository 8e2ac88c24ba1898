"""A loss bound to labels: the terms of the objective as functions of the rows' scores z."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.objective import Loss, Softmax


class Terms(ABC):
    @abstractmethod
    def value(self, z: Array) -> Array: ...

    @abstractmethod
    def slope(self, z: Array) -> Array: ...

    @abstractmethod
    def curvature(self, z: Array) -> Array:
        """Never negative. For `SoftmaxTerms`, the probabilities, which determine it."""

    @abstractmethod
    def dual(self, z: Array, move: Array | None) -> tuple[Array, Array]:
        """The slope at z + move to first order, held in the conjugate's domain, and the conjugate there."""

    def value_and_slope(self, z: Array) -> tuple[Array, Array]:
        return self.value(z), self.slope(z)

    def hessian_product(self, curvature: Array, move: Array) -> Array:
        """How the slope changes along `move`."""
        return curvature * move


@dataclass(frozen=True)
class MarginTerms(Terms):
    """loss(y·z) for y = ±1."""

    loss: Loss
    y: Array | float

    def value(self, z: Array) -> Array:
        return self.loss.value(self.y * z)

    def slope(self, z: Array) -> Array:
        return self.y * self.loss.slope(self.y * z)

    def value_and_slope(self, z: Array) -> tuple[Array, Array]:
        value, slope = self.loss.value_and_slope(self.y * z)
        return value, self.y * slope

    def curvature(self, z: Array) -> Array:
        curvature = self.loss.curvature(self.y * z)
        if self.loss.convex:
            return curvature
        return np.maximum(curvature, 0.05 * np.abs(self.loss.slope(self.y * z)))

    def dual(self, z: Array, move: Array | None) -> tuple[Array, Array]:
        slope, conjugate = _linearised(self.loss, self.y * z, None if move is None else self.y * move)
        return self.y * slope, conjugate


@dataclass(frozen=True)
class ResidualTerms(Terms):
    """loss(z − y)."""

    loss: Loss
    y: Array

    def value(self, z: Array) -> Array:
        return self.loss.value(z - self.y)

    def slope(self, z: Array) -> Array:
        return self.loss.slope(z - self.y)

    def value_and_slope(self, z: Array) -> tuple[Array, Array]:
        return self.loss.value_and_slope(z - self.y)

    def curvature(self, z: Array) -> Array:
        return np.abs(self.loss.curvature(z - self.y))

    def dual(self, z: Array, move: Array | None) -> tuple[Array, Array]:
        slope, conjugate = _linearised(self.loss, z - self.y, move)
        return slope, conjugate + slope * self.y


@dataclass(frozen=True)
class SoftTerms(Terms):
    """p·loss(z) + (1 − p)·loss(−z) for the soft label y = 2p − 1."""

    loss: Loss
    y: Array

    def value(self, z: Array) -> Array:
        return self._mixed(lambda terms: terms.value(z))

    def slope(self, z: Array) -> Array:
        return self._mixed(lambda terms: terms.slope(z))

    def curvature(self, z: Array) -> Array:
        return np.abs(self._mixed(lambda terms: terms.curvature(z)))

    def dual(self, z: Array, move: Array | None) -> tuple[Array, Array]:
        slope, conjugate = self._mixed(lambda terms: np.array(terms.dual(z, move)))
        return slope, conjugate

    def _mixed(self, formula: Callable[[MarginTerms], Array]) -> Array:
        positive, negative = (formula(MarginTerms(self.loss, sign)) for sign in (1.0, -1.0))
        return (1 + self.y) / 2 * positive + (1 - self.y) / 2 * negative


@dataclass(frozen=True)
class TiltedTerms(Terms):
    """`SoftTerms` of a loss with an `odd_slope`: the nearer hard label's term plus a line.

    In this form it is plainly convex even for the y beyond ±1 that the noise correction gives.
    """

    hard: MarginTerms
    tilt: Array

    def value(self, z: Array) -> Array:
        return self.hard.value(z) + self.tilt * z

    def slope(self, z: Array) -> Array:
        return self.hard.slope(z) + self.tilt

    def curvature(self, z: Array) -> Array:
        return self.hard.curvature(z)

    def dual(self, z: Array, move: Array | None) -> tuple[Array, Array]:
        slope, conjugate = self.hard.dual(z, move)
        return slope + self.tilt, conjugate


@dataclass(frozen=True)
class SoftmaxTerms(Terms):
    """y holds each row's class, or a row of shares that sums to 1."""

    loss: Softmax
    y: Array

    def value(self, z: Array) -> Array:
        return self.value_and_slope(z)[0]

    def slope(self, z: Array) -> Array:
        return self._slope(self.curvature(z))

    def value_and_slope(self, z: Array) -> tuple[Array, Array]:
        shifted, probabilities, total = self._softmax(z)
        given = shifted[self._cells] if self.y.ndim == 1 else (shifted * self.y).sum(axis=1)
        return np.log(total) - given, self._slope(probabilities)

    def curvature(self, z: Array) -> Array:
        return self._softmax(z)[1]

    def hessian_product(self, curvature: Array, move: Array) -> Array:
        change = curvature * move
        change -= curvature * change.sum(axis=1, keepdims=True)
        return change if self.loss.scale == 1 else self.loss.scale**2 * change

    def dual(self, z: Array, move: Array | None) -> tuple[Array, Array]:
        probabilities = self.curvature(z)
        if move is not None:
            probabilities = np.maximum(
                probabilities + self.hessian_product(probabilities, move) / self.loss.scale, 1e-300
            )
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return self._slope(probabilities), (probabilities * np.log(probabilities)).sum(axis=1)

    def _softmax(self, z: Array) -> tuple[Array, Array, Array]:
        shifted = z - z.max(axis=1, keepdims=True)
        if self.loss.scale != 1:
            shifted *= self.loss.scale
        probabilities = np.exp(np.maximum(shifted, -200))
        total = probabilities.sum(axis=1)
        probabilities /= total[:, None]
        return shifted, probabilities, total

    def _slope(self, probabilities: Array) -> Array:
        if self.y.ndim == 2:
            return self.loss.scale * (probabilities - self.y)
        slope = self.loss.scale * probabilities
        slope[self._cells] = 0
        slope[self._cells] = -slope.sum(axis=1)  # p − 1 itself would lose its digits as p nears 1
        return slope

    @property
    def _cells(self) -> tuple[Array, Array]:
        return np.arange(len(self.y)), self.y


def bind(loss: Loss | Softmax, y: Array, task: str) -> Terms:
    """`task` says what y holds: "regression" targets, "hard" labels or "soft" ones."""
    if isinstance(loss, Softmax):
        return SoftmaxTerms(loss, y)
    if task == "regression":
        return ResidualTerms(loss, y)
    if task == "hard":
        return MarginTerms(loss, y)
    if loss.odd_slope is None:
        return SoftTerms(loss, y)
    nearer = np.where(y < 0, -1.0, 1.0)
    return TiltedTerms(MarginTerms(loss, nearer), (y - nearer) * loss.odd_slope / 2)


def _linearised(loss: Loss, m: Array, move: Array | None) -> tuple[Array, Array]:
    slope = (loss.slope(m) if move is None else loss.slope(m) + loss.curvature(m) * move).clip(*loss.slopes)
    return slope, loss.conjugate(slope)
