"""Compiled loops of coordinate descent over sparse columns. `columns` is CSC.

A `state` holds the weights of the working columns, then each row's change of score times the root of its
curvature, then the intercept's share of that. Each weight has a row in `table`.
"""

import numpy as np

from steadfit.arrays import Array
from steadfit.compiled import compiled

ColumnArrays = tuple[Array, Array, Array]
# The quadratic's slope where the weight is 0, and its ridge; the L1 strength; the column's curvature once it
# is centred, and its product with the intercept's column; what its last move gained.
SLOPE, RIDGE, L1, CURVATURE, MASS, GAIN = range(6)
_VISIT = 50  # coming to a column costs as much as reading this many entries
_MOST_TURNS = 200


@compiled
def pack(columns: ColumnArrays, chosen: Array, roots: Array, out: ColumnArrays, table: Array) -> None:
    """Write the columns in `chosen` side by side, with each row times its root, and measure them."""
    (data, indices, starts), (new_data, new_indices, new_starts) = columns, out
    for j, place in enumerate(chosen):
        at, mass, curvature = new_starts[j], 0.0, 0.0
        for k in range(starts[place], starts[place + 1]):
            root = roots[indices[k]]
            new_data[at], new_indices[at] = root * data[k], indices[k]
            value = np.float64(new_data[at])  # as rounded, or centring could leave a negative curvature
            mass += root * value
            curvature += value * value
            at += np.uint64(1)
        table[j, MASS], table[j, CURVATURE] = mass, curvature


@compiled
def sweep(columns: ColumnArrays, table: Array, order: Array, state: Array) -> float:
    """Set each weight to its best value in turn, and then again those that gained most for their cost.

    Returns the sum of curvature × move² in the first turn. `order` is overwritten.
    """
    data, indices, starts = columns
    changes, size, bar, count = state[len(table) :], 0.0, 0.0, len(order)
    for turn in range(_MOST_TURNS):
        for j in order[:count]:
            row, old, slope = table[j], state[j], 0.0
            for k in range(starts[j], starts[j + 1]):
                slope += data[k] * changes[indices[k]]
            slope += row[SLOPE] + row[RIDGE] * old - row[MASS] * state[-1]
            residual = row[CURVATURE] * old - slope
            new = (residual - min(max(residual, -row[L1]), row[L1])) / row[CURVATURE]
            row[GAIN] = row[CURVATURE] * (new - old) ** 2
            if new != old:
                _set(columns, table, j, new, state)
        if turn == 0:
            for row in table:
                size += row[GAIN]
            bar = size / (len(data) + _VISIT * len(table))
        kept = 0
        for j in order[:count]:
            order[kept] = j
            kept += table[j, GAIN] > bar * (starts[j + 1] - starts[j] + _VISIT)
        count = kept
        if not count:
            break
    return size


@compiled
def hold_zeros(columns: ColumnArrays, table: Array, state: Array, moves: Array) -> None:
    """Take the weights that are 0 in `state` out of each of `moves`."""
    for at in range(len(table)):
        if state[at] == 0:
            for move in moves:
                if move[at] != 0:
                    _set(columns, table, at, 0.0, move)


@compiled
def advance(columns: ColumnArrays, table: Array, metric: Array, state: Array, move: Array) -> bool:
    """Make the move, with weights stopping at 0, if that lowers the objective. Did it?"""
    rise = 0.0
    for at in range(len(table)):
        if state[at] * (state[at] + move[at]) < 0:
            _set(columns, table, at, -state[at], move)
        rise += (table[at, SLOPE] + table[at, L1] * np.sign(state[at])) * move[at]
    for at in range(len(state)):
        rise += metric[at] * move[at] * (state[at] + move[at] / 2)
    for at in range(len(state) if rise < 0 else 0):
        state[at] += move[at]
    return rise < 0


@compiled
def _set(columns: ColumnArrays, table: Array, j: int, weight: float, state: Array) -> None:
    data, indices, starts = columns
    move, changes = weight - state[j], state[len(table) :]
    for k in range(starts[j], starts[j + 1]):
        changes[indices[k]] += move * data[k]
    state[j] = weight
    state[-1] += move * table[j, MASS]
