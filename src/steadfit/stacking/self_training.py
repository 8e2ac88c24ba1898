"""Naive Bayes that also learns from unlabelled text, by expectation-maximisation (Nigam et al., 2000)."""

import numpy as np
from scipy import sparse as sp
from scipy.special import softmax

from steadfit import settings
from steadfit.arrays import Array
from steadfit.stacking.ensemble import LinearPart
from steadfit.stacking.training import Fitted, Member, Training, in_row_order
from steadfit.threads import parallel_map


def suits(training: Training, pool: sp.csr_array | None) -> bool:
    """The `pool` has the sparse columns of unlabelled rows. It must hold counts, and outnumber the rest."""
    few_classes = training.labels.n_classes <= settings.POOL_CLASSES
    return (
        pool is not None
        and few_classes
        and pool.shape[0] > len(training)
        and pool.nnz > 0
        and pool.data.min() >= 0
    )


def self_trained(training: Training, pool: sp.csr_array) -> Member:
    X, splits = training.views.matrix.sparse, training.folds.split(settings.FOLDS)
    assert X is not None
    by_column = pool.T.tocsr()

    def fit_rows(rows: Array | slice, targets: Array) -> tuple[Array, Array]:
        own, shares = X[rows].T @ targets[rows], targets[rows].mean(axis=0) + 1e-3
        coef, bias = _scaled(own, pool, shares)
        for _ in range(settings.SELF_TRAINING_ROUNDS):
            coef, bias = _scaled(own + by_column @ softmax(pool @ coef + bias, axis=1), pool, shares)
        return (np.diff(coef), np.diff(bias)) if len(bias) == 2 else (coef, bias)

    def fit(targets: Array) -> Fitted:
        weighted = (training.labels.weights[:, None] * targets).astype(np.float32)
        parts: list[Array | slice] = [*(rest for rest, _ in splits), slice(None)]
        *folds, (coef, bias) = parallel_map(lambda rows: fit_rows(rows, weighted), parts)
        scores = [X[held] @ own + offset for (own, offset), (_, held) in zip(folds, splits, strict=True)]
        whole = np.pad(coef, [(training.views.matrix.dense.shape[1], 0), (0, 0)])
        return Fitted(LinearPart(whole, bias), in_row_order(splits, scores))

    return fit


def _scaled(counts: Array, pool: sp.csr_array, shares: Array) -> tuple[Array, Array]:
    """Log-ratios, made as sharp as is usual, and shifted so that the pool's classes get their `shares`."""
    sizes = counts.clip(0).sum(axis=0) + 1e-6
    ratios = np.log1p(
        counts.clip(0) / (sizes * (settings.SELF_TRAINING_SMOOTHING * len(sizes) / sizes.sum()))
    )
    scores = pool[:5000] @ (ratios := ratios - ratios.mean(axis=1, keepdims=True))
    scale = settings.SELF_TRAINING_SHARPNESS / ((scores - scores.mean(axis=0)).std() + 1e-6)
    bias = np.log(shares) - scale * scores.mean(axis=0)
    for _ in range(5):
        bias += np.log(shares / shares.sum() / (softmax(scale * scores + bias, axis=1).mean(axis=0) + 1e-9))
    return (scale * ratios).astype(np.float32), bias.astype(np.float32)
