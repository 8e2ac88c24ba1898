"""A linear model of the true label under a learned noise matrix: P(given | x) = softmax(x·W + b) @ T.

No convex loss is both robust to flipped labels and accurate. This likelihood is both, because a label far on
the wrong side costs no more than -log T. The price is local optima, so it is climbed from several starts.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize

from steadfit.arrays import Array
from steadfit.noise.whitening import Whitened, stray_rows
from steadfit.objective.softmax import shares
from steadfit.progress import announce
from steadfit.threads import serial_blas

# Each class gets this many imaginary rows with a right label, so that noise is claimed only on evidence.
_TRUSTED_ROWS = 3.0
_FIRST_NOISE = 0.1
_LEAST_CONTRAST = 0.4
_SEARCH_ROWS = 20_000
_SEARCH_WEIGHTS = 150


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
    X: Any,
    codes: Array,
    n_classes: int,
    weights: Array | None = None,
    *,
    intercept: bool = True,
    start: Mixture | None = None,
    rng: np.random.Generator | None = None,
) -> Mixture:
    """Fit a dense or sparse X, on any scales, to the labels `codes`. `weights` count rows.

    The strength of the L2 penalty is learned with the rest. A `start`, such as the fit to other rows of the
    same table, replaces the search among local optima. Rows with an absurd cell, such as 999999 among
    small numbers, are left out.
    """
    rng = rng or np.random.default_rng(0)
    weights = np.ones(len(codes)) if weights is None else weights
    weights = weights * ~stray_rows(X)
    if start is None and len(codes) > 2 * _SEARCH_ROWS:
        rows = np.sort(rng.choice(len(codes), _SEARCH_ROWS, replace=False))
        start = fit_mixture(X[rows], codes[rows], n_classes, weights[rows], intercept=intercept, rng=rng)
    with serial_blas:
        design = Whitened.of(X, weights, 1 if n_classes == 2 else n_classes, intercept)
        likelihood = _Likelihood(design, codes, weights, n_classes)
        if start is None:
            point = likelihood.search(rng)
        else:
            point = _Point(design.inward(start.coef, start.intercept), start.noise_matrix)
        point = likelihood.settle(point)
    return _in_class_order(Mixture(*design.outward(point.weights), point.noise))


class _Point(NamedTuple):
    weights: Array
    noise: Array


class _Likelihood:
    """-log P(labels) - log prior, as a function of the whitened weights and the noise matrix.

    The weights have a normal prior whose variance is unknown. It is at least the v that gives scores of
    variance 1; MacKay's estimate adds |W|² / γ, where γ counts the directions that the data determine. That
    amounts to the penalty γ/2 · log(1 + |W|² / (γ v)), which grows slowly enough to allow the sharp
    boundary that separable classes call for.
    """

    def __init__(self, design: Whitened, codes: Array, weights: Array, n_classes: int) -> None:
        self.design, self.codes, self.weights, self.n_classes = design, codes, weights, n_classes
        self.total = weights.sum()
        self.least_variance = 1 / max(design.spectrum.sum(), 1e-3)
        self.shape = design.shape
        # Roots of the rows of T, on this scale, bend the likelihood about as much as the weights do.
        self.root_scale = (
            5 * np.sqrt((np.bincount(codes, weights, n_classes) + _TRUSTED_ROWS) / self.total)[:, None]
        )

    def value_and_gradients(self, point: _Point, freedom: float) -> tuple[float, Array, Array]:
        kept = point.noise.diagonal() + 1e-300
        values, by_noise = [-_TRUSTED_ROWS * np.log(kept).sum()], -np.diag(_TRUSTED_ROWS / kept)

        def slopes(rows: slice, scores: Array) -> Array:
            codes, weights = self.codes[rows], self.weights[rows]
            share, evidence = _probabilities(scores), point.noise.take(codes, axis=1)
            given = np.einsum("kn,kn->n", share, evidence) + 1e-300
            share *= weights / given
            values.append(-weights @ np.log(given))
            by_noise[:] -= [np.bincount(codes, own, self.n_classes) for own in share]
            return share[-len(scores) :] * (given - evidence[-len(scores) :])

        by_weights = self.design.gradient(point.weights, slopes)
        size, by_size = self.design.size(point.weights)
        floor = freedom * self.least_variance
        value = sum(values) + freedom / 2 * np.log1p(size / floor)
        return value, by_weights + freedom / 2 / (floor + size) * by_size, by_noise

    def climb(self, start: _Point, freedom: float, steps: int, tol: float) -> tuple[float, _Point]:
        split = start.weights.size

        def unpack(flat: Array) -> tuple[_Point, Array, Array]:
            roots = flat[split:].reshape(start.noise.shape)
            norms = np.square(roots).sum(axis=1, keepdims=True)
            return _Point(flat[:split].reshape(self.shape), np.square(roots) / norms), roots, norms

        def objective(flat: Array) -> tuple[float, Array]:
            point, roots, norms = unpack(flat)
            value, by_weights, by_noise = self.value_and_gradients(point, freedom)
            by_roots = 2 * roots / norms * (by_noise - (by_noise * point.noise).sum(axis=1, keepdims=True))
            return value / self.total, np.append(by_weights, by_roots) / self.total

        # A root at zero has no gradient, so none starts there.
        flat = np.append(start.weights, self.root_scale * np.sqrt(start.noise + 1e-3 / self.n_classes))
        options = {"maxiter": steps, "ftol": tol, "gtol": 0}
        result = minimize(objective, flat, jac=True, method="L-BFGS-B", options=options)
        return result.fun, unpack(result.x)[0]

    def freedom(self, point: _Point, previous: float) -> float:
        """γ, from the Fisher information of an average row and the penalty that `previous` led to."""
        truth = _probabilities(self.design.scores(point.weights))
        given = point.noise.T @ truth + 1e-300
        information = np.square(truth) * (np.square(point.noise) @ (1 / given) - 1)
        curvature = max(information[-self.shape[0] :].sum(axis=0) @ self.weights, 0) / (self.n_classes - 1)
        variance = self.least_variance + self.design.size(point.weights)[0] / previous
        count = max(1.0, (self.n_classes - 1) * self.design.freedom(curvature * variance))
        # Flips make the likelihood of a sharp boundary jagged, so its peak is less sure than it looks.
        contrast = (np.trace(point.noise) - 1) / (self.n_classes - 1)
        return float(count / max(contrast, _LEAST_CONTRAST))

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
        noise = np.where(np.eye(self.n_classes), 1 - _FIRST_NOISE, _FIRST_NOISE / (self.n_classes - 1))
        pull = -self.value_and_gradients(_Point(np.zeros(self.shape), noise), 1.0)[1] / self.total
        first = _Point(4 * pull, noise)
        # With many weights, or few rows for each, a better optimum would be a better fit to the noise.
        if pull.size > min(_SEARCH_WEIGHTS, self.total / 5):
            return first
        direction = pull / (np.linalg.norm(pull) + 1e-300)
        jolts = rng.standard_normal((5, *self.shape)) / np.sqrt(pull.size)
        starts = [first] + [
            _Point(scale * (direction + jolt), noise) for jolt in [0, *jolts] for scale in (3, 20)
        ]
        freedom = self.freedom(first, 1.0)
        return min((self.climb(start, freedom, 60, 1e-5) for start in starts), key=lambda end: end[0])[1]


def _probabilities(scores: Array) -> Array:
    own = shares(scores)
    return np.concatenate([1 - own, own]) if len(own) == 1 else own


def _in_class_order(mixture: Mixture) -> Mixture:
    """The likelihood does not know which hidden class is which. Each is named after its likeliest label."""
    order = linear_sum_assignment(mixture.noise_matrix.T, maximize=True)[1]
    if len(order) == 2:
        sign = 1 - 2 * order[0]
        return Mixture(sign * mixture.coef, sign * mixture.intercept, mixture.noise_matrix[order])
    return Mixture(mixture.coef[:, order], mixture.intercept[order], mixture.noise_matrix[order])
