"""Passes that sum a shard's share of the Hessian, or of something cheaper that resembles it."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from steadfit.arrays import Array
from steadfit.matrix import Centred
from steadfit.objective import Softmax
from steadfit.solve.data.shard import AnyLoss, Point, Shard
from steadfit.threads import even_slices


@dataclass(frozen=True)
class Root:
    """A triangle R that stands for RᵀR. It keeps twice the digits of an ill-conditioned Hessian."""

    factor: Array

    def __add__(self, other: "Root") -> "Root":
        return Root(triangle(np.vstack([self.factor, other.factor])))


def triangle(rows: Array) -> Array:
    """The R of a QR factorisation."""
    return linalg.qr(rows, mode="raw", check_finite=False)[1] if len(rows) else rows


def hessian(shard: Shard, loss: AnyLoss, point: Point, columns: Array | None, share: float | None) -> Array:
    """On scaled columns, class fastest. With a `share`, in float32 from about that share of the rows."""
    centred, curvature, weights = shard.narrowed(columns), shard.curvature(loss, point), shard.weights
    dtype = float if share is None else np.float32
    if not isinstance(loss, Softmax):
        return _gram(centred, weights * curvature, share)
    if share is not None:
        weights = weights * _systematic_sample(weights * _trace(curvature) * centred.row_norms, share)
    K, width = centred.outputs, len(centred.scale) + (centred.centre is not None)
    total, live = np.zeros((width * K, width * K)), np.flatnonzero(weights)
    for rows in _runs(live, width * K):
        spread = (np.sqrt(weights[rows])[:, None] * curvature[rows]).astype(dtype, order="C")
        block = (centred.dense_rows(rows, dtype)[:, :, None] * spread[:, None, :]).reshape(
            len(rows), width * K
        )
        total -= block.T @ block
    # A class's own block is minus the sum of its others, since shifting all scores changes nothing.
    blocks, own = total.reshape(width, K, width, K), np.arange(K)
    blocks[:, own, :, own] = 0
    blocks[:, own, :, own] = -blocks.sum(axis=3).transpose(1, 0, 2)
    return loss.scale**2 * total if share is None else _jittered(total, loss.scale**2)


def hessian_root(shard: Shard, loss: AnyLoss, point: Point, columns: Array | None) -> Root:
    """The root of `hessian`, made without ever squaring the data."""
    centred, curvature = shard.narrowed(columns), shard.curvature(loss, point)
    K, width = centred.outputs, len(centred.scale) + (centred.centre is not None)
    root = Root(np.zeros((0, width * K)))
    for rows in _runs(np.flatnonzero(shard.weights * _trace(curvature)), width * K * K):
        block = np.sqrt(shard.weights[rows])[:, None] * centred.dense_rows(rows)
        if isinstance(loss, Softmax):
            p = curvature[rows]
            halves = loss.scale * np.sqrt(p)[:, :, None] * (np.eye(K) - p[:, None, :])
            root += Root((block[:, None, :, None] * halves[:, :, None, :]).reshape(-1, width * K))
        else:
            root += Root(np.sqrt(curvature[rows])[:, None] * block)
    return root


def class_block(
    shard: Shard, loss: AnyLoss, point: Point, columns: Array | None, k: int, share: float
) -> Array:
    """The block of `hessian` in which class k meets itself."""
    curvature = shard.curvature(loss, point)
    if isinstance(loss, Softmax):
        curvature = loss.scale**2 * curvature[:, k] * (1 - curvature[:, k])
    return _gram(shard.narrowed(columns), shard.weights * curvature, share)


def diagonal(shard: Shard, loss: AnyLoss, point: Point, columns: Array | None) -> Array:
    """The diagonal of `class_block`, averaged over the classes, on the columns' own scales."""
    centred, weights = shard.narrowed(columns), _mean_curvature(shard, loss, point)
    moments = centred.matrix.moments(weights)
    if centred.centre is None:
        return moments.weight * (moments.variance + moments.mean**2)
    return moments.weight * np.append(moments.variance + (moments.mean - centred.centre) ** 2, 1)


def _mean_curvature(shard: Shard, loss: AnyLoss, point: Point) -> Array:
    scale = loss.scale**2 / (shard.centred.outputs - 1) if isinstance(loss, Softmax) else 1
    return shard.weights * _trace(shard.curvature(loss, point)) * scale


def _trace(curvature: Array) -> Array:
    return curvature if curvature.ndim == 1 else np.maximum((curvature * (1 - curvature)).sum(axis=1), 1e-300)


def _gram(centred: Centred, weights: Array, share: float | None) -> Array:
    live = np.count_nonzero(weights) / max(len(weights), 1)
    if share is None or live <= min(share, 0.25):
        return centred.gram(weights)
    if live > 1.5 * share:
        weights = weights * _systematic_sample(weights * centred.row_norms, share)
    total = weights.sum() or 1.0  # float32 needs the weights near 1
    return _jittered(centred.gram(weights * (weights > 1e-20 * total) / total, np.float32), total)


def _jittered(gram: Array, factor: float) -> Array:
    """The multiple of a float32 Gram matrix, with its diagonal raised above its rounding."""
    gram *= factor
    gram.ravel()[:: len(gram) + 1] *= 1 + 3e-6
    return gram


def _systematic_sample(importance: Array, share: float) -> Array:
    """A factor for each row's weight, 1 on average and 0 for all but about `share` of the rows.

    Rows are taken at even steps of summed importance, which needs no random numbers.
    """
    running = importance.cumsum()
    if share >= 1 or not running[-1] > 0:
        return np.ones(len(importance))
    count = int(share * len(importance)) + 1
    stride = running[-1] / count
    # The golden ratio's multiples jitter the steps, so that no period in the row order can match them.
    steps = np.arange(count)
    rows = running.searchsorted((steps + (0.5 + steps * 0.6180339887) % 1) * stride).clip(
        max=len(running) - 1
    )
    return np.bincount(rows, stride / np.maximum(importance[rows], 1e-300), len(importance))


def _runs(rows: Array, cells_per_row: int) -> list[Array]:
    length = max((1 << 19) // cells_per_row, 512)
    return [rows[part] for part in even_slices(len(rows), len(rows) // length + 1)]
