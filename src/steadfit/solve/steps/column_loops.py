"""Compiled loops of coordinate descent over sparse columns.

A `state` holds the working weights; then each row's change of score times the root of its curvature, one
class after another; under softmax, the part of that which a row's classes share; and last the part that
the intercepts take. The Hessian is the square of the first changes less the squares of the other two.
"""

import numpy as np

from steadfit.arrays import Array
from steadfit.compiled import compiled_in_place

# CSC's data, indices and starts, with a column for each weight; each weight's products with the intercepts'
# columns; and `root_p`, the roots of the probabilities: shaped (classes, rows), or empty without softmax.
Columns = tuple[Array, Array, Array, Array, Array]
# Each weight has a row in `table`: the quadratic's slope where the weight is 0, and its ridge; the L1
# strength; its curvature once it is centred; its class; what its last move gained.
SLOPE, RIDGE, L1, CURVATURE, CLASS, GAIN = range(6)
_VISIT = 50  # coming to a column costs as much as reading this many entries
_MOST_TURNS = 200


@compiled_in_place
def pack(whole: tuple[Array, ...], chosen: Array, roots: Array, out: Columns, table: Array) -> None:
    """Write the columns in `chosen` side by side, with each row times its root, and measure them."""
    (data, indices, starts), (new_data, new_indices, new_starts, masses, _) = whole, out
    for j, place in enumerate(chosen):
        at, mass, curvature, own = new_starts[j], 0.0, 0.0, np.uint64(table[j, CLASS])
        for k in range(starts[place], starts[place + 1]):
            root = roots[own, indices[k]]
            new_data[at], new_indices[at] = root * data[k], indices[k]
            value = np.float64(new_data[at])  # as rounded, or centring could leave a negative curvature
            mass += root * value
            curvature += value * value
            at += np.uint64(1)
        table[j, CURVATURE] = curvature
        if masses.shape[1]:
            masses[j, own] = mass


@compiled_in_place
def take_shared(columns: Columns, means: Array, table: Array) -> None:
    """Take off what a row's classes share. `means` has that part of the intercepts' columns."""
    data, indices, starts, masses, root_p = columns
    last = means.shape[1] - 1
    for j in range(len(table)):
        own = np.uint64(table[j, CLASS])
        for first in range(0, max(masses.shape[1], 1), 3):
            one, two, three = (
                np.uint64(first),
                np.uint64(min(first + 1, last)),
                np.uint64(min(first + 2, last)),
            )
            square = a = b = c = 0.0
            for k in range(starts[j], starts[j + 1]):
                i = indices[k]
                shared = data[k] * root_p[own, i]
                square += shared * shared
                a, b, c = a + shared * means[i, one], b + shared * means[i, two], c + shared * means[i, three]
            for place in range(first, min(first + 3, masses.shape[1])):
                masses[j, place] -= (a, b, c)[place - first]
        table[j, CURVATURE] -= square


@compiled_in_place
def sweep(columns: Columns, table: Array, order: Array, state: Array) -> float:
    """Set each weight to its best value in turn, and then again those that gained most for their cost.

    Returns the sum of curvature × move² in the first turn. `order` is overwritten.
    """
    data, indices, starts, masses, root_p = columns
    changes, size, bar, count = state[len(table) :], 0.0, 0.0, len(order)
    shared, intercepts = changes[root_p.size :], state[len(state) - masses.shape[1] :]
    for turn in range(_MOST_TURNS):
        for j in order[:count]:
            old, slope = state[j], 0.0
            if len(root_p):
                own = np.uint64(table[j, CLASS])
                first = own * np.uint64(root_p.shape[1])
                for k in range(starts[j], starts[j + 1]):
                    i = indices[k]
                    slope += data[k] * (changes[first + i] - root_p[own, i] * shared[i])
            else:
                for k in range(starts[j], starts[j + 1]):
                    slope += data[k] * changes[indices[k]]
            for c in range(len(intercepts)):
                slope -= masses[j, c] * intercepts[c]
            slope += table[j, SLOPE] + table[j, RIDGE] * old
            curvature, l1 = table[j, CURVATURE], table[j, L1]
            residual = curvature * old - slope
            new = (residual - min(max(residual, -l1), l1)) / curvature
            table[j, GAIN] = curvature * (new - old) ** 2
            if new != old:
                _set(columns, table, j, new, state)
        if turn == 0:
            for j in range(len(table)):
                size += table[j, GAIN]
            bar = size / (len(data) + _VISIT * len(table))
        kept = 0
        for j in order[:count]:
            order[kept] = j
            kept += table[j, GAIN] > bar * (starts[j + 1] - starts[j] + _VISIT)
        count = kept
        if not count:
            break
    return size


@compiled_in_place
def hold_zeros(columns: Columns, table: Array, state: Array, moves: Array) -> None:
    """Take the weights that are 0 in `state` out of each of `moves`."""
    for at in range(len(table)):
        if state[at] == 0:
            for move in moves:
                if move[at] != 0:
                    _set(columns, table, at, 0.0, move)


@compiled_in_place
def advance(columns: Columns, table: Array, metric: Array, state: Array, move: Array) -> bool:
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


@compiled_in_place
def _set(columns: Columns, table: Array, j: int, weight: float, state: Array) -> None:
    data, indices, starts, masses, root_p = columns
    move, own = weight - state[j], np.uint64(table[j, CLASS])
    first, shared = (
        np.uint64(len(table)) + own * np.uint64(root_p.shape[1]),
        np.uint64(len(table) + root_p.size),
    )
    if len(root_p):
        for k in range(starts[j], starts[j + 1]):
            i, change = indices[k], move * data[k]
            state[first + i] += change
            state[shared + i] += change * root_p[own, i]
    else:
        for k in range(starts[j], starts[j + 1]):
            state[first + indices[k]] += move * data[k]
    state[j] = weight
    for c in range(masses.shape[1]):
        state[len(state) - masses.shape[1] + c] += move * masses[j, c]
