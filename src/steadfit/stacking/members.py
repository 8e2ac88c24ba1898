"""The linear and kernel members."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.matrix import Blocks, Nystroem
from steadfit.noise.mixture import fit_mixture
from steadfit.solve.selection.ridge import GramRidge, RidgeFit, WideRidge
from steadfit.stacking.ensemble import KernelPart, LinearPart
from steadfit.stacking.training import Fitted, Member, Training, in_row_order, on_first_rows
from steadfit.threads import even_slices, parallel_map

_WIDEST_GRAM = 2048


def smooth_members(training: Training) -> dict[str, Callable[[Training], Member]]:
    """How to prepare each member that suits this table, by name."""
    makers: dict[str, Callable[[Training], Member]] = {"linear": linear}
    width, most = training.views.matrix.dense.shape[1], len(training)
    if training.views.matrix.sparse is not None:
        makers["naive Bayes"] = naive_bayes
    if whitens := 1 < width <= settings.WIDEST_WHITENED:
        most = settings.SECOND_KERNEL_ROWS
    if len(training) < 2 * settings.LANDMARK_ROWS:
        return makers
    if width:
        makers["kernel"] = lambda rows: on_first_rows(rows, most, partial(kernel, whitened=False))
    return makers | ({"whitened kernel": partial(kernel, whitened=True)} if whitens else {})


def linear(training: Training) -> Member:
    """Ridge regression. Each block has its own penalty, and the sparse one learns what the dense leaves."""
    X, places = training.views.matrix, None
    if X.sparse is not None and not training.views.features.encoder:
        X, places = _numbers_apart(X)
    ridges = [
        _ridge(block, training) for block in (X.dense, X.sparse) if block is not None and block.shape[1]
    ]

    def fit(targets: Array) -> Fitted:
        residuals, fits = training.labels.task.targets(targets), []
        for ridge in ridges:
            fits.append(ridge(residuals))
            residuals = residuals - fits[-1].held_out
        coefs, intercepts, scores = zip(*fits, strict=True)
        coef = np.vstack(coefs) if len(coefs) > 1 else coefs[0]  # with many targets, a copy is large
        coef = coef if places is None else coef[places]
        return Fitted(LinearPart(coef, np.sum(intercepts, axis=0)), np.sum(scores, axis=0))

    return fit


def _numbers_apart(X: Blocks) -> tuple[Blocks, Array | None]:
    """With the full columns of a sparse matrix as the dense block, and each column's new place if it moved.

    Under one penalty with the words, correlated numbers take conjugate gradients hundreds of steps.
    """
    assert X.sparse is not None
    full = np.bincount(X.sparse.indices, minlength=X.sparse.shape[1]) > settings.FULL_COLUMN * len(X)
    if not full.any():
        return X, None
    blocks = Blocks(X.sparse[:, full].toarray(), X.sparse[:, ~full])
    return blocks, np.argsort(np.argsort(~full, kind="stable"))


def _ridge(X: Any, training: Training) -> Callable[[Array], RidgeFit]:
    """The same problem, solved in whichever space is smaller: that of the columns or of the rows."""
    is_dense, first = isinstance(X, np.ndarray), X[:1000]
    folds = [held for _, held in training.folds.split(settings.CHEAP_FOLDS if is_dense else settings.FOLDS)]
    by_gram = is_dense and X.shape[1] <= min(_WIDEST_GRAM, max(2 * len(X), 300))
    ridge = (GramRidge if by_gram else WideRidge)(X, training.labels.weights, folds)
    return partial(ridge.fit, first=2 * float((first * first).sum()) / first.shape[0] + 1e-9)


def kernel(training: Training, whitened: bool) -> Member:
    """Ridge on an RBF kernel. If `whitened`, correlated columns do not count twice in its distances."""
    cells = np.clip(0 if whitened else 2 * training.views.table.size, *settings.KERNEL_CELLS)
    count = settings.landmarks(len(training), training.labels.task.width, cells)
    return on_first_rows(training, cells // count, partial(_kernel, count=count, whitened=whitened))


def _kernel(training: Training, count: int, whitened: bool) -> Member:
    points, metric = np.arcsinh(training.views.matrix.dense), None  # long tails would decide every distance
    sharpness = settings.KERNEL_SHARPNESS[points.shape[1] >= 200]
    if whitened:
        variances, axes = np.linalg.eigh(np.cov(points[:20_000].T, bias=True))
        floor, sharpness = settings.WHITENING_FLOOR * variances.mean() + 1e-12, settings.WHITENED_SHARPNESS
        points = points @ (metric := (axes / np.sqrt(np.abs(variances) + floor)).astype(np.float32))
    gamma = sharpness / (2 * points[:5000].var(axis=0, dtype=float).sum() + 1e-12)
    nystroem = Nystroem.fit(_landmarks(points, count, training.seed), gamma=gamma, n_landmarks=count)
    nystroem = replace(nystroem, projection=np.empty(0))  # the penalty below does its job
    rough = replace(nystroem, landmarks=nystroem.landmarks.astype(np.float32))
    similarities = np.empty((len(points), len(nystroem.landmarks)), np.float32)

    def fill(rows: slice) -> None:
        similarities[rows] = rough.similarities(points[rows])

    parallel_map(fill, even_slices(len(points), 1 + len(points) // 256))
    folds = [held for _, held in training.folds.split(settings.FOLDS)]
    ridge = GramRidge(similarities, training.labels.weights, folds, nystroem.similarities(nystroem.landmarks))

    def fit(targets: Array) -> Fitted:
        coef, intercept, scores = ridge.fit(training.labels.task.targets(targets), 0.5)
        return Fitted(KernelPart(metric, nystroem, coef, intercept), scores)

    return fit


def _landmarks(points: Array, count: int, seed: int) -> Array:
    """Means of a row and its neighbours, so that a model file holds no one's row.

    They have random weights and are fewer than the rows, which therefore cannot be solved for.
    """
    rng, pool = np.random.default_rng(seed), points[: 4 * count]
    seeds = pool[np.linspace(0, len(pool) - 1, min(count, len(pool) // 2), dtype=int)]
    distances = np.square(seeds).sum(axis=1)[:, None] - 2 * seeds @ pool.T + np.square(pool).sum(axis=1)
    # A near copy is no company.
    distances[distances < settings.NEAR_NUMBERS[0] ** 2 * np.median(distances[:20])] = np.inf
    mates = np.argpartition(distances, settings.LANDMARK_ROWS - 2)[:, : settings.LANDMARK_ROWS - 1]
    shares = rng.dirichlet(np.full(settings.LANDMARK_ROWS, 10), len(seeds))
    return shares[:, :1] * seeds + np.einsum("lm,lmd->ld", shares[:, 1:], pool[mates])


def naive_bayes(training: Training) -> Member:
    """Log-ratios of each sparse column's share in a class to its share overall. Signed ones are left out."""
    X, splits = training.views.matrix.sparse, training.folds.split(settings.CHEAP_FOLDS)
    assert X is not None
    counts_words = np.bincount(X.indices[X.data < 0], minlength=X.shape[1]) == 0
    smoothing = settings.BAYES_SMOOTHING * float(np.abs(X.data).sum()) / max(X.nnz, 1) + 1e-9

    def coef(counts: Array, sizes: Array) -> Array:
        ratios = log_ratios(counts, sizes.clip(0) + smoothing, smoothing)
        return np.diff(ratios) if len(sizes) == 2 else ratios - ratios.mean(axis=1, keepdims=True)

    def fit(targets: Array) -> Fitted:
        weighted = (training.labels.weights[:, None] * targets).astype(np.float32)
        counts = X.T @ weighted
        counts[~counts_words] = 0
        sizes = counts.sum(axis=0, dtype=float)

        def score(held: Array) -> Array:
            # A fold holds few of the rare words, and needs no weights for the others.
            used = np.flatnonzero(counts_words * np.bincount((own := X[held]).indices, minlength=X.shape[1]))
            own_counts = (own := own[:, used]).T @ weighted[held]
            return own @ coef(counts[used] - own_counts, sizes - own_counts.sum(axis=0, dtype=float))

        scores = parallel_map(score, [held for _, held in splits])
        whole = np.pad(coef(counts, sizes), [(training.views.matrix.dense.shape[1], 0), (0, 0)])
        return Fitted(LinearPart(whole, np.zeros(whole.shape[1])), in_row_order(splits, scores))

    return fit


def log_ratios(counts: Array, sizes: Array, smoothing: float) -> Array:
    """The weights of naive Bayes, from each word's `counts` in classes with these `sizes`, in words."""
    ratios = np.maximum(counts, 0)
    ratios *= (sizes.mean() / (smoothing * sizes)).astype(ratios.dtype)
    return np.log1p(ratios, out=ratios)


def mixture(training: Training) -> Member | None:
    """The linear model that flipped labels cannot mislead. It learns from the labels, not from targets."""
    X, n_classes = training.views.matrix, training.labels.n_classes
    if X.sparse is not None or X.dense.shape[1] * (n_classes - 1) > settings.MIXTURE_WEIGHTS:
        return None
    return on_first_rows(
        training, settings.MIXTURE_SCORES // n_classes, lambda first: lambda _: _mixture(first)
    )


def _mixture(training: Training) -> Fitted:
    X, labels, splits = training.views.matrix.dense, training.labels, training.folds.split(settings.FOLDS)
    whole = fit_mixture(X, labels, seed=training.seed)
    scores = parallel_map(lambda s: fit_mixture(X[s[0]], labels[s[0]], start=whole).scores(X[s[1]]), splits)
    return Fitted(LinearPart(whole.coef, whole.intercept), in_row_order(splits, scores))
