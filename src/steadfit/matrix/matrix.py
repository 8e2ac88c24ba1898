"""Dense and sparse data behind the same operations. Neither ever changes the caller's arrays."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from steadfit.arrays import Array, aligned
from steadfit.matrix import loops
from steadfit.matrix.moments import Moments
from steadfit.threads import even_slices

_CACHE_BYTES = 3 << 20  # a block of this size is still in the cache when it is read again
_NARROW, _FEW_OUTPUTS = 128, 12  # beyond these, BLAS earns back the copies that it makes


class Matrix(ABC):
    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of stored values."""

    @abstractmethod
    def matvec(self, W: Array) -> Array:
        """X @ W, for a vector or a matrix W."""

    @abstractmethod
    def rmatvec(self, U: Array) -> Array:
        """Xᵀ @ U."""

    @abstractmethod
    def rows(self, which: slice | Array) -> "Matrix":
        """Those rows; a slice copies nothing."""

    @abstractmethod
    def columns(self, which: Array) -> "Matrix": ...

    @abstractmethod
    def moments(self, weights: Array) -> Moments: ...

    @abstractmethod
    def row_norms(self, centre: Array, scale: Array) -> Array:
        """‖(x − centre)·scale‖² of each row x."""

    @abstractmethod
    def gather(self, rows: Array, factors: Array, centre: Array, scale: Array, out: Array) -> None:
        """Write factor·(x − centre)·scale for those rows into the first columns of `out`."""

    @abstractmethod
    def row_arrays(self) -> tuple[Array, Array, Array] | None:
        """CSR's data, indices and row starts, with no indices if dense; None unless stored row by row."""

    @abstractmethod
    def blocks(self, outputs: int) -> list[slice]:
        """Runs of rows to process together when each row has that many scores."""

    def gram(
        self, weights: Array, centre: Array | None = None, scale: Array | None = None, dtype: Any = float
    ) -> Array:
        """Σ weight·aᵀa over the rows a = (x − centre)·scale; with a `centre`, each a ends in a 1."""
        d = self.shape[1]
        width = d + (centre is not None)
        rows = np.flatnonzero(weights)
        centre, scale = np.zeros(d) if centre is None else centre, np.ones(d) if scale is None else scale
        total = np.zeros((width, width))
        length = min(
            max(32_768 // width, 16 * width), max(2048, 2 * width)
        )  # in cache, yet long enough for BLAS
        for part in even_slices(len(rows), len(rows) // length + 1):
            factors = np.sqrt(weights[rows[part]])
            block = np.empty((len(factors), width), dtype)
            self.gather(rows[part], factors, centre, scale, block)
            block[:, d:] = factors[:, None]
            total += block.T @ block
        return total


@dataclass(frozen=True)
class Dense(Matrix):
    values: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values), self.values.shape[1]

    @property
    def size(self) -> int:
        return self.values.size

    def matvec(self, W: Array) -> Array:
        if not self._suits_loops(W):
            return (W.T @ self.values.T).T
        if W.ndim == 2:
            scores = np.zeros((len(self.values), W.shape[1]), order="F")
            loops.add_products(self.values, np.ascontiguousarray(W.T, float), scores, False)
            return scores
        out = np.empty(len(self.values))
        loops.dense_matvec(self.values, np.ascontiguousarray(W, float), out)
        return out

    def rmatvec(self, U: Array) -> Array:
        if not self._suits_loops(U):
            return (U.T @ self.values).T
        if U.ndim == 2:
            product = np.zeros((U.shape[1], self.shape[1]))
            loops.dense_rmatmat(self.values, np.ascontiguousarray(U.T, float), product)
            return product.T
        out = np.zeros(self.shape[1])
        loops.dense_rmatvec(self.values, np.ascontiguousarray(U, float), out)
        return out

    def rows(self, which: slice | Array) -> "Dense":
        if not isinstance(which, slice) and which.dtype != bool and self.values.flags.c_contiguous:
            return Dense(_read_only(self.values.take(which, axis=0)))  # it is quicker on short rows
        return Dense(_read_only(self.values[which]))

    def columns(self, which: Array) -> "Dense":
        if not self.values.flags.c_contiguous:
            return Dense(_read_only(self.values[:, which]))
        out = np.empty((len(self.values), len(which)), self.values.dtype)
        loops.dense_columns(self.values, which.astype(np.uint32), out)
        return Dense(_read_only(out))

    def row_arrays(self) -> tuple[Array, Array, Array] | None:
        if not self.values.flags.c_contiguous:
            return None
        starts = np.arange(0, self.size + 1, self.shape[1], dtype=np.uint64)
        return self.values.ravel(), _read_only(np.empty(0, np.uint32)), starts

    @cached_property
    def row_products(self) -> Array:
        """X Xᵀ."""
        if (n := len(self.values)) > _NARROW / 2 or not self.values.flags.c_contiguous:
            return self.values @ self.values.T
        loops.add_products(self.values, self.values, half := np.zeros((n, n)), True)
        return np.tril(half) + np.tril(half, -1).T

    @cached_property
    def row_root(self) -> "Dense":
        """Square, and with nearly the same `row_products`."""
        jitter = np.diag(1e-12 * self.row_products.diagonal() + 1e-300)
        return Dense(_read_only(np.ascontiguousarray(np.linalg.cholesky(self.row_products + jitter))))

    def minus(self, centre: Array) -> "Dense":
        return Dense(_read_only(self.values - centre))

    def moments(self, weights: Array) -> Moments:
        origin = self.values[weights.argmax()].astype(
            float
        )  # sums about a row lose nothing to a large offset
        sums, squares, total = np.zeros_like(origin), np.zeros_like(origin), float(weights.sum())
        loops.dense_moments(self.values, weights, origin, sums, squares)
        shift = sums / (total or 1)
        return Moments(total, origin + shift, np.maximum(squares / (total or 1) - shift**2, 0))

    def row_norms(self, centre: Array, scale: Array) -> Array:
        out = np.empty(len(self.values))
        loops.dense_row_norms(self.values, centre, scale, out)
        return out

    def gather(self, rows: Array, factors: Array, centre: Array, scale: Array, out: Array) -> None:
        loops.dense_gather(self.values, rows, factors, centre, scale, out)

    def blocks(self, outputs: int) -> list[slice]:
        n, d = self.shape
        row_bytes = 8 * (d + 6 * outputs)
        return even_slices(n, -(-n // max(_CACHE_BYTES // row_bytes, 16 * outputs, 64)))

    def gram(
        self, weights: Array, centre: Array | None = None, scale: Array | None = None, dtype: Any = float
    ) -> Array:
        n, d = self.shape
        # Rows that lie apart come from memory sooner if they are copied whole.
        if d > _NARROW or (d > _NARROW / 4 and np.count_nonzero(weights) < n / 2):
            return super().gram(weights, centre, scale, dtype)
        width = d + (centre is not None)
        # Rows whose length is a power of two would evict each other from the cache.
        block, out = aligned(width, 32 * min(n // 32 | 1, 13), dtype), np.zeros((width, width))
        centre, scale = np.zeros(d) if centre is None else centre, np.ones(d) if scale is None else scale
        loops.dense_gram(self.values, np.ascontiguousarray(weights, float), centre, scale, block, out)
        return out

    def _suits_loops(self, other: Array) -> bool:
        few = other.ndim == 1 or other.shape[1] <= min(_FEW_OUTPUTS, self.shape[1] // 8)
        return few and self.values.flags.c_contiguous


@dataclass(frozen=True)
class Sparse(Matrix):
    """CSR. Indices are unsigned, which spares the loops a test for negative ones, and in any order."""

    data: Array
    indices: Array
    starts: Array
    n_columns: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.n_columns

    @property
    def size(self) -> int:
        return int(self.starts[-1] - self.starts[0])

    def row_arrays(self) -> tuple[Array, Array, Array]:
        return self.data, self.indices, self.starts

    def matvec(self, W: Array) -> Array:
        out = np.zeros((self.shape[0], *W.shape[1:]))
        loop = loops.sparse_matvec if W.ndim == 1 else loops.sparse_matmat
        loop(*self.row_arrays(), np.ascontiguousarray(W, float), out)
        return out

    def rmatvec(self, U: Array) -> Array:
        out = np.zeros((self.n_columns, *U.shape[1:]))
        loop = loops.sparse_rmatvec if U.ndim == 1 else loops.sparse_rmatmat
        loop(*self.row_arrays(), np.ascontiguousarray(U, float), out)
        return out

    def rows(self, which: slice | Array) -> "Sparse":
        if not isinstance(which, slice):
            return _from_csr(self._csr()[which])
        first, last, _ = which.indices(self.shape[0])
        return Sparse(self.data, self.indices, self.starts[first : last + 1], self.n_columns)

    def columns(self, which: Array) -> "Sparse":
        position = np.full(self.n_columns, -1, np.int32)
        position[which] = np.arange(len(which))
        room = self.size + 1  # only the pages that are written take memory
        out = np.empty(room, self.data.dtype), np.empty(room, np.uint32), np.empty_like(self.starts)
        loops.sparse_columns(*self.row_arrays(), position, out)
        return Sparse(_read_only(out[0]), _read_only(out[1]), out[2], len(which))

    def moments(self, weights: Array) -> Moments:
        sums, total = np.zeros((self.n_columns, 2)), float(weights.sum())
        loops.sparse_moments(*self.row_arrays(), weights / (total or 1), sums)
        mean = sums[:, 0].copy()
        return Moments(total, mean, np.maximum(sums[:, 1] - mean**2, 0))

    def row_norms(self, centre: Array, scale: Array) -> Array:
        entries = slice(int(self.starts[0]), int(self.starts[-1]))
        squared = Sparse(
            _read_only(self.data[entries] ** 2),
            self.indices[entries],
            self.starts - self.starts[0],
            self.n_columns,
        )
        norms = squared.matvec(scale**2) - 2 * self.matvec(centre * scale**2) + np.sum((centre * scale) ** 2)
        return np.maximum(norms, 0)

    def gather(self, rows: Array, factors: Array, centre: Array, scale: Array, out: Array) -> None:
        Dense(_read_only(self._csr()[rows].toarray())).gather(
            np.arange(len(rows)), factors, centre, scale, out
        )

    def blocks(self, outputs: int) -> list[slice]:
        n, d = self.shape
        return even_slices(n, min(n * outputs // 50_000, self.size // (16 * d)))

    def gram(
        self, weights: Array, centre: Array | None = None, scale: Array | None = None, dtype: Any = float
    ) -> Array:
        n, d = self.shape
        if self.size > n * (12 + d / 6):  # BLAS on short dense runs of rows is then faster
            return super().gram(weights, centre, scale, dtype)
        half = np.zeros((d + (centre is not None),) * 2)
        loops.sparse_gram(*self.row_arrays(), weights, half)
        if centre is not None:
            sums, total = self.rmatvec(weights), weights.sum()
            half[:d, :d] -= np.outer(sums - total / 2 * centre, centre)
            half[d] = np.append(sums - total * centre, total / 2)
        if scale is not None:
            half[:d] *= scale[:, None]
            half[:, :d] *= scale
        return half + half.T

    @cached_property
    def by_column(self) -> tuple[tuple[Array, Array, Array], Array]:
        """CSC's data, indices and starts, in about half the memory; and the unit of each column's data."""
        index = np.uint16 if self.shape[0] < 2**16 else np.uint32
        columns = (
            np.empty(self.size, np.float32),
            np.empty(self.size, index),
            np.zeros(self.n_columns + 2, np.uint64),
        )
        loops.sparse_transpose(*self.row_arrays(), units := np.zeros(self.n_columns), columns)
        return columns, units

    def _csr(self) -> sparse.csr_array:
        entries = slice(int(self.starts[0]), int(self.starts[-1]))
        starts = (self.starts - self.starts[0]).astype(np.int32 if self.size < 2**31 else np.int64)
        return sparse.csr_array(
            (self.data[entries], self.indices[entries].view(np.int32), starts), self.shape
        )


def as_matrix(X: Any) -> Matrix:
    """Wrap an array or a SciPy sparse matrix. Dense and CSR data in float32 or float64 are not copied."""
    if isinstance(X, Matrix):
        return X
    if sparse.issparse(X):
        return _from_csr(X.tocsr())
    return Dense(_read_only(_floats(np.asarray(X))))


def _from_csr(X: Any) -> Sparse:
    if not X.has_canonical_format and _has_repeats(X):
        X = X.copy()
        X.sum_duplicates()
    indices = np.ascontiguousarray(X.indices, np.int32).view(np.uint32)
    data = np.ascontiguousarray(_floats(X.data))
    return Sparse(_read_only(data), _read_only(indices), X.indptr.astype(np.uint64), X.shape[1])


def _has_repeats(X: Any) -> bool:
    """Whether a row names a column twice. Text vectorisers leave indices unsorted, and sorting is slow."""
    indices = _read_only(np.ascontiguousarray(X.indices, np.int32).view(np.uint32))
    return loops.sparse_repeats(indices, X.indptr.astype(np.uint64), np.zeros(X.shape[1], np.uint32))


def _floats(values: Array) -> Array:
    return values if values.dtype in (np.float32, np.float64) else values.astype(float)


def _read_only(values: Array) -> Array:
    # Besides guarding the caller's data, it gives writable and memory-mapped arrays one compiled loop.
    view = values.view()
    view.flags.writeable = False
    return view
