"""The logistic loss of many classes, and the way from scores to probabilities."""

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array


@dataclass(frozen=True)
class Softmax:
    """log Σ exp(scale·score) − scale·score[y], with one score a class."""

    scale: float = 1.0
    smooth = convex = True


def shares(scores: Array) -> Array:
    """The sigmoid of one output, or the softmax of several. Both arrays are shaped (outputs, rows)."""
    if len(scores) == 1:
        with np.errstate(over="ignore"):
            odds = np.exp(np.negative(scores))
        odds += 1
        return np.reciprocal(odds, out=odds)
    odds = scores - scores.max(axis=0)
    np.exp(odds, out=odds)
    odds *= 1 / odds.sum(axis=0)
    return odds


def per_class(scores: Array) -> Array:
    """One column a class, from one an output: two classes have one output, the score of the second."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def class_probabilities(scores: Array) -> Array:
    """Shaped (rows, classes), from scores shaped (rows, outputs)."""
    return np.ascontiguousarray(shares(per_class(scores).T).T)
