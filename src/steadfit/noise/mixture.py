"""A linear model of the true label under a learned noise matrix: P(given | x) = softmax(x·W + b) @ T.

No convex loss is both robust to flipped labels and accurate. This likelihood is both, because a label far on
the wrong side costs no more than -log T. The price is local optima, so it is climbed from several starts.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.noise.transition import Transition
from steadfit.noise.whitening import Whitened, stray_rows
from steadfit.progress import announce
from steadfit.solve.minimise import descend
from steadfit.threads import serial_blas


@dataclass(frozen=True)
class Mixture:
    """`coef` is (columns, outputs), with one output for two classes; `noise_matrix` is [true, given]."""

    coef: Array
    intercept: Array
    noise_matrix: Array

    def scores(self, X: Any) -> Array:
        """The log-odds of the true label, shaped (rows, outputs)."""
        return X @ self.coef + self.intercept


def fit_mixture(
    X: Any, labels: Labels, *, intercept: bool = True, start: Mixture | None = None, seed: Any = 0
) -> Mixture:
    """Fit a dense or sparse X, on any scales. The labels' weights count rows.

    The strength of the L2 penalty is learned with the rest. A `start`, such as the fit to other rows of the
    same table, replaces the search among local optima. Rows with an absurd cell, such as 999999 among
    small numbers, are left out.
    """
    rng, weights = np.random.default_rng(seed), labels.weights * ~stray_rows(X)
    if start is None and len(labels) > settings.SEARCH_ROWS:
        rows = np.sort(rng.choice(len(labels), settings.SEARCH_ROWS, replace=False))
        start = fit_mixture(X[rows], labels[rows], intercept=intercept, seed=rng)
    with serial_blas:
        design = Whitened.of(X, weights, 1 if labels.n_classes == 2 else labels.n_classes, intercept)
        posterior = _Posterior(design, labels, weights)
        if start is None:
            point = posterior.search(rng)
        else:
            point = _Point(design.inward(start.coef, start.intercept), start.noise_matrix)
        point = posterior.settle(point)
    return _in_class_order(Mixture(*design.outward(point.weights), point.noise))


class _Point(NamedTuple):
    weights: Array
    noise: Array


class _Posterior:
    """-log P(labels) - log prior, as a function of the whitened weights and the noise matrix.

    The weights have a normal prior whose variance is unknown. It is at least the v that gives scores of
    variance 1; MacKay's estimate adds |W|² / γ, where γ counts the directions that the data determine. That
    amounts to the penalty γ/2 · log(1 + |W|² / (γ v)), which grows slowly enough to allow the sharp
    boundary that separable classes call for.
    """

    def __init__(self, design: Whitened, labels: Labels, weights: Array) -> None:
        self.design, self.labels, self.weights, self.n_classes = design, labels, weights, labels.n_classes
        self.total, self.shape = weights.sum(), design.shape
        self.least_variance = 1 / max(design.spectrum.sum(), 1e-3)
        # Roots of the rows of T, on this scale, have about as much curvature as the weights do.
        counts = weights @ labels.votes() + settings.MIXTURE_RIGHT_ROWS
        self.root_scale = 5 * np.sqrt(counts / self.total)[:, None]

    def value_and_gradients(self, point: _Point, freedom: float) -> tuple[float, Array, Array]:
        """The gradients are in the weights and in the log of the noise matrix."""
        model, counts = Transition(point.noise), settings.MIXTURE_RIGHT_ROWS * np.eye(self.n_classes)
        values = [-settings.MIXTURE_RIGHT_ROWS * np.log(point.noise.diagonal() + 1e-300).sum()]

        def slopes(rows: slice, scores: Array) -> Array:
            observed, weights = self.labels.observed.take(rows), self.weights[rows]
            likelihood = model.likelihood(self.labels.task.distribution(scores.T), observed)
            values.append(likelihood.loss(weights))
            counts[:] += model.statistics(likelihood.posterior, observed, weights)
            return likelihood.gradient(weights).T

        by_weights = self.design.gradient(point.weights, slopes)
        size, by_size = self.design.size(point.weights)
        floor = freedom * self.least_variance
        value = sum(values) + freedom / 2 * np.log1p(size / floor)
        return value, by_weights + freedom / 2 / (floor + size) * by_size, -counts

    def climb(self, start: _Point, freedom: float, steps: int, tol: float) -> tuple[float, _Point]:
        split = start.weights.size

        def unpack(flat: Array) -> tuple[_Point, Array]:
            roots = flat[split:].reshape(start.noise.shape)
            norms = np.square(roots).sum(axis=1, keepdims=True)
            return _Point(flat[:split].reshape(self.shape), np.square(roots) / norms), roots

        def objective(flat: Array) -> tuple[float, Array]:
            point, roots = unpack(flat)
            value, by_weights, by_logs = self.value_and_gradients(point, freedom)
            by_roots = 2 * (by_logs - by_logs.sum(axis=1, keepdims=True) * point.noise) / (roots + 1e-300)
            return value / self.total, np.append(by_weights, by_roots) / self.total

        # A root at zero has no gradient, so none starts there.
        flat = np.append(start.weights, self.root_scale * np.sqrt(start.noise + 1e-3 / self.n_classes))
        found = descend(objective, flat, steps=steps, tol=tol)
        return found.value, unpack(found.point)[0]

    def freedom(self, point: _Point, previous: float) -> float:
        """γ, from the Fisher information of an average row and the penalty that `previous` led to."""
        truth = self.labels.task.distribution(self.design.scores(point.weights).T).T
        given = point.noise.T @ truth + 1e-300
        information = np.square(truth) * (np.square(point.noise) @ (1 / given) - 1)
        curvature = max(information[-self.shape[0] :].sum(axis=0) @ self.weights, 0) / (self.n_classes - 1)
        variance = self.least_variance + self.design.size(point.weights)[0] / previous
        count = max(1.0, (self.n_classes - 1) * self.design.freedom(curvature * variance))
        # Flips make the likelihood of a sharp boundary jagged, so its peak is less sure than it looks.
        contrast = (np.trace(point.noise) - 1) / (self.n_classes - 1)
        return float(count / max(contrast, settings.LEAST_CONTRAST))

    def settle(self, point: _Point) -> _Point:
        """Climb and update γ in turn, until they agree."""
        freedom = max(1.0, self.design.freedom(self.total))
        for _ in range(4):
            freedom = self.freedom(point, freedom)
        for turn in range(8):
            announce("Fitting the noise mixture", turn / 8)
            point = self.climb(point, freedom, 200, 1e-6)[1]
            previous, freedom = freedom, self.freedom(point, freedom)
            if abs(freedom - previous) < 0.05 * previous:
                break
        return point

    def search(self, rng: np.random.Generator) -> _Point:
        """The best optimum near the discriminant direction and near perturbations of it, soft and sharp."""
        rate = settings.FIRST_NOISE
        noise = np.where(np.eye(self.n_classes), 1 - rate, rate / (self.n_classes - 1))
        descent = -self.value_and_gradients(_Point(np.zeros(self.shape), noise), 1.0)[1] / self.total
        first = _Point(4 * descent, noise)
        if descent.size > min(settings.SEARCH_WEIGHTS, self.total / 5):
            return first
        direction = descent / (np.linalg.norm(descent) + 1e-300)
        jitters = rng.standard_normal((5, *self.shape)) / np.sqrt(descent.size)
        starts = [first] + [
            _Point(scale * (direction + jitter), noise) for jitter in [0, *jitters] for scale in (3, 20)
        ]
        freedom = self.freedom(first, 1.0)
        for steps, kept in [(25, 3), (40, 1)]:  # a few steps show which starts are worth more
            ends = sorted(
                (self.climb(start, freedom, steps, 1e-5) for start in starts), key=lambda end: end[0]
            )
            starts = [point for _, point in ends[:kept]]
        return starts[0]


def _in_class_order(mixture: Mixture) -> Mixture:
    """The likelihood does not know which hidden class is which. Each is named after its likeliest label."""
    order = linear_sum_assignment(mixture.noise_matrix.T, maximize=True)[1]
    if len(order) == 2:
        sign = 1 - 2 * order[0]
        return Mixture(sign * mixture.coef, sign * mixture.intercept, mixture.noise_matrix[order])
    return Mixture(mixture.coef[:, order], mixture.intercept[order], mixture.noise_matrix[order])
