"""The linear and kernel members."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.estimators.members.ensemble import (
    KernelPart,
    LinearPart,
    dense_columns,
    kernel_points,
    per_output,
)
from steadfit.estimators.members.ridge import GramRidge, WideRidge
from steadfit.estimators.members.training import Fitted, Member, Training, in_row_order, on_first_rows
from steadfit.matrix import Nystroem
from steadfit.noise.mixture import fit_mixture
from steadfit.threads import even_slices, parallel_map

_WIDEST_GRAM = 2048
_WIDEST_WHITENED = 100
_FEWEST_CELLS, _MOST_CELLS = 16_000_000, 40_000_000  # rows × landmarks; wide tables get more
_MOST_ROWS_FOR_TWO_KERNELS = 5000  # with more, the plain kernel adds nothing to the whitened one
_MOST_MIXTURE_CELLS = 40_000
_MOST_MIXTURE_WEIGHTS = 300


class _Shape(NamedTuple):
    """An RBF kernel that has fallen by exp(-sharpness) at the usual distance between rows.

    If `whitened`, distance is measured so that correlated columns do not count twice.
    """

    whitened: bool
    sharpness: float


def suited_to(training: Training, n_classes: int) -> dict[str, Callable[[Training], Member]]:
    """How to prepare each member that suits this table, by name."""
    makers: dict[str, Callable[[Training], Member]] = {"linear": linear}
    if not isinstance(training.views.matrix, np.ndarray):
        makers["naive Bayes"] = naive_bayes
    width = dense_columns(training.views.take(slice(1))).shape[1]
    kernels, whitens = {}, 1 < width <= _WIDEST_WHITENED
    if width and (not whitens or len(training) <= _MOST_ROWS_FOR_TWO_KERNELS):
        kernels["kernel"] = _Shape(False, 2 if width < 200 else 1)
    if whitens:
        kernels["whitened kernel"] = _Shape(True, 0.5)
    for name, shape in kernels.items():
        makers[name] = partial(_sampled_kernel, n_classes=n_classes, shape=shape)
    return makers


def linear(training: Training) -> Member:
    """Ridge regression, solved in whichever space is smaller: that of the columns or of the rows."""
    X, weights = training.views.matrix, training.weights
    ridge: GramRidge | WideRidge
    if isinstance(X, np.ndarray) and X.shape[1] <= min(_WIDEST_GRAM, max(2 * len(X), 300)):
        ridge = GramRidge(X, weights, training.folds(10))
        first = ridge.unit / 30
    else:
        ridge = WideRidge(X, weights, training.folds(10 if len(training) < 5000 else 5))
        first = 2 * ridge.unit

    def fit(targets: Array) -> Fitted:
        coef, intercept, held_out = ridge.fit(per_output(targets), first)
        return Fitted(LinearPart(coef, intercept), held_out)

    return fit


def _sampled_kernel(training: Training, n_classes: int, shape: _Shape) -> Member:
    """More rows and classes earn more landmarks, until that would outgrow the table or take too long."""
    wanted = 0 if shape.whitened else 2 * training.views.table.size
    cells = min(max(wanted, _FEWEST_CELLS), _MOST_CELLS)
    count = int(min(4 * np.sqrt(len(training) * n_classes), np.sqrt(cells / 12), 1500, 2e8 / len(training)))
    return on_first_rows(training, cells // count, partial(_kernel, count=count, shape=shape))


def _kernel(training: Training, count: int, shape: _Shape) -> Member:
    points = kernel_points(training.views, None)
    metric = _whitening(points[:20_000]) if shape.whitened else None
    points = points if metric is None else points @ metric
    gamma = shape.sharpness / (2 * points[:5000].var(axis=0, dtype=float).sum() + 1e-12)
    nystroem = Nystroem.fit(points, gamma=gamma, n_landmarks=count, rng=training.seed)
    nystroem = replace(nystroem, projection=np.empty(0))  # the penalty below does its job
    rough = replace(nystroem, landmarks=nystroem.landmarks.astype(np.float32))
    similarities = np.empty((len(points), len(nystroem.landmarks)), np.float32)

    def fill(rows: slice) -> None:
        similarities[rows] = rough.similarities(points[rows])

    parallel_map(fill, even_slices(len(points), 1 + len(points) // 256))
    ridge = GramRidge(
        similarities, training.weights, training.folds(5), nystroem.similarities(nystroem.landmarks)
    )

    def fit(targets: Array) -> Fitted:
        coef, intercept, held_out = ridge.fit(per_output(targets), 0.5)
        return Fitted(KernelPart(metric, nystroem, coef, intercept), held_out)

    return fit


def _whitening(points: Array) -> Array:
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T, bias=True)))
    return (axes / np.sqrt(np.abs(variances) + 0.05 * variances.mean() + 1e-12)).astype(np.float32)


def naive_bayes(training: Training) -> Member:
    """Log-ratios of each word's share in a class to its share overall. Signed columns are left out."""
    X, folds = training.views.matrix, training.folds(10)
    counts_words = np.bincount(X.indices[X.data < 0], minlength=X.shape[1]) == 0
    smoothing = 2 * float(np.abs(X.data).sum()) / max(X.nnz, 1) + 1e-9

    def coef(counts: Array) -> Array:
        counts = np.maximum(counts, 0) * counts_words[:, None]
        sizes = counts.sum(axis=0) + smoothing
        ratios = np.log1p(counts / (sizes * (smoothing * len(sizes) / sizes.sum())))
        return (
            ratios[:, 1:] - ratios[:, :1] if len(sizes) == 2 else ratios - ratios.mean(axis=1, keepdims=True)
        )

    def fit(targets: Array) -> Fitted:
        weighted = (training.weights[:, None] * targets).astype(np.float32)
        counts = X.T @ weighted
        scores = parallel_map(lambda rows: X[rows] @ coef(counts - X[rows].T @ weighted[rows]), folds)
        return Fitted(LinearPart(coef(counts), np.zeros(scores[0].shape[1])), in_row_order(folds, scores))

    return fit


def mixture(training: Training, n_classes: int) -> Member | None:
    """The linear model that flipped labels cannot mislead, however far from the boundary they are."""
    X = training.views.matrix
    if not isinstance(X, np.ndarray) or X.shape[1] * (n_classes - 1) > _MOST_MIXTURE_WEIGHTS:
        return None
    return on_first_rows(
        training, _MOST_MIXTURE_CELLS // n_classes, lambda first: partial(_fit_mixture, first)
    )


def _fit_mixture(training: Training, targets: Array) -> Fitted:
    X, weights, folds = training.views.matrix, training.weights, training.folds(5)
    given, n_classes = targets.argmax(axis=1), targets.shape[1]
    whole = fit_mixture(X, given, n_classes, weights, rng=np.random.default_rng(training.seed))

    def without(fold: Array) -> Array:
        rest = training.outside(fold)
        return fit_mixture(X[rest], given[rest], n_classes, weights[rest], start=whole).scores(X[fold])

    return Fitted(LinearPart(whole.coef, whole.intercept), in_row_order(folds, parallel_map(without, folds)))
