"""Compiled sweeps of dual coordinate descent. `rows` is CSR; with no indices, each row is dense."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from steadfit.arrays import Array
from steadfit.compiled import compiled_in_place

# CSR's three arrays, then the shrinkage: the factor on each column's square, or nothing if all are 1.
RowArrays = tuple[Array, Array, Array, Array]

# The columns of the table that holds all that a visit to a row needs, in one line of the cache.
SLOPE, SIGN, CORNER, WEIGHT, LENGTH, LOGIT, GAIN = range(7)
# The entries of the intercept's state: its value, its column's squared length, and Σ weight·sign·slope.
VALUE, LEVERAGE, IMBALANCE = range(3)
_MOST_TURNS = 200
_AHEAD = 4  # rows


def _prefetching(_: Any, array: Any, at: Any) -> Any:
    """Ask memory for `array.flat[at]` without waiting. It may lie beyond the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, word = context.make_array(array)(context, builder, arguments[0]).data, ir.IntType(32)
        place = builder.gep(data, [arguments[1]], source_etype=context.get_data_type(array.dtype))
        place = builder.bitcast(place, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [place.type, word, word, word])
        call = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
        builder.call(call, [place, word(0), word(3), word(1)])

    return types.void(array, types.int64), generate


_prefetch: Any = intrinsic(_prefetching)


@compiled_in_place
def sweep(
    rows: RowArrays, order: Array, table: Array, shape: Array, slack: float, w: Array, intercept: Array
) -> tuple[int, float, float, float]:
    """Set each row's slope to its best value in turn, and move w by −weight·sign·(its change)·shrinkage·x.

    `shape` is a `Piecewise` loss's width and slopes, or empty for the logistic loss. Rows that sit on a
    limit by more than `slack` leave `order`. Returns how many stay, the gap met on the way, the typical
    violation, and the curvature with which the rows resist a shift of all scores.
    """
    data, indices, starts, shrinkage = rows
    kept, moved, gap, pushes, resistance = 0, 0, 0.0, 0.0, 0.0
    for place in range(len(order)):
        if place + 2 * _AHEAD < len(order):  # the processor cannot guess a random order
            _prefetch(starts, order[place + 2 * _AHEAD])
            _prefetch(table, order[place + 2 * _AHEAD] * table.shape[1])
            coming = np.uint64(order[place + _AHEAD])
            for k in range(
                starts[coming], min(starts[coming + np.uint64(1)], starts[coming] + np.uint64(128)), 8
            ):
                _prefetch(data, k)
                _prefetch(indices, k * (len(indices) > 0))
        i = np.uint64(order[place])
        first, last = starts[i], starts[i + np.uint64(1)]
        old, sign, weight = table[i, SLOPE], table[i, SIGN], table[i, WEIGHT]
        margin = sign * (_dot(data, indices, first, last, w) + intercept[VALUE]) - table[i, CORNER]
        if len(shape):
            width, lowest, highest = shape[0], shape[1], shape[2]
            push = margin - width * old
            if (old == lowest and push < -slack) or (old == highest and push > slack):
                continue
        if table[i, LENGTH] == 0:  # measured now, while the row is in the cache
            table[i, LENGTH] = _squared_length(data, indices, first, last, shrinkage)
        curvature = weight * (table[i, LENGTH] + intercept[LEVERAGE])
        if len(shape):
            inverse = 1 / (width + curvature + 1e-300)
            new = min(max(old + push * inverse, lowest), highest)
            ideal = min(max(margin / (width + 1e-300), lowest), highest)
            gap += weight * (ideal - old) * (margin - width * (ideal + old) / 2)
            pushes += push * push * (new != old)
            moved += new != old
            resistance += weight * inverse * (lowest < new < highest)
        else:
            ideal = -1 / (1 + np.exp(margin))
            gap += weight * (old - ideal) * (-margin - table[i, LOGIT]) / 2
            table[i, LOGIT], p = _logit(margin + curvature * old, curvature, table[i, LOGIT], -old)
            new, variance = -p, p * (1 - p)
            resistance += weight * variance / (1 + curvature * variance)
        order[kept], table[i, GAIN] = i, weight * curvature * (new - old) ** 2
        kept += 1
        if new != old:
            table[i, SLOPE], change = new, weight * sign * (old - new)
            _add(data, indices, first, last, shrinkage, change, w)
            intercept[VALUE] += intercept[LEVERAGE] * change
            intercept[IMBALANCE] += change
    return kept, gap, np.sqrt(pushes / max(moved, 1)), resistance


@compiled_in_place
def revisit(rows: RowArrays, order: Array, table: Array, shape: Array, w: Array, intercept: Array) -> int:
    """Sweep over those rows again while they gain clearly more than the last sweep did on average.

    Near copies with opposite labels take hundreds of turns to settle. Returns the number of visits.
    """
    bar, visits = 0.0, 0
    for i in order:
        bar += 1.5 * table[i, GAIN] / len(order)
    for _ in range(_MOST_TURNS):
        count = 0
        for i in order:
            order[count] = i
            count += table[i, GAIN] > bar
        if count == 0:
            break
        order = order[:count]
        sweep(rows, order, table, shape, np.inf, w, intercept)
        visits += count
    return visits


@compiled_in_place
def shuffle(order: Array, draws: Array) -> None:
    """Fisher and Yates's shuffle, with a uniform draw for each place."""
    for place in range(len(order)):
        other = np.uint64(draws[place] * (place + 1))
        order[place], order[other] = order[other], order[place]


@compiled_in_place
def _logit(offset: float, curvature: float, t: float, p: float) -> tuple[float, float]:
    """The root of t + offset + curvature·sigmoid(t) by Newton's method, and its sigmoid. p = sigmoid(t)."""
    # The function is convex below 0 and concave above, so steps from between 0 and the root never overshoot.
    negative, known = offset + curvature / 2 > 0, t
    t = min(max(t, -offset - curvature), -offset)
    for _ in range(50):
        t = min(t, 0.0) if negative else max(t, 0.0)
        if t != known:
            known, p = t, 1 / (1 + np.exp(-t))
        step = (t + offset + curvature * p) / (1 + curvature * p * (1 - p))
        t -= step
        if abs(step) < 1e-3:
            break
    return t, p - p * (1 - p) * step * (1 - (0.5 - p) * step)


@compiled_in_place
def _squared_length(data: Array, indices: Array, first: int, last: int, shrinkage: Array) -> float:
    total = 0.0
    if len(shrinkage):
        for k in range(first, last):
            total += data[k] * data[k] * shrinkage[indices[k]]
    else:
        for k in range(first, last):
            total += data[k] * data[k]
    return total


@compiled_in_place
def _dot(data: Array, indices: Array, first: int, last: int, w: Array) -> float:
    total = 0.0
    if len(indices):
        for k in range(first, last):
            total += data[k] * w[indices[k]]
    else:
        for j in range(last - first):
            total += data[first + j] * w[j]
    return total


@compiled_in_place
def _add(
    data: Array, indices: Array, first: int, last: int, shrinkage: Array, factor: float, w: Array
) -> None:
    if len(shrinkage):
        for k in range(first, last):
            w[indices[k]] += factor * data[k] * shrinkage[indices[k]]
    elif len(indices):
        for k in range(first, last):
            w[indices[k]] += factor * data[k]
    else:
        for j in range(last - first):
            w[j] += factor * data[first + j]
