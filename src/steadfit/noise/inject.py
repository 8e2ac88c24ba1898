"""Flip labels on purpose: uniformly, by class or by instance."""

from typing import Any

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array, percentile_ranks
from steadfit.errors import InputError

Seed = int | np.random.Generator | None


def flip_labels(y: Any, noise: float | Array, *, classes: Any = None, rng: Seed = None) -> Array:
    """A copy of the labels `y`, some of them changed at random.

    `noise` is the chance of a flip to a random other class, as one number or as one for each row; or it is a
    matrix [true class, given label] over the sorted classes. Name the `classes` if `y` lacks some.
    """
    rng, labels, chances = np.random.default_rng(rng), np.asarray(y), np.asarray(noise, dtype=float)
    names = np.unique(labels if classes is None else classes)
    if labels.ndim != 1 or len(names) < 2 or not np.isin(labels, names).all():
        raise InputError(
            "y must hold one label a row, out of at least two classes. Name them all in `classes`."
        )
    if not np.all((chances >= 0) & (chances <= 1)):
        raise InputError("noise must hold chances between 0 and 1, such as 0.2 for 20%.")
    codes, draws, count = np.searchsorted(names, labels), rng.random(len(labels)), len(names)
    if chances.shape in ((), labels.shape):
        return names[(codes + (draws < chances) * rng.integers(1, count, len(codes))) % count]
    if chances.shape != (count, count) or not np.allclose(chances.sum(axis=1), 1):
        raise InputError(
            f"noise must be one chance, one for each of the {len(labels)} rows, or a {count} x {count} "
            "matrix whose rows sum to 1."
        )
    # Row k of the matrix covers the interval from k to k + 1, so one search serves all classes.
    ends = np.cumsum(chances / chances.sum(axis=1, keepdims=True))
    cells = np.searchsorted(ends, codes + draws, side="right") - codes * count
    return names[cells.clip(0, count - 1)]


def pair_noise(n_classes: int, rate: float) -> Array:
    """The noise matrix that mistakes each class for the next. Of two classes, only the first is mistaken."""
    matrix = (1 - rate) * np.eye(n_classes) + rate * np.roll(np.eye(n_classes), 1, axis=1)
    if n_classes == 2:
        matrix[1] = 0, 1
    return matrix


def instance_noise(X: Any, rate: float, *, rng: Seed = None) -> Array:
    """A chance for each row, with mean `rate`, that rises along a random direction of the numbers in X."""
    if not sp.issparse(X):
        X = np.asarray(X, dtype=float)
        X = np.nan_to_num((X - np.nanmean(X, axis=0)) / (np.nanstd(X, axis=0) + 1e-300))
    position = percentile_ranks(X @ np.random.default_rng(rng).standard_normal(X.shape[1]))
    return rate + min(rate, 1 - rate) * (2 * position - 1)
