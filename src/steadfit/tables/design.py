"""The design matrix: features in the form that linear and kernel models need."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.matrix import Blocks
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
        mean, deviation, has_missing = _moments(features.numbers, weights)
        if not standardise:
            return cls(mean, np.flatnonzero(has_missing))
        varies = deviation > 16 * np.finfo(float).eps * np.abs(mean)
        return cls(
            mean, np.flatnonzero(has_missing), np.where(varies, deviation, 1.0), _peaks(features.sparse)
        )

    def matrix(self, features: Features) -> DenseOrSparse:
        """Dense, or CSR when there is text or there are many levels."""
        blocks = self.blocks(features, features.numbers.dtype, self.has_few_levels(features))
        return side_by_side([blocks.dense] if blocks.sparse is None else [blocks.dense, blocks.sparse])

    def has_few_levels(self, features: Features) -> bool:
        return sum(features.level_counts) <= max(_MOST_DENSE_LEVELS, len(self.mean))

    def blocks(self, features: Features, dtype: np.dtype, dense_levels: bool) -> Blocks:
        counts, sparse = features.level_counts, []
        if counts and not dense_levels:
            sparse.append(_one_hot(features.codes, counts, dtype))
        if (block := features.sparse) is not None:
            block = block if self.sparse_scale is None else block @ sp.diags_array(1 / self.sparse_scale)
            sparse.append(block.astype(dtype, copy=False))
        dense = self._dense(features, counts if dense_levels else [], dtype)
        return Blocks(dense, side_by_side(sparse) if sparse else None)

    def _dense(self, features: Features, counts: list[int], dtype: np.dtype) -> Array:
        """The numbers, their indicators, and the levels in `counts`, with no large temporary array."""
        numbers = features.numbers
        if self.scale is None and not len(self.gaps) + len(counts) and not np.isnan(numbers.sum()):
            return numbers.astype(dtype, copy=False)
        result = np.empty((len(numbers), len(self.mean) + len(self.gaps) + sum(counts)), dtype)
        values, gaps, levels = np.split(result, np.cumsum([len(self.mean), len(self.gaps)]), axis=1)
        for rows in _row_slices(result):
            missing = np.isnan(numbers[rows])
            filled = np.where(missing, self.mean, numbers[rows])
            values[rows] = filled if self.scale is None else (filled - self.mean) / self.scale
            gaps[rows] = missing[:, self.gaps]
            if counts:
                levels[rows] = _one_hot(features.codes[rows], counts, dtype).toarray()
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
    index_type = sp.get_index_dtype(maxval=codes.size)
    columns = (codes + np.cumsum([0, *counts[:-1]], dtype=index_type))[known]
    starts = np.zeros(len(codes) + 1, index_type)
    np.cumsum(known.sum(axis=1), out=starts[1:])
    return sp.csr_array((np.ones(len(columns), dtype), columns, starts), shape=(len(codes), sum(counts)))
