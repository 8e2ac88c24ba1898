"""The data as the caller gave them, in batches of rows, and a first look at them."""

from typing import Any, NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.matrix import Dense, Matrix, Moments, as_matrix
from steadfit.solve.data.rows import LocalRows, Rows
from steadfit.threads import even_slices, thread_count

_THREADED_CELLS = 500_000  # below this, waking a thread costs more than it saves


class Batch(NamedTuple):
    """Some of the rows, as the caller gave them."""

    matrix: Matrix
    y: Array
    weights: Array
    copies: Array  # how many observations each row stands for; validation leaves one out at a time

    @classmethod
    def of(cls, matrix: Matrix, y: Array, weights: Array | None) -> "Batch":
        """Whole-number weights count as repeated rows."""
        ones = np.broadcast_to(1.0, len(y))
        if weights is None:
            return cls(matrix, y, ones, ones)
        return cls(matrix, y, weights, weights if (weights == np.rint(weights)).all() else weights > 0)


class Survey(NamedTuple):
    """What one pass learns of the data."""

    n_rows: int
    size: int
    n_soft: int
    n_dense_rows: int
    n_observations: float
    columns: Moments
    targets: Moments

    @classmethod
    def of(cls, batches: Rows) -> "Survey":
        return cls(*batches.total(_survey))


def local_batches(X: Any, y: Array, weights: Array | None, outputs: int = 1) -> LocalRows:
    """Data in memory, cut into one `Batch` a thread."""
    matrix = as_matrix(X)
    n = matrix.shape[0]
    if not len(y) == n > 0 or (weights is not None and len(weights) != n):
        raise InputError(f"X has {n} rows; y and the weights need one entry for each.")
    _, *columns = Batch.of(matrix, y, None if weights is None else np.asarray(weights, float))
    work = matrix.size * (1 + outputs // 3) + 30 * n * outputs
    parts = even_slices(n, min(thread_count(), work // _THREADED_CELLS))
    return LocalRows(
        [Batch(matrix.rows(part), *(column[part] for column in columns)) for part in parts], matrix
    )


def _survey(batch: Batch) -> tuple[Any, ...]:
    matrix, y, weights = batch.matrix, batch.y, np.array(batch.weights)
    n, total = len(y), float(weights.sum())
    targets, n_soft = Moments(total, np.zeros(()), np.zeros(())), 0
    with np.errstate(all="ignore"):
        if y.ndim == 1 and y.dtype.kind == "f" and total:
            mean = weights @ y / total
            targets = Moments(total, mean, weights @ (y - mean) ** 2 / total)
            n_soft = int(np.count_nonzero(np.abs(y) != 1))
        counts = (n, matrix.size, n_soft, n * isinstance(matrix, Dense), float(batch.copies.sum()))
        return *counts, matrix.moments(weights), targets
