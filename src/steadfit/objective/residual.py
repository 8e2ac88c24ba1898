"""Regression losses: functions of the residual r = score − y."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit.errors import InputError
from steadfit.objective.loss import Piecewise


@dataclass(frozen=True)
class Squared(Piecewise):
    """r² / 2."""

    width = 1.0
    slopes = (-np.inf, np.inf)


@dataclass(frozen=True)
class Absolute(Piecewise):
    """|r|."""

    slopes = (-1.0, 1.0)


@dataclass(frozen=True)
class Huber(Piecewise):
    """r² / 2 up to |r| = delta, then delta·(|r| − delta / 2)."""

    delta: float = 1.0
    width = 1.0

    def __post_init__(self) -> None:
        if not self.delta > 0:
            raise InputError(f"The Huber loss needs a positive delta, not {self.delta}.")

    @cached_property
    def slopes(self) -> tuple[float, float]:
        return -self.delta, self.delta


@dataclass(frozen=True)
class Quantile(Piecewise):
    """The pinball loss: level·|r| for a score below y, (1 − level)·|r| for one above."""

    level: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise InputError(f"The quantile level must be between 0 and 1, not {self.level}.")

    @cached_property
    def slopes(self) -> tuple[float, float]:
        return -self.level, 1 - self.level
