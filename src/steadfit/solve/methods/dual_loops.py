"""Compiled sweeps of dual coordinate descent. `rows` is CSR; with no indices, each row is dense."""

import numpy as np

from steadfit.arrays import Array
from steadfit.compiled import compiled

RowArrays = tuple[Array, Array, Array]

# The columns of the table that holds all that a visit to a row needs, in one line of the cache.
SLOPE, SIGN, CORNER, WEIGHT, LENGTH, LOGIT, GAIN = range(7)
# The entries of the intercept's state: its value, its column's squared length, and Σ weight·sign·slope.
VALUE, LEVERAGE, IMBALANCE = range(3)
_MOST_TURNS = 200


@compiled
def sweep(
    rows: RowArrays, order: Array, table: Array, shape: Array, slack: float, w: Array, intercept: Array
) -> tuple[int, float, float]:
    """Set each row's slope to its best value in turn, keeping w = −Σ weight·sign·slope·x.

    `shape` is a `Piecewise` loss's width and slopes, or empty for the logistic loss. Rows that sit on a
    limit by more than `slack` leave `order`. Returns how many stay, the gap met on the way, and the
    typical violation.
    """
    kept, moved, gap, pushes = 0, 0, 0.0, 0.0
    for i in order:
        row = table[i]
        old, margin = row[SLOPE], row[SIGN] * (_dot(rows, i, w) + intercept[VALUE]) - row[CORNER]
        if row[LENGTH] == 0:  # measured now, while the row is in the cache
            row[LENGTH] = _squared_length(rows, i)
        curvature = row[WEIGHT] * (row[LENGTH] + intercept[LEVERAGE])
        if len(shape):
            width, lowest, highest = shape[0], shape[1], shape[2]
            push = margin - width * old
            if (old == lowest and push < -slack) or (old == highest and push > slack):
                continue
            new = min(max(old + push / (width + curvature + 1e-300), lowest), highest)
            ideal = min(max(margin / (width + 1e-300), lowest), highest)
            gap += row[WEIGHT] * (ideal - old) * (margin - width * (ideal + old) / 2)
            pushes += push * push * (new != old)
            moved += new != old
        else:
            ideal = -1 / (1 + np.exp(margin))
            gap += row[WEIGHT] * (old - ideal) * (-margin - row[LOGIT]) / 2
            row[LOGIT] = _logit(margin + curvature * old, curvature, row[LOGIT])
            new = -1 / (1 + np.exp(-row[LOGIT]))
        order[kept], row[GAIN] = i, row[WEIGHT] * curvature * (new - old) ** 2
        kept += 1
        if new != old:
            row[SLOPE], change = new, row[WEIGHT] * row[SIGN] * (old - new)
            _add(rows, i, change, w)
            intercept[VALUE] += intercept[LEVERAGE] * change
            intercept[IMBALANCE] += change
    return kept, gap, np.sqrt(pushes / max(moved, 1))


@compiled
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


@compiled
def _squared_length(rows: RowArrays, i: int) -> float:
    data, _, starts = rows
    total = 0.0
    for k in range(starts[i], starts[i + 1]):
        total += data[k] * data[k]
    return total


@compiled
def _logit(offset: float, curvature: float, t: float) -> float:
    """The root of t + offset + curvature·sigmoid(t), by Newton's method."""
    # The function is convex below 0 and concave above, so steps from between 0 and the root never overshoot.
    negative = offset + curvature / 2 > 0
    t = min(max(t, -offset - curvature), -offset)
    for _ in range(50):
        t = min(t, 0.0) if negative else max(t, 0.0)
        p = 1 / (1 + np.exp(-t))
        step = (t + offset + curvature * p) / (1 + curvature * p * (1 - p))
        t -= step
        if abs(step) < 1e-3:
            break
    return t


@compiled
def _dot(rows: RowArrays, i: int, w: Array) -> float:
    data, indices, starts = rows
    total = 0.0
    if len(indices):
        for k in range(starts[i], starts[i + 1]):
            total += data[k] * w[indices[k]]
    else:
        row = data[starts[i] : starts[i + 1]]
        for j in range(len(row)):
            total += row[j] * w[j]
    return total


@compiled
def _add(rows: RowArrays, i: int, factor: float, w: Array) -> None:
    data, indices, starts = rows
    if len(indices):
        for k in range(starts[i], starts[i + 1]):
            w[indices[k]] += factor * data[k]
    else:
        row = data[starts[i] : starts[i + 1]]
        for j in range(len(row)):
            w[j] += factor * row[j]
