"""Several models' held-out scores, combined under a learned noise matrix T:

    P(true | x) = softmax(Σ_m a_m · score_m(x) + b),    P(given | x) = P(true | x) @ T.

Overlap between classes fades far from the boundary and noise does not, which is what tells them apart.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, softmax

from steadfit.arrays import Array
from steadfit.noise.families import Even, Family, Free, Known
from steadfit.noise.labels import Labels
from steadfit.objective.softmax import shares
from steadfit.threads import serial_blas

_MOST_CELLS = 2_000_000
_MOST_ROWS = 50_000
_USUAL_SIZE = 3.0  # of |a|², for standardised scores
_FIRMNESS, LAX = 2.0, 0.05
_LEAST_WEIGHT = 0.01  # of the first member: it breaks the tie when rows are too few to hold any out
_BIAS_PRECISION = 0.02
_RATE_SPREAD = 0.1  # how far the classes' rates of noise usually differ
_PRICE_OF_AN_ENTRY = 0.7  # in log-likelihood; an entry that fits only chance gains 0.5 on average


@dataclass(frozen=True)
class Stack:
    weights: Array
    bias: Array
    noise_matrix: Array

    def scores(self, member_scores: Sequence[Array]) -> Array:
        return sum((a * scores for a, scores in zip(self.weights, member_scores, strict=True)), self.bias)

    def probabilities(self, member_scores: Sequence[Array]) -> Array:
        return softmax(self.scores(member_scores), axis=1)


def fit_stack(scores: Sequence[Array], labels: Labels, *, firmness: float = _FIRMNESS) -> Stack:
    """Fit a >= 0, b and T to the given labels. A large a costs at most `firmness`, in log-likelihood.

    T is fitted twice, with one rate for all classes and with every entry free. Free entries can mimic a
    member's misfit, so the two fits are averaged by how well they explain the labels for their parameters.
    """
    sample = _Scores(scores, labels.weights, firmness)
    given = labels.given[sample.rows]
    counts = np.bincount(given, sample.weights, labels.n_classes)
    family = Even(labels.possible) if labels.noise_matrix is None else Known(labels.noise_matrix)
    point, matrix, fit = _climb(sample, given, family, sample.start(counts))
    if labels.noise_matrix is None:
        free_point, free_matrix, free_fit = _climb(
            sample, given, Free(labels.possible, matrix, counts), point
        )
        used = max(1, int(np.sum(free_matrix * counts[:, None] > 1)) - labels.n_classes)
        share = expit(free_fit - fit - _PRICE_OF_AN_ENTRY * used)
        point, matrix = point + share * (free_point - point), matrix + share * (free_matrix - matrix)
    return Stack(*sample.outward(point), matrix)


def imitate(scores: Sequence[Array], probabilities: Array, weights: Array) -> tuple[Array, Array]:
    """The a >= 0 and b for which softmax(Σ a_m · score_m + b) is nearest to `probabilities`."""
    sample = _Scores(scores, weights, LAX)
    targets = probabilities[sample.rows].T * sample.weights

    def objective(point: Array) -> tuple[float, Array]:
        truth = sample.probabilities(point)
        penalty, gradient = sample.pull_back(point, truth * sample.weights - targets)
        return penalty - np.vdot(targets, np.log(truth + 1e-300)), gradient

    return sample.outward(sample.descend(objective, sample.start(targets.sum(axis=1))))


def spread(scores: Array) -> float:
    """The typical size of the part of `scores` that tells classes apart; never zero."""
    centred = scores - scores.mean(axis=0)
    return float((centred - centred.mean(axis=1, keepdims=True)).std()) + 1e-9


class _Scores:
    """The standardised scores of an even sample of rows. A point is a, then b, then any other parameters.

    Arrays are shaped (classes, rows), which keeps NumPy's inner loops long.
    """

    def __init__(self, scores: Sequence[Array], weights: Array, firmness: float) -> None:
        self.firmness = firmness
        count, self.n_classes = scores[0].shape
        self.rows = np.linspace(
            0, count - 1, min(count, _MOST_ROWS, _MOST_CELLS // self.n_classes), dtype=np.intp
        )
        self.weights, self.size = weights[self.rows] / weights.mean(), len(scores) + self.n_classes
        self.centres = np.array([member[self.rows].mean(axis=0, dtype=float) for member in scores])
        self.spreads = np.array([spread(member[self.rows]) for member in scores])
        self.scores = np.array([member[self.rows].T.ravel() for member in scores], float)
        self.scores -= self.centres.repeat(len(self.rows), axis=1)
        self.scores /= self.spreads[:, None]
        # A bias moves only its own class's rows, so it takes longer steps.
        self.stretch = np.repeat([1, np.sqrt(self.n_classes)], [len(scores), self.n_classes])

    def start(self, counts: Array) -> Array:
        logs, members = np.log(counts + 1), len(self.scores)
        return np.append(np.full(members, 1.5 / members), logs - logs.mean()) / self.stretch

    def outward(self, point: Array) -> tuple[Array, Array]:
        """a and b for the scores as they were given."""
        a, b = self._split(point)
        return a / self.spreads, b - a / self.spreads @ self.centres

    def probabilities(self, point: Array) -> Array:
        a, b = self._split(point)
        return shares((a @ self.scores).reshape(self.n_classes, -1) + b[:, None])

    def pull_back(self, point: Array, by_scores: Array) -> tuple[float, Array]:
        """The penalty on a and b, and its gradient added to the one that `by_scores` implies.

        The penalty on a levels off: it holds back weak evidence, and lets separable classes be sharp.
        """
        a, b = self._split(point)
        size = 1 + a @ a / _USUAL_SIZE
        by_a = self.scores @ by_scores.ravel() + 2 * self.firmness / _USUAL_SIZE * a / size**2
        by_b = by_scores.sum(axis=1) + _BIAS_PRECISION * b
        return self.firmness * (1 - 1 / size) + _BIAS_PRECISION * b @ b / 2, np.append(
            by_a, by_b
        ) * self.stretch

    def descend(self, objective: Callable[[Array], tuple[float, Array]], start: Array) -> Array:
        def per_row(point: Array) -> tuple[float, Array]:
            value, gradient = objective(point)
            return value / len(self.rows), gradient / len(self.rows)

        lowest = np.where(np.arange(len(start)) < len(self.scores), 0, -np.inf)
        lowest[0] = _LEAST_WEIGHT
        options = {"maxiter": 100, "ftol": max(3e-4 / len(self.rows), 1e-9 * self.n_classes), "gtol": 0}
        with serial_blas:
            return minimize(
                per_row, start, jac=True, method="L-BFGS-B", bounds=Bounds(lowest), options=options
            ).x

    def _split(self, point: Array) -> list[Array]:
        return np.split(point[: self.size] * self.stretch, [len(self.scores)])


def _climb(sample: _Scores, given: Array, family: Family, start: Array) -> tuple[Array, Array, float]:
    """The most probable a and b, as a point, with their matrix from `family` and their log-likelihood."""
    cells = (np.arange(sample.n_classes)[:, None] * sample.n_classes + given).ravel()

    def objective(point: Array) -> tuple[float, Array]:
        truth, matrix = sample.probabilities(point), family.matrix(point[sample.size :])
        belief = truth * matrix.take(given, axis=1)
        chance = belief.sum(axis=0) + 1e-300
        belief *= sample.weights / chance
        penalty, gradient = sample.pull_back(point, truth * sample.weights - belief)
        log_prior, counts = _log_prior(family, matrix)
        counts += np.bincount(cells, belief.ravel(), matrix.size).reshape(matrix.shape)
        value = penalty - sample.weights @ np.log(chance) - log_prior
        return value, np.append(
            gradient, family.pull_back(counts.sum(axis=1, keepdims=True) * matrix - counts)
        )

    point = sample.descend(objective, np.append(start, family.start))
    matrix = family.matrix(point[sample.size :])
    chance = np.einsum("kn,kn->n", sample.probabilities(point), matrix.take(given, axis=1))
    return point[: sample.size], matrix, sample.weights @ np.log(chance + 1e-300)


def _log_prior(family: Family, matrix: Array) -> tuple[float, Array]:
    """Of the family's imaginary rows, and of classes having like rates; and its gradient in log(matrix)."""
    rates = matrix.diagonal()
    gaps = (rates - rates.mean()) / _RATE_SPREAD
    value = np.vdot(family.prior, np.log(matrix + 1e-300)) - gaps @ gaps / 2
    return float(value), family.prior - np.diag(rates * gaps / _RATE_SPREAD)
