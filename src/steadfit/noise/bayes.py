"""Bayes' rule between true and given labels. A noise matrix is [true, given], and its rows sum to 1."""

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array

_TINY = 1e-30


def posterior(probabilities: Array, given: Array, noise_matrix: Array) -> Array:
    """P(true = k | x, given) ∝ P(true = k | x) · T[k, given], shaped (rows, classes)."""
    joint = (probabilities + _TINY) * noise_matrix.T[given]
    total = joint.sum(axis=1, keepdims=True)
    return np.divide(joint, total, out=np.array(probabilities, joint.dtype), where=total > 0)


def error_chance(posterior: Array, given: Array) -> Array:
    """The posterior's mass away from the given label: summed, so that small chances keep their order."""
    others = given[:, None] != np.arange(posterior.shape[1])
    return np.minimum(np.einsum("nk,nk->n", posterior, others, dtype=float), 1)


def confusion_counts(posterior: Array, given: Array, weights: Array | None = None) -> Array:
    """The expected number of rows of each [true, given] pair. Counts of parts of a table add up."""
    rows, n_classes = posterior.shape
    weights = np.ones(rows) if weights is None else weights
    return (sp.csc_array((weights, given, np.arange(rows + 1)), shape=(n_classes, rows)) @ posterior).T


def matrix_of_counts(counts: Array) -> Array:
    """The noise matrix that `confusion_counts` imply. A class without rows is taken to keep its label."""
    counts = counts + 1e-9 * np.eye(len(counts))
    return counts / counts.sum(axis=1, keepdims=True)
