"""Several models' held-out scores, combined under a learned noise matrix T:

    P(true | x) = softmax(Σ_m a_m · score_m(x) + b),    P(given | x) = P(true | x) @ T.

Overlap between classes fades far from the boundary and noise does not, which is what tells them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, softmax

from ..arrays import Array
from ..boost import CrossEntropy
from ..threads import serial_blas
from .labels import Labels

P: dict = {}

_MOST_CELLS = 2_000_000
_MOST_ROWS = 50_000
_FIRST_NOISE = 0.1


@dataclass(frozen=True)
class Stack:
    weights: Array
    bias: Array
    noise_matrix: Array

    def scores(self, member_scores: Sequence[Array]) -> Array:
        return sum((a * scores for a, scores in zip(self.weights, member_scores, strict=True)), self.bias)

    def probabilities(self, member_scores: Sequence[Array]) -> Array:
        return softmax(self.scores(member_scores), axis=1)


def fit_stack(scores: Sequence[Array], labels: Labels, *, calibrated: bool = False) -> Stack:
    """Fit a >= 0, b and T to the given labels. `calibrated` scores are taken as they are: a = 1, b = 0.

    T is fitted twice, with one rate for all classes and with every entry free. Free entries can mimic a
    member's misfit, so the two are averaged by how well they explain the labels for their parameters (AIC).
    """
    with serial_blas:
        likelihood = _Likelihood(scores, labels, calibrated)
        if labels.noise_matrix is not None:
            return likelihood.fit(_Known(labels.noise_matrix))[0]
        even, even_fit = likelihood.fit(_Even(labels.possible))
        free, free_fit = likelihood.fit(_Free(labels.possible, even.noise_matrix, likelihood.counts), even)
    used = np.count_nonzero(free.noise_matrix * likelihood.counts[:, None] > 1) - labels.n_classes
    share = expit(free_fit - even_fit - P.get("pen", 1) * max(used, 1) - P.get("extra", 0))
    return Stack(*(share * vars(free)[name] + (1 - share) * part for name, part in vars(even).items()))


def spread(scores: Array) -> float:
    """The typical size of the part of `scores` that tells classes apart; never zero."""
    centred = scores - scores.mean(axis=0)
    return float((centred - centred.mean(axis=1, keepdims=True)).std()) + 1e-9


class _Known:
    """A family of noise matrices: `start` parameters, a `prior` of imaginary rows, and the chain rule."""

    def __init__(self, noise_matrix: Array) -> None:
        self.start, self.prior, self._matrix = np.empty(0), np.zeros_like(noise_matrix), noise_matrix

    def matrix(self, parameters: Array) -> Array:
        return self._matrix

    def pull_back(self, by_logits: Array) -> Array:
        return np.empty(0)


class _Even:
    """Every wrong label is equally likely. The parameter is the log-odds of the right label against one."""

    def __init__(self, possible: Array) -> None:
        self.mask, self.diagonal = np.where(possible, 0, -np.inf), np.eye(len(possible))
        self.start = np.array([np.log((len(possible) - 1) * (1 / _FIRST_NOISE - 1))])
        self.prior = (
            possible
            * np.where(self.diagonal, P.get("er", 4), P.get("ew", 0.4) / (len(possible) - 1))
            / len(possible)
        )

    def matrix(self, parameters: Array) -> Array:
        return softmax(self.mask + parameters[0] * self.diagonal, axis=1)

    def pull_back(self, by_logits: Array) -> Array:
        return np.array([by_logits.trace()])


class _Free:
    """Any matrix, drawn towards `centre`. The parameters are its logits, scaled to bend about equally."""

    def __init__(self, possible: Array, centre: Array, counts: Array) -> None:
        self.mask, diagonal = np.where(possible, 0, -np.inf), np.eye(len(possible))
        self.prior = P.get("kappa", 2) * centre + possible * np.where(
            diagonal, P.get("fr", 2), P.get("fw", 0.2) / (len(possible) - 1)
        )
        first = (1 - _FIRST_NOISE) * centre + _FIRST_NOISE / len(possible)
        self.scale = np.sqrt((counts[:, None] + 10) / counts.sum() * np.maximum(first, 0.05)) * 4
        self.start = (np.log(first) * self.scale).ravel()

    def matrix(self, parameters: Array) -> Array:
        return softmax(self.mask + parameters.reshape(self.scale.shape) / self.scale, axis=1)

    def pull_back(self, by_logits: Array) -> Array:
        return (by_logits / self.scale).ravel()


class _Likelihood:
    """Of the given labels of an even sample of the rows. Arrays are (classes, rows), for long inner loops."""

    def __init__(self, scores: Sequence[Array], labels: Labels, calibrated: bool) -> None:
        self.n_classes, self.calibrated = labels.n_classes, calibrated
        most = min(_MOST_ROWS, _MOST_CELLS // self.n_classes)
        rows = np.linspace(0, len(labels) - 1, min(most, len(labels))).astype(np.intp)
        self.given, self.weights = labels.given[rows], labels.weights[rows] / labels.weights.mean()
        self.counts = np.bincount(self.given, self.weights, self.n_classes)
        self.cells = (np.arange(self.n_classes)[:, None] * self.n_classes + self.given).ravel()
        self.centres = np.array([member[rows].mean(axis=0, dtype=float) for member in scores])
        self.spreads = np.array([spread(member[rows]) for member in scores])
        self.scores = np.array([member[rows].T.ravel() for member in scores], float)
        self.scores -= self.centres.repeat(len(rows), axis=1)
        self.scores /= self.spreads[:, None]
        self.bias_scale = np.sqrt((self.counts + 10) / self.counts.sum())

    def fit(self, family: _Known | _Even | _Free, start: Stack | None = None) -> tuple[Stack, float]:
        """The most probable stack with a matrix from `family`, and its log-likelihood."""
        members = len(self.scores)
        if self.calibrated:
            start = Stack(np.ones(members), np.zeros(self.n_classes), np.empty(0))
        a = np.full(members, 1.5 / members) if start is None else start.weights * self.spreads
        b = np.log(self.counts + 1) if start is None else start.bias + start.weights @ self.centres
        point = np.concatenate([a, (b - b.mean()) * self.bias_scale, family.start])
        lowest, highest = np.full(len(point), -np.inf), np.full(len(point), np.inf)
        lowest[:members] = 0
        if self.calibrated:
            fixed = slice(members + self.n_classes)
            lowest[fixed] = highest[fixed] = point[fixed]
        point = minimize(
            lambda point: self._objective(point, family)[:2],
            point,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lowest, highest),
            options={"maxiter": 100, "ftol": P.get("ftol", 1e-3) / len(self.given), "gtol": 0},
        ).x
        a, b, noise_matrix = self._unpack(point, family)
        a = a / self.spreads
        return Stack(a, b - a @ self.centres, noise_matrix), self._objective(point, family)[2]

    def _unpack(self, point: Array, family: _Known | _Even | _Free) -> tuple[Array, Array, Array]:
        first, second = len(self.scores), len(self.scores) + self.n_classes
        return point[:first], point[first:second] / self.bias_scale, family.matrix(point[second:])

    def _objective(self, point: Array, family: _Known | _Even | _Free) -> tuple[float, Array, float]:
        """-log posterior and its gradient, both per row, and the log-likelihood."""
        a, b, noise_matrix = self._unpack(point, family)
        truth = CrossEntropy.probabilities((a @ self.scores).reshape(self.n_classes, -1) + b[:, None])
        belief = truth * noise_matrix.take(self.given, axis=1)
        chance = belief.sum(axis=0) + 1e-300
        belief *= self.weights / chance
        by_scores = truth * self.weights - belief
        counts = family.prior + np.bincount(self.cells, belief.ravel()).reshape(noise_matrix.shape)
        fit = self.weights @ np.log(chance)
        pa, pb = P.get("pa", 0.02), 0.1
        value = pa / 2 * a @ a + pb / 2 * b @ b - fit - np.vdot(family.prior, np.log(noise_matrix + 1e-300))
        gradient = [
            self.scores @ by_scores.ravel() + pa * a,
            (by_scores.sum(axis=1) + pb * b) / self.bias_scale,
            family.pull_back(counts.sum(axis=1, keepdims=True) * noise_matrix - counts),
        ]
        return value / len(self.given), np.concatenate(gradient) / len(self.given), fit
