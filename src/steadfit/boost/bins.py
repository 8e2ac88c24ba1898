"""Columns of numbers become columns of small codes, once, for any number of fits."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.compiled import compiled
from steadfit.threads import even_slices, parallel_map

MAX_BINS = 65_535
_QUANTILE_ROWS = 50_000
_BLOCK_CELLS = 100_000
_LOPSIDED = 0.8
_FEWEST_LOPSIDED = 8  # a second loop over each row's bins must save more than it costs

Cells = tuple[Array, Array, Array, Array, Array, Array, Array]


@dataclass(frozen=True)
class Binned:
    """X as codes: 0 is a missing cell, and a code c > 0 means `edges[c - 1] < x <= edges[c]`.

    Column j has the edges `edges[offsets[j]:offsets[j + 1]]`, which run from -inf to +inf, and the same
    run of bins in a histogram. Splits read the codes `by_column`. Histograms read them `by_row`, except in
    lopsided columns such as one-hot ones, where nearly all cells fall in the bin `usual[j]`: the sparse
    matrix `rare` marks the other bins that a row falls in, and a last bin that every row does.
    """

    by_column: Array
    by_row: Array
    rare: sp.csr_array
    usual: Array  # -1 where a column is not lopsided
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

        def encode(rows: slice) -> None:
            by_column[:, rows] = _encode(dense(X[rows].T), edges, offsets)

        parallel_map(encode, even_slices(count, count * width // _BLOCK_CELLS))
        usual = _usual_bins(by_column, offsets)
        by_row = np.ascontiguousarray(by_column[usual < 0].T)
        return cls(by_column, by_row, _rare_bins(by_column, usual, offsets), usual, edges, offsets)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.by_column.shape[::-1]

    def take(self, rows: Array) -> Self:
        """The rows at the positions `rows`, in the same bins."""
        by_column, by_row = self.by_column.take(rows, 1), self.by_row.take(rows, 0)
        return replace(self, by_column=by_column, by_row=by_row, rare=self.rare[rows])

    def cells(self, columns: Array) -> Cells:
        """What `fill` needs in order to count those columns."""
        plain = columns[self.usual[columns] < 0]
        indices = np.cumsum(self.usual < 0, dtype=np.uint32)[plain] - np.uint32(1)
        ends, bins = (
            part.astype(np.int32, copy=False).view(np.uint32)
            for part in (self.rare.indptr, self.rare.indices)
        )
        return self.by_row, indices, self.offsets[plain], ends, bins, self.usual, self.offsets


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


def _usual_bins(by_column: Array, offsets: Array) -> Array:
    sample = by_column[:, :: 1 + by_column.shape[1] // 500]
    # A code that fills most of a column is its median.
    code = np.sort(sample, axis=1, kind="stable")[:, sample.shape[1] // 2]
    lopsided = (sample == code[:, None]).mean(axis=1) >= _LOPSIDED
    return np.where(
        lopsided & (lopsided.sum() >= _FEWEST_LOPSIDED), (offsets[:-1] + code).astype(np.int64), -1
    )


def _rare_bins(by_column: Array, usual: Array, offsets: Array) -> sp.csr_array:
    count, total = by_column.shape[1], int(offsets[-1])
    if usual.max() < 0:
        return sp.csr_array((count, total + 1), dtype=bool)
    rows, bins = [np.arange(count, dtype=np.int32)], [np.full(count, total, np.int32)]
    for j in np.flatnonzero(usual >= 0):
        rows.append(np.flatnonzero(by_column[j] != int(usual[j] - offsets[j])).astype(np.int32))
        bins.append(by_column[j, rows[-1]] + np.int32(offsets[j]))
    indices = np.concatenate(rows), np.concatenate(bins)
    return sp.csr_array((np.ones(len(indices[0]), bool), indices), shape=(count, total + 1))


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
