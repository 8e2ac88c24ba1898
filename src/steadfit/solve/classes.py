"""From labels of several classes to problems: one softmax, one binary problem, or one for each class."""

import numpy as np

from steadfit.arrays import Array
from steadfit.objective import Logistic, Loss, Softmax
from steadfit.solve.data.batches import Batch
from steadfit.solve.data.rows import Rows
from steadfit.solve.problem import Problem


def class_totals(batches: Rows, n_classes: int) -> Array:
    """The weight of each class. In a batch, y is each row's class from 0, or a row of shares."""
    return batches.total(_totals, n_classes)


def reweighted(batches: Rows, factors: Array) -> Rows:
    """Each class's rows, weighed by its factor."""
    return batches.map(_reweighted, factors)


def relabelled(batches: Rows, targets: Array) -> Rows:
    """The label k, replaced by `targets[k]`: another label or a row of shares."""
    return batches.map(_relabelled, targets)


def among(batches: Rows, present: Array) -> Rows:
    """The labels, numbered among the classes that are marked `present`."""
    return batches.map(_among, present)


def class_problems(
    batches: Rows, n_classes: int, loss: Loss, intercept: bool, balanced: bool = False
) -> list[Problem]:
    """`balanced` gives the two sides of each binary problem equal weight."""
    if n_classes > 2 and isinstance(loss, Logistic):
        return [Problem.over(batches, Softmax(loss.scale), n_classes, intercept, regression=False)]
    shares = class_totals(batches, n_classes) if balanced else np.ones(n_classes)
    problems = []
    for positive in [1] if n_classes == 2 else range(n_classes):
        own, share = np.arange(n_classes) == positive, shares[positive] / shares.sum()
        sides = reweighted(batches, np.where(own, 1 - share, share)) if balanced else batches
        problems.append(Problem.over(relabelled(sides, np.where(own, 1.0, -1.0)), loss, 1, intercept, False))
    return problems


def _totals(batch: Batch, n_classes: int) -> Array:
    return np.bincount(batch.y, batch.weights, n_classes) if batch.y.ndim == 1 else batch.weights @ batch.y


def _reweighted(batch: Batch, factors: Array) -> Batch:
    weights = batch.weights * _through(batch.y, factors)
    if batch.y.ndim == 1:
        return batch._replace(weights=weights)
    shares = batch.y * factors
    return batch._replace(y=shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300), weights=weights)


def _relabelled(batch: Batch, targets: Array) -> Batch:
    return batch._replace(y=np.asfortranarray(_through(batch.y, targets)))


def _among(batch: Batch, present: Array) -> Batch:
    y = batch.y[:, present] if batch.y.ndim == 2 else np.maximum(present.cumsum() - 1, 0)[batch.y]
    return batch._replace(y=y)


def _through(y: Array, table: Array) -> Array:
    return table[y] if y.ndim == 1 else y @ table
