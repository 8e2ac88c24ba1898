"""Families of transition matrices that a stack can fit. `possible` marks the entries that may be above 0."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.transition import Transition


@dataclass(frozen=True)
class Family:
    """The matrix's logits are offset + parameters × scale, where one parameter may serve all entries."""

    offset: Array
    scale: Array
    start: Array
    pseudo_counts: Array

    @classmethod
    def known(cls, matrix: Array) -> Self:
        with np.errstate(divide="ignore"):
            return cls(np.log(matrix), np.zeros_like(matrix), np.zeros(1), np.zeros_like(matrix))

    @classmethod
    def uniform(cls, possible: Array) -> Self:
        """Every wrong label is equally likely."""
        count = len(possible)
        start = np.log([(count - 1) * (1 / settings.FIRST_NOISE - 1)])
        return cls(np.where(possible, 0, -np.inf), np.eye(count), start, _pseudo_counts(possible) / count)

    @classmethod
    def free(cls, possible: Array, centre: Array, counts: Array) -> Self:
        """Any matrix, drawn towards `centre`. The scale gives all parameters about the same curvature."""
        first = (1 - settings.FIRST_NOISE) * centre + settings.FIRST_NOISE / len(possible)
        scale = 0.25 / np.sqrt((counts[:, None] + 10) / counts.sum() * np.maximum(first, 0.05))
        pseudo_counts = settings.UNIFORM_ROWS * centre + _pseudo_counts(possible)
        return cls(np.where(possible, 0, -np.inf), scale, (np.log(first) / scale).ravel(), pseudo_counts)

    def model(self, parameters: Array) -> Transition:
        logits = parameters.reshape(-1, min(len(parameters), len(self.scale))) * self.scale
        return Transition(softmax(self.offset + logits, axis=1))

    def penalty_and_gradient(self, model: Transition, statistics: Array) -> tuple[float, Array]:
        """-log prior, and the gradient of that plus the loss whose `statistics` are given."""
        rates = model.matrix.diagonal()
        apart = (rates - rates.mean()) / settings.RATE_SPREAD
        penalty = apart @ apart / 2 - np.vdot(self.pseudo_counts, np.log(model.matrix + 1e-300))
        counts = statistics + self.pseudo_counts - np.diag(rates * apart / settings.RATE_SPREAD)
        gradient = (counts.sum(axis=1, keepdims=True) * model.matrix - counts) * self.scale
        return float(penalty), gradient.reshape(len(self.start), -1).sum(axis=1)


def _pseudo_counts(possible: Array) -> Array:
    wrong = settings.WRONG_ROWS / (len(possible) - 1)
    return possible * np.where(np.eye(len(possible)), settings.RIGHT_ROWS, wrong)
