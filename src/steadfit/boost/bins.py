"""Columns of numbers become columns of small codes, once, for any number of fits."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse as sp

from ..arrays import Array
from ..compiled import compiled
from ..threads import even_slices, parallel_map

MAX_BINS = 65_535
_QUANTILE_ROWS = 50_000
_BLOCK_CELLS = 100_000


@dataclass(frozen=True)
class Binned:
    """X as codes: 0 is a missing cell, and a code c > 0 means `edges[c - 1] < x <= edges[c]`.

    Column j has the edges `edges[offsets[j]:offsets[j + 1]]`, which run from -inf to +inf. Histograms read
    the codes by row and splits read them by column, so both layouts are kept.
    """

    by_row: Array
    by_column: Array
    edges: Array
    offsets: Array

    @classmethod
    def of(cls, X: Any, max_bins: int = 255, weights: Array | None = None) -> Self:
        """Bin a dense or CSR X at weighted quantiles. A column of up to `max_bins` values loses nothing."""
        count, width = X.shape
        sample: Array | slice = slice(None)
        if count > (size := max(_QUANTILE_ROWS, 8 * max_bins)):
            sample = np.sort(np.random.default_rng(0).choice(count, size, replace=False))
        sampled, sample_weights = X[sample], None if weights is None else weights[sample]
        sampled = sampled.tocsc() if sp.issparse(X) else sampled
        column_edges = parallel_map(
            lambda j: _edges(dense(sampled[:, j]), sample_weights, max_bins), range(width)
        )
        sizes = [len(edges) for edges in column_edges]
        edges, offsets = np.concatenate(column_edges), np.cumsum([0, *sizes], dtype=np.uint32)
        by_column = np.empty(X.shape[::-1], np.uint8 if max(sizes) <= 256 else np.uint16)
        by_row = np.empty(X.shape, by_column.dtype)

        def encode(rows: slice) -> None:
            codes = _encode(dense(X[rows].T), edges, offsets)
            by_column[:, rows], by_row[rows] = codes, codes.T

        parallel_map(encode, even_slices(count, count * width // _BLOCK_CELLS))
        return cls(by_row, by_column, edges, offsets)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.by_row.shape

    def take(self, rows: Array) -> Self:
        """The rows at the positions `rows`, in the same bins."""
        return type(self)(self.by_row.take(rows, 0), self.by_column.take(rows, 1), self.edges, self.offsets)


def dense(block: Any) -> Array:
    """A fresh float64 array in C order, so that the compiled loops meet one type whatever X is."""
    return np.array(block.toarray() if sp.issparse(block) else block, np.float64, order="C")


def _edges(column: Array, weights: Array | None, max_bins: int) -> Array:
    present = np.isfinite(column)
    if weights is None:
        values, masses = np.unique(column[present], return_counts=True)
    else:
        values, positions = np.unique(column[present], return_inverse=True)
        masses = np.bincount(positions, weights[present])
    below = np.arange(len(values) - 1)
    if len(values) > max_bins:
        # A value that fills many bins' worth of rows needs only one; the others share what it leaves.
        filled = np.cumsum(np.minimum(masses, masses.sum() / max_bins))
        quantiles = filled[-1] * np.arange(1, max_bins) / max_bins
        below = np.unique(np.searchsorted(filled[:-2], quantiles))
    low, high = values[below], values[below + 1]
    middle = low / 2 + high / 2
    return np.concatenate([[-np.inf], np.where(middle < high, middle, low), [np.inf]])


@compiled
def _encode(columns: Array, edges: Array, offsets: Array) -> Array:
    """A binary search that moves all rows in step, so that it has no branch to mispredict."""
    codes = np.empty(columns.shape, np.uint32)
    for j in range(len(columns)):
        x, found, own = columns[j], codes[j], edges[offsets[j] : offsets[j + 1]]
        for i in range(len(x)):
            found[i] = 1
        span = len(own) - 1
        while span > 1:
            half = span // 2
            for i in range(len(x)):
                found[i] += half * (x[i] > own[np.uint32(found[i] + half - 1)])
            span -= half
        for i in range(len(x)):
            found[i] *= x[i] == x[i]
    return codes
