"""Compiled loops for a quadratic with kinks and bounds. The unknown is a step from the current weights."""

import numpy as np

from steadfit.arrays import Array
from steadfit.compiled import compiled


@compiled
def coordinate_sweeps(
    H: Array, extra: Array, slope: Array, l1: float, limits: Array, step: Array, most: int
) -> bool:
    """Coordinate descent until two sweeps in a row leave every weight on its piece. Did any change piece?

    The quadratic has Hessian H + diag(extra) and gradient `slope`. `limits` has three rows: each step's
    lower bound, kink and upper bound.
    """
    changed, calm = False, 0
    for _ in range(most):
        calm += 1
        for j in range(len(step)):
            lower, kink, upper, old = limits[0, j], limits[1, j], limits[2, j], step[j]
            curvature = H[j, j] + extra[j]
            above, below = old - (slope[j] + l1) / curvature, old - (slope[j] - l1) / curvature
            new = min(max(above if above > kink else below if below < kink else kink, lower), upper)
            if new != old:
                crossed = l1 > 0 and ((new > kink) != (old > kink) or (new < kink) != (old < kink))
                if crossed or new in (lower, upper) or old in (lower, upper):
                    changed, calm = True, 0
                step[j] = new
                slope[j] += extra[j] * (new - old)
                for k in range(len(step)):
                    slope[k] += H[j, k] * (new - old)
        if calm == 2 or not changed:
            break
    return changed


@compiled
def descend_face(R: Array, slope: Array, lower: Array, upper: Array, step: Array) -> None:
    """Minimise the quadratic with Hessian RᵀR, fixing each coordinate that meets a bound on the way.

    Fixing one deletes its column from the triangle R, which rotations then mend in O(size²).
    """
    size = len(step)
    free, move = np.arange(size), np.empty(size)
    while size:
        _solve_factored(R, slope, move, size)
        reach, blocked = 1.0, -1
        for k in range(size):
            j = free[k]
            room = (upper[j] if move[k] > 0 else lower[j]) - step[j]
            if abs(room) < reach * abs(move[k]):
                reach, blocked = abs(room / move[k]), k
        for k in range(size):
            j = free[k]
            step[j] = min(max(step[j] + reach * move[k], lower[j]), upper[j])
            slope[k] *= 1 - reach
        if blocked < 0:
            return
        step[free[blocked]] = upper[free[blocked]] if move[blocked] > 0 else lower[free[blocked]]
        size -= 1
        for k in range(blocked, size):
            free[k], slope[k] = free[k + 1], slope[k + 1]
        _delete_column(R, blocked, size)


@compiled
def _solve_factored(R: Array, slope: Array, move: Array, size: int) -> None:
    for i in range(size):
        move[i] = -slope[i]
    for i in range(size):
        move[i] /= R[i, i]
        row, rest, pivot = R[i, i + 1 : size], move[i + 1 : size], move[i]
        for k in range(len(row)):
            rest[k] -= row[k] * pivot
    for i in range(size - 1, -1, -1):
        row, rest, total = R[i, i + 1 : size], move[i + 1 : size], 0.0
        for k in range(len(row)):
            total += row[k] * rest[k]
        move[i] = (move[i] - total) / R[i, i]


@compiled
def _delete_column(R: Array, column: int, size: int) -> None:
    for i in range(size + 1):
        row = R[i, max(column, i - 1) : size + 1]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(column, size):
        top, bottom = R[i, i:size], R[i + 1, i:size]
        length = np.hypot(top[0], bottom[0])
        cosine, sine = top[0] / length, bottom[0] / length
        for k in range(len(top)):
            top[k], bottom[k] = cosine * top[k] + sine * bottom[k], cosine * bottom[k] - sine * top[k]
