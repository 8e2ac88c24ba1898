"""The design matrix: features in the form that linear and kernel models need."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.tables.features import UNKNOWN, DenseOrSparse, Features, side_by_side

_MOST_DENSE_LEVELS = 256
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Design:
    """Columns: the numbers, a 0/1 column for each number in `gaps`, one-hot levels, the sparse block.

    A missing number becomes `mean`. With a `scale`, a number x becomes (x - mean) / scale.
    """

    mean: Array
    gaps: Array
    scale: Array | None = None
    sparse_scale: Array | None = None

    @classmethod
    def fit(cls, features: Features, *, standardise: bool = False, weights: Array | None = None) -> Design:
        """Standardising also shrinks each sparse column into [-1, 1], which leaves TF-IDF as it is."""
        mean, deviation, has_gaps = _moments(features.numbers, weights)
        if not standardise:
            return cls(mean, np.flatnonzero(has_gaps))
        varies = deviation > 16 * np.finfo(float).eps * np.abs(mean)
        return cls(mean, np.flatnonzero(has_gaps), np.where(varies, deviation, 1.0), _peaks(features.sparse))

    def matrix(self, features: Features, dtype: type | None = None) -> DenseOrSparse:
        """Dense, or CSR when there is text or there are many levels. `dtype` defaults to the numbers'."""
        numbers = self._numbers(features.numbers, dtype or features.numbers.dtype)
        blocks = [numbers, np.isnan(features.numbers[:, self.gaps]).astype(numbers.dtype)]
        if counts := features.level_counts:
            levels = _one_hot(features.codes, counts, numbers.dtype)
            stays_dense = features.sparse is None and sum(counts) <= max(_MOST_DENSE_LEVELS, numbers.shape[1])
            blocks.append(levels.toarray() if stays_dense else levels)
        if features.sparse is not None:
            block = features.sparse
            if self.sparse_scale is not None:
                block = block @ sp.diags_array(1 / self.sparse_scale)
            blocks.append(block.astype(numbers.dtype, copy=False))
        return side_by_side(blocks)

    def _numbers(self, numbers: Array, dtype: type | np.dtype) -> Array:
        if self.scale is None and not np.isnan(numbers.sum()):
            return numbers.astype(dtype, copy=False)
        result = np.empty(numbers.shape, dtype)
        for rows in _row_slices(numbers):
            filled = np.where(np.isnan(numbers[rows]), self.mean, numbers[rows])
            result[rows] = filled if self.scale is None else (filled - self.mean) / self.scale
        return result


def _row_slices(numbers: Array) -> list[slice]:
    """Slices short enough that temporary arrays stay in the cache."""
    step = 1 + _CELLS_AT_ONCE // (1 + numbers.shape[1])
    return [slice(start, start + step) for start in range(0, len(numbers), step)]


def _moments(numbers: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """Each column's mean and standard deviation over its filled cells, and whether any is missing."""
    weights = np.ones(len(numbers)) if weights is None else weights
    mass, absent, total, squares = np.zeros((4, numbers.shape[1]))
    for rows in _row_slices(numbers):
        missing = np.isnan(numbers[rows])
        absent += weights[rows] @ missing
        mass += weights[rows] @ ~missing
        total += weights[rows] @ np.where(missing, 0.0, numbers[rows])
    mass[mass == 0] = 1
    mean = total / mass
    for rows in _row_slices(numbers):
        squares += weights[rows] @ np.where(np.isnan(numbers[rows]), 0.0, numbers[rows] - mean) ** 2
    return mean, np.sqrt(squares / mass), absent > 0


def _peaks(block: sp.csr_array | None) -> Array | None:
    """max(1, largest magnitude) of each column, or None if that is 1 throughout."""
    if block is None or np.abs(block.data).max(initial=0) <= 1 + 1e-6:
        return None
    peaks = np.ones(block.shape[1])
    np.maximum.at(peaks, block.indices, np.abs(block.data))
    return peaks


def _one_hot(codes: Array, counts: list[int], dtype: np.dtype) -> sp.csr_array:
    known = codes != UNKNOWN
    index = sp.get_index_dtype(maxval=codes.size)
    columns = (codes + np.cumsum([0, *counts[:-1]], dtype=index))[known]
    starts = np.zeros(len(codes) + 1, index)
    np.cumsum(known.sum(axis=1), out=starts[1:])
    return sp.csr_array((np.ones(len(columns), dtype), columns, starts), shape=(len(codes), sum(counts)))
