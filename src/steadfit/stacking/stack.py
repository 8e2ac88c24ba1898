"""Stacking under a label model:

    P(true | x) = softmax(Σ_m a_m · score_m(x) + b),    P(given | x) = P(true | x) @ T.

Overlap between classes fades far from the boundary and noise does not, which is what tells them apart.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds
from scipy.special import expit, softmax

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.families import Family
from steadfit.noise.information import stack_rows
from steadfit.noise.labels import Labels
from steadfit.noise.likelihood import Likelihood
from steadfit.noise.transition import Transition
from steadfit.objective.softmax import class_probabilities, spread
from steadfit.solve.minimise import descend


@dataclass(frozen=True)
class Stack:
    """Log-odds are bias + Σ weight · score. Their probabilities are then multiplied by any `blend`."""

    weights: Array
    bias: Array
    blend: Array | None = None

    def scores(self, members: Sequence[Array]) -> Array:
        """Scores beyond those that have a weight are ignored."""
        total = sum((a * scores for a, scores in zip(self.weights, members, strict=False)), self.bias)
        if self.blend is None:
            return total
        logs = np.log(class_probabilities(total) @ self.blend + 1e-300)
        return np.diff(logs) if len(self.blend) == 2 else logs


def fit_stack(
    scores: Sequence[Array], labels: Labels, least: float | None = None
) -> tuple[Stack, Transition]:
    """Fit a >= 0, b and T to the labels. Given log-odds keep at `least` that weight, and get a small b.

    T is fitted twice, with one rate for all classes and with every entry free. Free entries can mimic a
    member's misfit, so the two fits are averaged by how well they explain the labels for their parameters.
    """
    sample = _Sample(scores, labels, settings.LOW_PRICE if least else settings.SHARPNESS_PRICE, least)
    counts = sample.weights @ sample.labels.votes()
    if labels.noise_matrix is not None:
        point, model, _ = sample.fit(Family.known(labels.noise_matrix), sample.start(counts))
        return sample.stack(point), model
    point, model, loss = sample.fit(Family.uniform(labels.possible), sample.start(counts))
    free_point, free, free_loss = sample.fit(Family.free(labels.possible, model.matrix, counts), point)
    used = max(1, int(np.sum(free.matrix * counts[:, None] > 1)) - labels.n_classes)
    share = expit(loss - free_loss - settings.ENTRY_PRICE * used)
    matrix = model.matrix + share * (free.matrix - model.matrix)
    return sample.stack(point + share * (free_point - point)), Transition(matrix)


def fit_to_evidence(scores: Sequence[Array], log_evidence: Array, labels: Labels) -> Stack:
    """The stack for rows whose evidence for each class is given."""
    sample = _Sample(scores, labels, settings.SHARPNESS_PRICE, None)
    evidence = np.asfortranarray(softmax(log_evidence[sample.rows].astype(float), axis=1))

    def objective(point: Array) -> tuple[float, Array]:
        likelihood = Likelihood.of(sample.probabilities(point), evidence)
        penalty, gradient = sample.pull_back(point, likelihood.gradient(sample.weights))
        return penalty + likelihood.loss(sample.weights), gradient

    return sample.stack(sample.descend(objective, sample.start(sample.weights @ evidence)))


def fit_trusting(scores: Sequence[Array], labels: Labels, least: float | None) -> Array:
    """Each row's log-likelihood under the best stack that takes every label to be right."""
    stack = distil(scores, votes := labels.votes(), labels, least)
    return np.log(np.einsum("nk,nk->n", labels.task.distribution(stack.scores(scores)), votes) + 1e-300)


def distil(
    scores: Sequence[Array], probabilities: Array, labels: Labels, least: float | None = None
) -> Stack:
    """The stack that is nearest to `probabilities`, in cross-entropy."""
    sample = _Sample(scores, labels, settings.LOW_PRICE, least)
    weights, targets = sample.weights[:, None], labels.task.targets
    wanted = np.asfortranarray(probabilities[sample.rows] * weights)

    def objective(point: Array) -> tuple[float, Array]:
        truth = sample.probabilities(point)
        penalty, gradient = sample.pull_back(point, targets(truth) * weights - targets(wanted))
        return penalty - np.vdot(wanted.T, np.log(truth.T + 1e-300)), gradient

    return sample.stack(sample.descend(objective, sample.start(wanted.sum(axis=0))))


class _Sample:
    """The standardised scores of an even sample of rows. A point is a, then b, then any other parameters."""

    def __init__(self, scores: Sequence[Array], labels: Labels, price: float, least: float | None) -> None:
        self.rows = np.linspace(0, len(labels) - 1, stack_rows(len(labels), labels.n_classes), dtype=np.intp)
        self.labels, self.price = labels if len(self.rows) == len(labels) else labels[self.rows], price
        self.weights, self.outputs = self.labels.weights / labels.weights.mean(), scores[0].shape[1]
        self.centres = np.array([member[self.rows].mean(axis=0, dtype=float) for member in scores])
        self.centres *= not least
        self.spreads = np.array([spread(member[self.rows]) for member in scores])
        self.scores = np.array([member[self.rows].T.ravel() for member in scores], float)
        self.scores -= self.centres.repeat(len(self.rows), axis=1)
        self.scores /= self.spreads[:, None]
        self.least = least * self.spreads[0] if least else settings.LEAST_WEIGHT
        self.most_bias = settings.LABEL_SHIFT / min(self.outputs, 2) if least else np.inf
        # A bias moves only its own class's rows, so it takes longer steps.
        self.stretch = np.repeat([1, np.sqrt(max(labels.n_classes, 4))], [len(scores), self.outputs])

    def start(self, counts: Array) -> Array:
        members = len(self.scores)
        bias = self.labels.task.baseline(counts) * np.isinf(self.most_bias)
        return np.append(np.full(members, 1.5 / members), bias) / self.stretch

    def stack(self, point: Array) -> Stack:
        """For the scores as they were given."""
        a, b = self._split(point)
        return Stack(a / self.spreads, b - a / self.spreads @ self.centres)

    def probabilities(self, point: Array) -> Array:
        a, b = self._split(point)
        return self.labels.task.distribution(((a @ self.scores).reshape(self.outputs, -1) + b[:, None]).T)

    def fit(self, family: Family, start: Array) -> tuple[Array, Transition, float]:
        """The most probable a and b, as a point, with their matrix from `family` and their loss."""
        observed, weights, size = self.labels.observed, self.weights, len(start)

        def objective(point: Array) -> tuple[float, Array]:
            model = family.model(point[size:])
            likelihood = model.likelihood(self.probabilities(point), observed)
            sizes = weights @ likelihood.prior + 1e-9
            pulls = settings.CLASS_ROWS / sizes  # the prior on the classes' sizes tilts the gradient
            tilted = likelihood.prior * (1 + likelihood.prior @ pulls - pulls[:, None]).T
            penalty, gradient = self.pull_back(point, likelihood._replace(prior=tilted).gradient(weights))
            penalty -= settings.CLASS_ROWS * np.log(sizes).sum()
            statistics = model.statistics(likelihood.posterior, observed, weights)
            prior, by_matrix = family.penalty_and_gradient(model, statistics)
            return likelihood.loss(weights) + penalty + prior, np.append(gradient, by_matrix)

        point = self.descend(objective, np.append(start, family.start))
        model = family.model(point[size:])
        return point[:size], model, model.likelihood(self.probabilities(point), observed).loss(weights)

    def pull_back(self, point: Array, by_scores: Array) -> tuple[float, Array]:
        """The penalty on a and b, and its gradient added to the one that `by_scores` implies.

        The penalty on a levels off: it holds back weak evidence, and lets separable classes be sharp.
        """
        a, b = self._split(point)
        size, precision = 1 + a @ a / settings.USUAL_SIZE, settings.BIAS_PRECISION
        by_a = self.scores @ by_scores.T.ravel() + 2 * self.price / settings.USUAL_SIZE * a / size**2
        gradient = np.append(by_a, by_scores.sum(axis=0) + precision * b) * self.stretch
        return self.price * (1 - 1 / size) + precision * b @ b / 2, gradient

    def descend(self, objective: Callable[[Array], tuple[float, Array]], start: Array) -> Array:
        def per_row(point: Array) -> tuple[float, Array]:
            value, gradient = objective(point)
            return value / len(self.rows), gradient / len(self.rows)

        members, lowest, highest = len(self.scores), np.full(len(start), -np.inf), np.full(len(start), np.inf)
        highest[members : len(self.stretch)] = self.most_bias / self.stretch[members:]
        lowest[members:], lowest[:members], lowest[0] = -highest[members:], 0, self.least
        tol = max(3e-4 / len(self.rows), 1e-9 * self.labels.n_classes)
        return descend(per_row, start, steps=100, tol=tol, bounds=Bounds(lowest, highest)).point

    def _split(self, point: Array) -> list[Array]:
        return np.split(point[: len(self.stretch)] * self.stretch, [len(self.scores)])
