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


def spread(scores: Array) -> float:
    """The typical size of the part of `scores` that tells classes apart; never zero."""
    centred = per_class(scores - scores.mean(axis=0))
    return float((centred - centred.mean(axis=1, keepdims=True)).std()) + 1e-9


def class_probabilities(scores: Array) -> Array:
    """From scores shaped (rows, outputs). Each class lies together in memory, for long inner loops."""
    if scores.shape[1] > 1:
        return shares(np.ascontiguousarray(scores.T)).T
    odds = np.ones((2, len(scores)))
    np.exp(scores[:, 0].clip(-700, 700), out=odds[1], dtype=float)
    odds *= 1 / odds.sum(axis=0)
    return odds.T
