"""Compiled loops for a quadratic with kinks and bounds. The unknown is a step from the current weights."""

import numpy as np

from steadfit.arrays import Array
from steadfit.compiled import compiled, compiled_in_place

_MOST_TURNS = 100


@compiled_in_place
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


@compiled_in_place
def find_face(limits: Array, l1: float, step: Array, slope: Array, ends: Array, free: Array) -> int:
    """List the coordinates that are on no kink or bound in `free`, and return their number.

    `slope` then starts with their gradient under the penalty, and `ends` has the two ends of their pieces.
    """
    count = 0
    for j in range(len(step)):
        lower, kink, upper = limits[0, j], limits[1, j], limits[2, j]
        if lower < step[j] < upper and (step[j] != kink or not l1):
            above = step[j] > kink
            ends[0, j] = max(lower, kink) if l1 and above else lower
            ends[1, j] = min(upper, kink) if l1 and not above else upper
            free[count], slope[count] = j, slope[j] + (l1 if above else -l1)
            count += 1
    return count


@compiled
def active_set(H: Array, damping: Array, slope: Array, l1: float, w: Array, R: Array, free: Array) -> None:
    """Minimise slope·w + wᵀHw/2 + l1·‖w‖₁ from `w`, by updating a Cholesky factor as weights come and go.

    `free` starts with the weights that are not 0, and RᵀR is H + diag(damping) on those. So they are left.
    """
    d, size = len(w), int(np.count_nonzero(w))
    gradient, face, lower, upper = np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    for turn in range(_MOST_TURNS + d):
        for j in range(d):
            gradient[j] = slope[j]
        for j in free[:size]:
            row, weight = H[j], w[j]
            for k in range(d):
                gradient[k] += row[k] * weight
        worst = 0.0
        for j in range(d):
            worst = max(worst, (abs(gradient[j]) - l1) * (w[j] == 0))
        if turn and worst <= 1e-10 * l1:
            return
        # Weights join only at the optimum of a face, where one of them at least is sure to stay.
        for j in range(d if turn else 0):
            if w[j] == 0 and abs(gradient[j]) - l1 > worst / 2:
                free[size] = j
                _append_column(R, H[j], damping[j], free, size, face)
                size += 1
        for k in range(size):
            j = free[k]
            positive = w[j] > 0 if w[j] else gradient[j] < 0
            face[k] = gradient[j] + (l1 if positive else -l1)
            lower[j], upper[j] = (0.0, np.inf) if positive else (-np.inf, 0.0)
        size = descend_face(R, face, lower, upper, w, free[:size])
        for k in range(size - 1, -1, -1):
            if w[free[k]] == 0:
                size -= 1
                _delete_column(R, free, k, size)


@compiled
def descend_face(R: Array, slope: Array, lower: Array, upper: Array, step: Array, free: Array) -> int:
    """Minimise over the `free` coordinates, fixing each that meets a bound on the way. How many are left?

    On those, the Hessian is RᵀR and the gradient `slope`. Fixing one deletes its column from the triangle R,
    which rotations then mend in O(size²).
    """
    size = len(free)
    move = np.empty(size)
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
            break
        step[free[blocked]] = upper[free[blocked]] if move[blocked] > 0 else lower[free[blocked]]
        size -= 1
        for k in range(blocked, size):
            slope[k] = slope[k + 1]
        _delete_column(R, free, blocked, size)
    return size


@compiled_in_place
def _solve_transposed(R: Array, vector: Array, size: int) -> None:
    for i in range(size):
        vector[i] /= R[i, i]
        row, rest, pivot = R[i, i + 1 : size], vector[i + 1 : size], vector[i]
        for k in range(len(row)):
            rest[k] -= row[k] * pivot


@compiled_in_place
def _solve_factored(R: Array, slope: Array, move: Array, size: int) -> None:
    for i in range(size):
        move[i] = -slope[i]
    _solve_transposed(R, move, size)
    for i in range(size - 1, -1, -1):
        row, rest, total = R[i, i + 1 : size], move[i + 1 : size], 0.0
        for k in range(len(row)):
            total += row[k] * rest[k]
        move[i] = (move[i] - total) / R[i, i]


@compiled_in_place
def _append_column(R: Array, row: Array, damping: float, free: Array, size: int, spare: Array) -> None:
    for i in range(size):
        spare[i] = row[free[i]]
    _solve_transposed(R, spare, size)
    rest = row[free[size]]
    for i in range(size):
        R[i, size] = spare[i]
        rest -= spare[i] ** 2
    R[size, size] = np.sqrt(max(rest, 0) + damping)


@compiled_in_place
def _delete_column(R: Array, free: Array, column: int, size: int) -> None:
    for k in range(column, size):
        free[k] = free[k + 1]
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
