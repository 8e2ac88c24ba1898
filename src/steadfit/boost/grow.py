"""The compiled loops that grow one tree from histograms.

Each row brings two or four `lanes`: its curvature, then one or three gradients. A histogram holds their sums
for each bin of each column, side by side, so that one vector instruction adds a row to a bin.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from steadfit.arrays import Array
from steadfit.boost.bins import Cells
from steadfit.compiled import compiled, compiled_in_place

# The fields of a node. Codes from LOW to HIGH go to LEFT and the others to LEFT + 1; a leaf has LEFT 0.
COLUMN, LOW, HIGH, LEFT = range(4)

# Rows take turns among copies of the leaf sums, so that no addition waits for the one before it.
COPIES = 4

# Gains closer than this are a tie, which the first candidate wins, whatever the order of the sums.
_TIE = 1e-10
_ROUTE_BLOCK = 4096


def _vector_addition(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """`array[at : at + len(lanes)] += lanes` as one vector instruction, which Numba does not emit itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), len(lanes))
        addend = ir.Constant(vector, None)
        for lane in range(len(lanes)):
            addend = builder.insert_element(
                addend, builder.extract_value(arguments[2], lane), ir.IntType(32)(lane)
            )
        data = context.make_array(array)(context, builder, arguments[0]).data
        place = builder.bitcast(
            builder.gep(data, [arguments[1]], source_etype=ir.DoubleType()), vector.as_pointer()
        )
        builder.store(builder.fadd(builder.load(place, typ=vector, align=8), addend), place, align=8)

    return types.void(array, types.int64, lanes), generate


_add_at: Any = intrinsic(_vector_addition)


@compiled_in_place
def fill(histogram: Array, cells: Cells, curvature: Array, gradient: Array, rows: Array) -> None:
    """Sum the lanes of `rows` by bin."""
    by_row, indices, starts, rare_ends, rare_bins, usual, offsets = cells
    for at in range(len(histogram)):
        histogram[at] = 0.0
    has_rare, one = len(rare_bins) > 0, np.uint64(1)
    if len(gradient) == 1:
        for row in rows:
            pair = (curvature[row], gradient[0, row])
            for j in range(len(indices)):
                _add_at(histogram, 2 * (starts[j] + by_row[row, indices[j]]), pair)
            if has_rare:
                for entry in range(rare_ends[row], rare_ends[row + one]):
                    _add_at(histogram, 2 * rare_bins[entry], pair)
    else:
        for row in rows:
            four = (curvature[row], gradient[0, row], gradient[1, row], gradient[2, row])
            for j in range(len(indices)):
                _add_at(histogram, 4 * (starts[j] + by_row[row, indices[j]]), four)
            if has_rare:
                for entry in range(rare_ends[row], rare_ends[row + one]):
                    _add_at(histogram, 4 * rare_bins[entry], four)
    # The usual bin of a lopsided column holds what its other bins leave of the total.
    width = 1 + len(gradient)
    for j in range(len(usual) if has_rare else 0):
        for lane in range(width if usual[j] >= 0 else 0):
            rest = histogram[len(histogram) - width + lane]
            for place in range(np.int64(offsets[j]), np.int64(offsets[j + 1])):
                rest -= histogram[place * width + lane]
            histogram[usual[j] * width + lane] = rest


@compiled_in_place
def fill_four(sums: Array, by_column: Array, columns: Array, curvature: Array, gradient: Array) -> None:
    """Add every row to `sums[k]` by its code in `columns[k]`. With no rows to look up, it outruns `fill`."""
    a, b, c, d = by_column[columns[0]], by_column[columns[1]], by_column[columns[2]], by_column[columns[3]]
    first, second, third, fourth = sums[0], sums[1], sums[2], sums[3]
    for i in range(len(gradient)):
        pair = (curvature[i], gradient[i])
        _add_at(first, 2 * a[i], pair)
        _add_at(second, 2 * b[i], pair)
        _add_at(third, 2 * c[i], pair)
        _add_at(fourth, 2 * d[i], pair)


@compiled_in_place
def _best_split(
    histogram: Array, columns: Array, offsets: Array, wide: bool, ridge: float, least: float, vote: bool
) -> tuple[float, int, int, int]:
    """The gain, the column, and the codes that go left, of the best split.

    A side with sums G and H scores |G|² / (H + ridge), the fall of a Newton step; a side that may only
    vote ±1 scores |G|, which makes the best split the one of least weighted error.
    """
    width = np.uint64(4 if wide else 2)
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    h = a = b = c = 0.0
    for code in range(offsets[columns[0]], offsets[columns[0] + 1]):
        h += histogram[code * width]
        a += histogram[code * width + one]
        if wide:
            b += histogram[code * width + two]
            c += histogram[code * width + three]
    whole = abs(a) if vote else (a * a + b * b + c * c) / (h + ridge)
    least += _TIE * h
    bar = whole + _TIE * (whole + h)
    best: Any = (0.0, -1, 0, 0)
    if h < 2 * least:
        return best
    for j in columns:
        first, last = np.int64(offsets[j]), np.int64(offsets[j + 1]) - 1
        missing = histogram[np.uint64(first) * width]
        # Missing cells try both sides. Where there are none, they follow the greater part of the rows.
        for low in range(2 if missing > _TIE * h else 1):
            hl = al = bl = cl = 0.0
            for place in range(first + low, last):
                at = np.uint64(place) * width
                hl += histogram[at]
                al += histogram[at + one]
                left, right = al * al, (a - al) ** 2
                if wide:
                    bl += histogram[at + two]
                    cl += histogram[at + three]
                    left += bl * bl + cl * cl
                    right += (b - bl) ** 2 + (c - cl) ** 2
                if vote:
                    top, bottom = abs(al) + abs(a - al), 1.0
                else:
                    top = left * (h - hl + ridge) + right * (hl + ridge)
                    bottom = (hl + ridge) * (h - hl + ridge)
                if top > bar * bottom and hl >= least and h - hl >= least:
                    bar = top / bottom * (1 + _TIE)
                    side = low if missing > _TIE * h else np.int64(2 * hl < h)
                    best = (top / bottom - whole, np.int64(j), side, place - first)
    return best


@compiled_in_place
def _partition(rows: Array, spare: Array, codes: Array, low: int, high: int) -> int:
    """Move the rows that go left to the front, in order and without branches; return their number."""
    kept = moved = np.uint64(0)
    for row in rows:
        left = np.uint64(np.uint64(codes[row] - low) <= np.uint64(high - low))
        rows[kept] = row
        spare[moved] = row
        kept += left
        moved += np.uint64(1) - left
    for i in range(moved):
        rows[kept + i] = spare[i]
    return np.int64(kept)  # type: ignore[return-value]


@compiled
def grow(
    histograms: Array,
    cells: Cells,
    by_column: Array,
    columns: Array,
    curvature: Array,
    gradient: Array,
    rows: Array,
    max_depth: int,
    ridge: float,
    least: float,
    vote: bool,
    nodes: Array,
    gains: Array,
) -> int:
    """Write a tree for `rows` and `columns` into `nodes` and `gains`, and return its number of nodes.

    `histograms[0]` comes filled. Only the smaller child is counted from its rows: the larger one is what
    remains of the parent. The smaller is finished first, so that at most log2(rows) histograms are alive.
    """
    wide = len(gradient) > 1
    spare = np.empty((1, len(rows)), np.uint32)[0]
    waiting = np.empty((34, 4), np.int64)
    waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = 0, 0, len(rows), 1
    top, count = 0, 1
    while top >= 0 and count + 2 <= len(nodes):
        node, begin, end, depth = waiting[top, 0], waiting[top, 1], waiting[top, 2], waiting[top, 3]
        parent, last = histograms[top], depth == max_depth
        gain, j, low, high = _best_split(
            parent, columns, cells[-1], wide, ridge, least, vote and last and not wide
        )
        if j >= 0:
            nodes[node, COLUMN], nodes[node, LOW], nodes[node, HIGH] = j, low, high
            nodes[node, LEFT], gains[node] = count, gain
            count += 2
        if j < 0 or last:
            top -= 1
            continue
        middle = begin + _partition(rows[begin:end], spare, by_column[j], low, high)
        small, large = (count - 2, begin, middle, depth + 1), (count - 1, middle, end, depth + 1)
        if middle - begin > end - middle:
            small, large = large, small
        child = histograms[top + 1]
        fill(child, cells, curvature, gradient, rows[small[1] : small[2]])
        for at in range(len(parent)):
            parent[at] -= child[at]
        for field in range(4):
            waiting[top, field], waiting[top + 1, field] = large[field], small[field]
        top += 1
    return count


@compiled_in_place
def route(nodes: Array, by_column: Array, reached: Array) -> None:
    """Write the leaf that each row reaches into `reached`.

    Every split looks at every row. With whole vectors of codes at a time, that beats walking down the tree.
    """
    code = by_column.dtype.type
    for begin in range(0, len(reached), _ROUTE_BLOCK):
        at = reached[begin : begin + _ROUTE_BLOCK]
        for i in range(len(at)):
            at[i] = 0
        for node in range(len(nodes)):
            if nodes[node, LEFT]:
                codes = by_column[nodes[node, COLUMN]][begin : begin + _ROUTE_BLOCK]
                low, high = code(nodes[node, LOW]), code(nodes[node, HIGH])
                here, left = np.uint16(node), np.uint16(nodes[node, LEFT])
                for i in range(len(at)):
                    child = np.uint16(left + np.uint16((codes[i] < low) | (codes[i] > high)))
                    at[i] = child if at[i] == here else at[i]


@compiled_in_place
def sum_by_leaf(reached: Array, gradient: Array, curvature: Array, sums: Array) -> None:
    """Add each row's gradient and curvature to `sums[output, copy, leaf]`."""
    for output in range(len(gradient)):
        own, first, second = sums[output], gradient[output], curvature[output]
        for i in range(len(reached)):
            at = i % COPIES * own.shape[1] + reached[i]
            _add_at(own, 2 * at, (np.float64(first[i]), np.float64(second[i])))


@compiled
def add_leaves(values: Array, reached: Array, scores: Array, step: float) -> None:
    """`scores += step * values[:, reached]`, with no array in between."""
    moves = np.empty(values.shape[1])
    for output in range(len(scores)):
        for leaf in range(len(moves)):
            moves[leaf] = step * values[output, leaf]
        own = scores[output]
        for i in range(len(reached)):
            own[i] += moves[reached[i]]
