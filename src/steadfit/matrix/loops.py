"""Compiled loops over dense and CSR rows. Sums are float64 whatever the data are."""

import numpy as np

from steadfit.arrays import Array
from steadfit.compiled import compiled, compiled_in_place


@compiled_in_place
def dense_matvec(X: Array, w: Array, out: Array) -> None:
    n, d = X.shape
    quarter = n // 4
    for i in range(quarter):  # four rows at once keep four streams of memory in flight
        a = b = c = e = 0.0
        for j in range(d):
            a += X[i, j] * w[j]
            b += X[i + quarter, j] * w[j]
            c += X[i + 2 * quarter, j] * w[j]
            e += X[i + 3 * quarter, j] * w[j]
        out[i], out[i + quarter], out[i + 2 * quarter], out[i + 3 * quarter] = a, b, c, e
    for i in range(4 * quarter, n):
        a = 0.0
        for j in range(d):
            a += X[i, j] * w[j]
        out[i] = a


@compiled
def dense_rmatvec(X: Array, u: Array, out: Array) -> None:
    live = np.empty(len(u), np.uint32)
    count = 0
    for i in range(len(u)):  # a hinge leaves most rows at zero, and those are never read
        live[count] = i
        count += u[i] != 0
    quarter = count // 4
    for k in range(quarter):
        a, b, c, e = live[k], live[k + quarter], live[k + 2 * quarter], live[k + 3 * quarter]
        ua, ub, uc, ue = u[a], u[b], u[c], u[e]
        for j in range(X.shape[1]):
            out[j] += ua * X[a, j] + ub * X[b, j] + uc * X[c, j] + ue * X[e, j]
    for k in range(4 * quarter, count):
        for j in range(X.shape[1]):
            out[j] += u[live[k]] * X[live[k], j]


@compiled_in_place
def add_products(A: Array, B: Array, out: Array, lower: bool) -> None:
    """out += A Bᵀ, in tiles of 4 x 3 that stay in registers; if `lower`, only those that reach the diagonal.

    BLAS copies its operands first, which costs more than the product when either has few rows.
    """
    m, n = len(A) - 1, len(B) - 1
    for i in range(0, m + 1, 4):
        a, b, c, d = A[i], A[min(i + 1, m)], A[min(i + 2, m)], A[min(i + 3, m)]
        for j in range(0, (min(i + 3, n) if lower else n) + 1, 3):
            x, y, z = B[j], B[min(j + 1, n)], B[min(j + 2, n)]
            ax = ay = az = bx = by = bz = cx = cy = cz = dx = dy = dz = B.dtype.type(0)
            for k in range(len(a)):
                ax, ay, az = ax + a[k] * x[k], ay + a[k] * y[k], az + a[k] * z[k]
                bx, by, bz = bx + b[k] * x[k], by + b[k] * y[k], bz + b[k] * z[k]
                cx, cy, cz = cx + c[k] * x[k], cy + c[k] * y[k], cz + c[k] * z[k]
                dx, dy, dz = dx + d[k] * x[k], dy + d[k] * y[k], dz + d[k] * z[k]
            tile = ax, ay, az, bx, by, bz, cx, cy, cz, dx, dy, dz
            for down in range(4):
                for across in range(3):
                    if i + down <= m and j + across <= n:
                        out[np.uint64(i + down), np.uint64(j + across)] += tile[3 * down + across]


@compiled_in_place
def dense_rmatmat(X: Array, U: Array, out: Array) -> None:
    """out += U X, for a U of few rows."""
    for i in range(0, len(X), 4):
        one, two, three = min(i + 1, len(X) - 1), min(i + 2, len(X) - 1), min(i + 3, len(X) - 1)
        a, b, c, d = X[i], X[one], X[two], X[three]
        for k in range(len(U)):
            u, total = U[k], out[k]
            ua, ub, uc, ud = u[i], u[one] * (one > i), u[two] * (two > one), u[three] * (three > two)
            for j in range(len(total)):
                total[j] += ua * a[j] + ub * b[j] + uc * c[j] + ud * d[j]


@compiled_in_place
def dense_gram(X: Array, weights: Array, centre: Array, scale: Array, block: Array, out: Array) -> None:
    """Writes `Matrix.gram` over the zeros in `out`. `block` is room for a run of rows, transposed."""
    d, length, count = X.shape[1], block.shape[1], 0
    for i in range(len(X)):
        if weights[i] != 0:
            row, factor, at = X[i], np.sqrt(weights[i]), np.uint64(count)
            for j in range(d):
                block[j, at] = (row[j] - centre[j]) * scale[j] * factor
            if len(block) > d:
                block[d, at] = factor
            count += 1
        if count == length or i == len(X) - 1:
            for j in range(len(block)):
                for k in range(count, length):
                    block[j, k] = 0
            add_products(block, block, out, True)
            count = 0
    for j in range(len(out)):
        for k in range(j):
            out[k, j] = out[j, k]


@compiled_in_place
def dense_moments(X: Array, weights: Array, origin: Array, sums: Array, squares: Array) -> None:
    last = len(X) - 1
    for i in range(0, len(X), 4):  # with one row at a time, each sum would wait for the last
        one, two, three = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        wa, wb = weights[i], weights[one] * (one > i)
        wc, wd = weights[two] * (two > one), weights[three] * (three > two)
        first, second, third, fourth = X[i], X[one], X[two], X[three]
        for j in range(len(sums)):
            a, b, c, d = (
                first[j] - origin[j],
                second[j] - origin[j],
                third[j] - origin[j],
                fourth[j] - origin[j],
            )
            sums[j] += wa * a + wb * b + wc * c + wd * d
            squares[j] += wa * a * a + wb * b * b + wc * c * c + wd * d * d


@compiled_in_place
def dense_row_norms(X: Array, centre: Array, scale: Array, out: Array) -> None:
    for i in range(X.shape[0]):
        total = 0.0
        for j in range(X.shape[1]):
            total += ((X[i, j] - centre[j]) * scale[j]) ** 2
        out[i] = total


@compiled_in_place
def dense_columns(X: Array, which: Array, out: Array) -> None:
    for i in range(len(X)):
        for k in range(len(which)):
            out[i, k] = X[i, which[k]]


@compiled_in_place
def dense_gather(X: Array, rows: Array, factors: Array, centre: Array, scale: Array, out: Array) -> None:
    for k in range(len(rows)):
        i, factor = rows[k], factors[k]
        for j in range(X.shape[1]):
            out[k, j] = (X[i, j] - centre[j]) * scale[j] * factor


@compiled_in_place
def sparse_matvec(data: Array, indices: Array, starts: Array, w: Array, out: Array) -> None:
    for i in range(len(out)):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += data[k] * w[indices[k]]
        out[i] = total


@compiled_in_place
def sparse_rmatvec(data: Array, indices: Array, starts: Array, u: Array, out: Array) -> None:
    for i in range(len(u)):
        factor = u[i]
        if factor != 0:
            for k in range(starts[i], starts[i + 1]):
                out[indices[k]] += data[k] * factor


@compiled_in_place
def sparse_matmat(data: Array, indices: Array, starts: Array, W: Array, out: Array) -> None:
    width = out.shape[1]
    for i in range(len(out)):
        if width >= 16:
            for k in range(starts[i], starts[i + 1]):
                value, j = data[k], indices[k]
                for c in range(width):
                    out[i, c] += value * W[j, c]
            continue
        for c in range(0, width, 2):  # so short a loop is faster unrolled by hand than vectorised
            first, second = np.uint32(c), np.uint32(min(c + 1, width - 1))
            a = b = 0.0
            for k in range(starts[i], starts[i + 1]):
                a += data[k] * W[indices[k], first]
                b += data[k] * W[indices[k], second]
            out[i, first], out[i, second] = a, b


@compiled_in_place
def sparse_rmatmat(data: Array, indices: Array, starts: Array, U: Array, out: Array) -> None:
    for i in range(len(U)):
        for k in range(starts[i], starts[i + 1]):
            value, j = data[k], indices[k]
            for c in range(U.shape[1]):
                out[j, c] += value * U[i, c]


@compiled_in_place
def sparse_moments(data: Array, indices: Array, starts: Array, weights: Array, out: Array) -> None:
    for i in range(len(weights)):
        weight = weights[i]
        for k in range(starts[i], starts[i + 1]):
            weighted = weight * data[k]
            out[indices[k], 0] += weighted
            out[indices[k], 1] += weighted * data[k]


@compiled_in_place
def sparse_gram(data: Array, indices: Array, starts: Array, weights: Array, half: Array) -> None:
    """Adds to `half` a matrix whose sum with its transpose is the Gram matrix."""
    for i in range(len(weights)):
        if weights[i] != 0:
            for k in range(starts[i], starts[i + 1]):
                weighted, j = weights[i] * data[k], indices[k]
                half[j, j] += 0.5 * weighted * data[k]
                for other in range(starts[i], k):
                    half[j, indices[other]] += weighted * data[other]


@compiled_in_place
def sparse_columns(
    data: Array, indices: Array, starts: Array, position: Array, out: tuple[Array, ...]
) -> None:
    """Keeps the entries whose column has a `position` >= 0."""
    kept_data, kept_indices, kept_starts = out
    count = kept_starts[0] = np.uint64(0)
    for i in range(len(starts) - 1):
        for k in range(starts[i], starts[i + 1]):
            column = position[indices[k]]
            kept_data[count], kept_indices[count] = data[k], column
            count += np.uint64(column >= 0)
        kept_starts[i + 1] = count


@compiled_in_place
def sparse_repeats(indices: Array, starts: Array, last_row: Array) -> bool:
    repeats = False
    for i in range(1, len(starts)):
        for k in range(starts[i - 1], starts[i]):
            repeats |= last_row[indices[k]] == i
            last_row[indices[k]] = i
    return repeats


@compiled_in_place
def sparse_transpose(
    data: Array, indices: Array, starts: Array, peaks: Array, out: tuple[Array, ...]
) -> None:
    """Writes CSC, with each column over its largest magnitude. `peaks` and the d + 2 starts come as zeros."""
    new_data, new_indices, ends = out
    one, two = np.uint64(1), np.uint64(2)
    for k in range(starts[0], starts[-1]):
        ends[indices[k] + two] += one
        peaks[indices[k]] = max(peaks[indices[k]], abs(data[k]))
    for j in range(len(peaks)):
        ends[j + 2] += ends[j + 1]
        peaks[j] += peaks[j] == 0
    for i in range(len(starts) - 1):
        for k in range(starts[i], starts[i + 1]):
            at = ends[indices[k] + one]
            new_data[at], new_indices[at] = data[k] / peaks[indices[k]], i
            ends[indices[k] + one] = at + one
