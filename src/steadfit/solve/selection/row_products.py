"""The products X X' of the rows. Ridge regression on the dual needs only V X X', for a few rows V."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from steadfit.arrays import Array
from steadfit.compiled import compiled

_WIDTHS = 2, 8, 16  # each is compiled apart; the last fills a line of the cache


class DenseRowProducts:
    """`width` is how many rows it is best to pass at once."""

    width = 128

    def __init__(self, X: Array) -> None:
        self.X = X

    def __call__(self, V: Array) -> Array:
        return V @ self.X @ self.X.T


class SparseRowProducts:
    """Takes `width` rows at most. V X, which would not fit the cache, is never stored."""

    width = _WIDTHS[-1]

    def __init__(self, X: Any) -> None:
        columns = X.tocsc()
        self.data = columns.data.astype(np.float32, copy=False)
        self.rows, self.starts = columns.indices.astype(np.uint32), columns.indptr.astype(np.uint64)

    def __call__(self, V: Array) -> Array:
        shape = V.shape[1], next(width for width in _WIDTHS if width >= len(V))
        padded, out = _aligned_zeros(*shape), _aligned_zeros(*shape)
        padded[:, : len(V)] = V.T
        _add_products(self.data, self.rows, self.starts, padded, out, (0,) * shape[1])
        return np.ascontiguousarray(out.T[: len(V)])


def all_products(X: Any) -> Array:
    """X X' for a few sparse rows. Columns that many of them fill go faster as dense ones."""
    common = np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 10
    dense, sparse = X[:, common].toarray(), X[:, ~common]
    return dense @ dense.T + (sparse @ sparse.T).toarray()


def _aligned_zeros(count: int, width: int) -> Array:
    """No row straddles two lines of the cache."""
    flat = np.zeros((count + 1) * width, np.float32)
    return flat[-flat.ctypes.data // 4 % width :][: count * width].reshape(count, width)


def _column_product(_: Any, data: Any, rows: Any, V: Any, out: Any, start: Any, stop: Any, width: Any) -> Any:
    """out += x (x' V) for one sparse column x. Numba's own loops over so few lanes take twice as long."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, lanes = ir.VectorType(ir.FloatType(), len(width)), ir.VectorType(ir.IntType(32), len(width))
        data, rows, V, out = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:4], arguments, strict=False)
        )
        start, stop = arguments[4:6]

        def item(array: Any, entry: Any, kind: Any) -> Any:
            return builder.load(builder.gep(array, [entry], source_etype=kind), typ=kind)

        def line(array: Any, entry: Any) -> Any:
            row = builder.zext(item(rows, entry, lanes.element), entry.type)
            return builder.gep(builder.bitcast(array, vector.as_pointer()), [row], source_etype=vector)

        def add(target: Any, entry: Any, source: Any) -> None:
            value = builder.insert_element(vector(None), item(data, entry, vector.element), lanes.element(0))
            old, addend = (builder.load(place, typ=vector, align=4) for place in (target, source))
            term = builder.fmul(builder.shuffle_vector(value, value, lanes(None)), addend)
            builder.store(builder.fadd(old, term), target, align=4)

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, stop, start) as loop:
            add(total, loop.index, line(V, loop.index))
        with cgutils.for_range(builder, stop, start) as loop:
            add(line(out, loop.index), loop.index, total)

    return types.void(data, rows, V, out, start, stop, width), generate


_add_column: Any = intrinsic(_column_product)


@compiled
def _add_products(
    data: Array, rows: Array, starts: Array, V: Array, out: Array, width: tuple[int, ...]
) -> None:
    """`width` is as long as a row of V, since the compiler must know that number."""
    for column in range(len(starts) - 1):
        _add_column(data, rows, V, out, starts[column], starts[column + 1], width)
