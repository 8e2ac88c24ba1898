"""The logistic loss of many classes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Softmax:
    """log Σ exp(scale·score) − scale·score[y], with one score a class."""

    scale: float = 1.0
    smooth = convex = True
