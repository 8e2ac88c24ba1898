"""Conjugate gradients that solve (A + shift) x = b for any shift >= 0 from the same products with A.

Each row, or lane, has its own A and b. The recurrence for the shifts only adds positive numbers, so it holds
in float32, where that of Lanczos's method overflows.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array

_TINY = np.float32(1e-30)  # a lane that is solved takes steps of length 0


class Step(NamedTuple):
    """The residual's image before the step, and the share of its square that is `left` after it."""

    image: Array
    length: Array
    left: Array


def steps_of(times: Callable[[Array], tuple[Array, Array]], right: Array) -> Iterator[Step]:
    """`times(p)` gives A p and any linear image of p. A solution comes as its image."""
    residual, direction, size = right, right.copy(), _dots(right, right)
    carried: Array = np.zeros((), np.float32)
    for _ in range(right.shape[1]):
        product, image = times(direction)
        length = size / np.maximum(_dots(direction, product), _TINY)
        residual = residual - length * product
        size, previous = _dots(residual, residual), size
        left = size / np.maximum(previous, _TINY)
        yield Step(image - carried, length, left)
        carried = left * image
        direction *= left
        direction += residual


def solution(steps: Iterable[Step], shift: float, accuracy: float) -> Array:
    """Takes steps until each lane's residual has been down to that share of its b."""
    zero: Array = np.zeros((), np.float32)
    total = direction = zero
    scale = square = least = zero + 1
    excess: Array = zero + np.float32(shift)
    for image, length, left in steps:
        shrink = 1 / (1 + length * excess)
        direction = direction + scale * image
        total = total + length * shrink * direction
        square = square * (kept := left * shrink**2)
        least = np.minimum(least, square)  # the residual goes up and down, but the error only falls
        if not np.any(least > accuracy**2):
            break
        direction *= kept
        scale, excess = scale * shrink, np.float32(shift) + left * shrink * excess
    return total


class Replayed:
    """Steps that can be gone through again, and are worked out only once."""

    def __init__(self, steps: Iterator[Step]) -> None:
        self.steps, self.taken = steps, list[Step]()

    def __iter__(self) -> Iterator[Step]:
        yield from self.taken
        for step in self.steps:
            self.taken.append(step)
            yield step


def _dots(one: Array, other: Array) -> Array:
    return np.vecdot(one, other)[:, None]
