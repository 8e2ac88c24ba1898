"""Which answers are worth the most: those of doubtful rows that are like many other doubtful rows.

The likeliest errors are worth little, since the model puts them right by itself.
"""

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.hashing import uniform
from steadfit.matrix import Blocks
from steadfit.noise.row_findings import RowFindings
from steadfit.solve.selection.row_products import all_products

_SEED = 2**41


def distrust(doubt: Array, n_answers: int) -> float:
    """What is added to each row's doubt. Until answers have taught it, a model is sure of its own errors."""
    return float(doubt.mean() * 0.1 ** (n_answers / settings.TRUST_ANSWERS) + 1e-12)


def priorities(rows: RowFindings, floor: float, n_answers: int) -> Array:
    """Between 0 and 1. The highest are a sample without replacement, weighted by a power of the doubt."""
    power = 2 + settings.GREED * n_answers / settings.TRUST_ANSWERS
    return (
        (rows.doubt + floor) / (2 + floor) * (1 - np.log(1 - uniform(rows.row, _SEED)) * 1e6) ** (-1 / power)
    )


def spread_out(X: Blocks, given: Array, doubt: Array, n_answers: int) -> Array:
    """Rows of X, each of which would most lower the variance that the earlier ones leave.

    The model's errors are taken for a Gaussian process, in which rows go together if they have like features
    and labels. The first `n_answers` rows have been answered already.
    """
    scale = np.sqrt(np.append(np.ones(n_answers), doubt / doubt.mean())).astype(np.float32)
    kernel = (
        _similarities(X) * (0.5 + 0.5 * (given[:, None] == given)).astype(np.float32) * scale * scale[:, None]
    )
    known, across = kernel[:n_answers, :n_answers], kernel[:n_answers, n_answers:]
    kernel = kernel[n_answers:, n_answers:] - across.T @ np.linalg.solve(
        known + np.eye(n_answers, dtype=np.float32), across
    )
    count = min(settings.SPREAD_ROWS, len(kernel))
    factor, chosen = np.zeros((count, len(kernel)), np.float32), []
    squares, variances = np.square(kernel).sum(axis=0), kernel.diagonal() + 1
    for step in range(count):
        chosen.append(best := int((squares / variances).argmax()))
        column = (kernel[best] - factor[:step, best] @ factor[:step]) / np.sqrt(variances[best])
        product = kernel @ column - factor[:step].T @ (factor[:step] @ column)
        squares += column * (column * (column @ column) - 2 * product)
        variances, factor[step], squares[best] = variances - column**2, column, -np.inf
    return np.array(chosen)


def _similarities(X: Blocks) -> Array:
    """A kernel: the mean over the blocks of their cosines, bent so that opposite rows are just unlike."""
    dense = [(own := _cosines(X.dense @ X.dense.T)) * (1 + own) / 2] if X.dense.shape[1] else []
    return np.mean(dense + ([] if X.sparse is None else [_cosines(all_products(X.sparse))]), axis=0)


def _cosines(products: Array) -> Array:
    lengths = np.sqrt(products.diagonal() + np.float32(1e-12))
    return products / lengths / lengths[:, None]
