"""Members that also learn from unlabelled rows, by expectation-maximisation (Nigam et al., 2000).

For text that is naive Bayes. For wide dense rows, such as embeddings, it is linear discriminant analysis.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from steadfit import settings
from steadfit.arrays import Array
from steadfit.matrix import Blocks
from steadfit.stacking.ensemble import LinearPart
from steadfit.stacking.members import log_ratios
from steadfit.stacking.training import Fitted, Member, Training, in_row_order
from steadfit.threads import parallel_map

# From each class's sum of rows, and its number of rows, to its weights.
Weights = Callable[[Array, Array], Array]


def self_trained_members(training: Training, pool: Blocks | None) -> dict[str, Callable[[Training], Member]]:
    """Those that suit a `pool` of unlabelled rows, which must outnumber the others."""
    makers: dict[str, Callable[[Training], Member]] = {}
    if pool is None or len(pool) <= len(training) or training.labels.n_classes > settings.POOL_CLASSES:
        return makers
    if counts_words(pool):
        makers["self-trained Bayes"] = partial(of_words, pool=pool)
    if settings.WIDEST_WHITENED < pool.dense.shape[1] <= settings.POOL_COLUMNS:
        makers["self-trained discriminant"] = partial(_of_vectors, pool=pool)
    return makers


def counts_words(pool: Blocks) -> bool:
    return pool.sparse is not None and pool.sparse.nnz > 0 and pool.sparse.data.min() >= 0


def of_words(training: Training, pool: Blocks) -> Member:
    def weights(counts: Array, _: Array) -> Array:
        return log_ratios(counts, counts.clip(0).sum(axis=0) + 1e-6, settings.SELF_TRAINING_SMOOTHING)

    X, padding = training.views.matrix.sparse, (pool.dense.shape[1], 0)
    return _self_trained(training, X, pool.sparse, weights, 1.0, padding)


def _of_vectors(training: Training, pool: Blocks) -> Member:
    centre, covariance = pool.dense.mean(axis=0)[:, None], np.cov(pool.dense.T, dtype=np.float32)
    precision = np.linalg.inv(
        covariance + (covariance.diagonal().mean() + 1e-6) * np.eye(len(centre), dtype=np.float32)
    )

    def weights(sums: Array, sizes: Array) -> Array:
        return precision @ ((sums - centre * sizes) / (sizes + 1))

    padding = 0, 0 if pool.sparse is None else pool.sparse.shape[1]
    trust = min(settings.POOL_WEIGHT * len(training) / len(pool), 1)
    return _self_trained(training, training.views.matrix.dense, pool.dense, weights, trust, padding)


def _self_trained(
    training: Training, X: Any, pool: Any, weights: Weights, trust: float, padding: tuple[int, int]
) -> Member:
    """A row of the `pool` counts as `trust` rows of X. The `padding` is for the other block's columns."""
    splits = training.folds.split(settings.FOLDS)

    def fit_rows(rows: Array | slice, targets: Array) -> tuple[Array, Array]:
        sums, sizes = X[rows].T @ targets[rows], targets[rows].sum(axis=0)
        coef, bias = _scaled(weights(sums, sizes), pool, shares := sizes / sizes.sum() + 1e-3)
        for _ in range(settings.SELF_TRAINING_ROUNDS):
            guessed = trust * softmax(pool @ coef + bias, axis=1)
            coef, bias = _scaled(weights(sums + pool.T @ guessed, sizes + guessed.sum(axis=0)), pool, shares)
        return (np.diff(coef), np.diff(bias)) if len(bias) == 2 else (coef, bias)

    def fit(targets: Array) -> Fitted:
        weighted = (training.labels.weights[:, None] * targets).astype(np.float32)
        parts: list[Array | slice] = [*(rest for rest, _ in splits), slice(None)]
        *folds, (coef, bias) = parallel_map(lambda rows: fit_rows(rows, weighted), parts)
        scores = [X[held] @ own + offset for (own, offset), (_, held) in zip(folds, splits, strict=True)]
        return Fitted(LinearPart(np.pad(coef, [padding, (0, 0)]), bias), in_row_order(splits, scores))

    return fit


def _scaled(coef: Array, pool: Any, shares: Array) -> tuple[Array, Array]:
    """Made as sharp as is usual, and shifted so that the pool's classes get their `shares`."""
    scores = pool[:5000] @ (coef := (coef - coef.mean(axis=1, keepdims=True)).astype(np.float32))
    scale = settings.SELF_TRAINING_SHARPNESS / ((scores - scores.mean(axis=0)).std() + 1e-6)
    bias = np.log(shares) - scale * scores.mean(axis=0)
    for _ in range(5):
        bias += np.log(shares / shares.sum() / (softmax(scale * scores + bias, axis=1).mean(axis=0) + 1e-9))
    return (scale * coef).astype(np.float32), bias.astype(np.float32)
