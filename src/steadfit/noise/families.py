"""Families of noise matrices that a stack can fit. `possible` marks the entries that may be above zero."""

from typing import Protocol

import numpy as np
from scipy.special import softmax

from steadfit.arrays import Array

_FIRST_NOISE = 0.1
# The priors are a few imaginary rows. They matter only where the data cannot tell noise from overlap.
_RIGHT_ROWS, _WRONG_ROWS, _CENTRE_ROWS = 5.0, 1.0, 6.0


class Family(Protocol):
    """`start` holds the first parameters, and `prior` the imaginary rows of each [true, given] pair."""

    start: Array
    prior: Array

    def matrix(self, parameters: Array) -> Array: ...

    def pull_back(self, by_logits: Array) -> Array:
        """The gradient in the parameters, from the gradient in the logits of the matrix."""


class Known:
    """One matrix, with nothing to fit."""

    def __init__(self, noise_matrix: Array) -> None:
        self.start, self.prior, self._matrix = np.empty(0), np.zeros_like(noise_matrix), noise_matrix

    def matrix(self, parameters: Array) -> Array:
        return self._matrix

    def pull_back(self, by_logits: Array) -> Array:
        return np.empty(0)


class Even:
    """Every wrong label is equally likely. The parameter is the log-odds of the right label against one."""

    def __init__(self, possible: Array) -> None:
        self._mask, self._diagonal = np.where(possible, 0, -np.inf), np.eye(len(possible))
        self.start = np.array([np.log((len(possible) - 1) * (1 / _FIRST_NOISE - 1))])
        self.prior = _rows_of_a_class(possible) / len(possible)

    def matrix(self, parameters: Array) -> Array:
        return softmax(self._mask + parameters[0] * self._diagonal, axis=1)

    def pull_back(self, by_logits: Array) -> Array:
        return np.array([by_logits.trace()])


class Free:
    """Any matrix, drawn towards `centre`. The parameters are its logits, scaled to bend about equally."""

    def __init__(self, possible: Array, centre: Array, counts: Array) -> None:
        first = (1 - _FIRST_NOISE) * centre + _FIRST_NOISE / len(possible)
        self._mask = np.where(possible, 0, -np.inf)
        self._scale = 4 * np.sqrt((counts[:, None] + 10) / counts.sum() * np.maximum(first, 0.05))
        self.start = (np.log(first) * self._scale).ravel()
        self.prior = _CENTRE_ROWS * centre + _rows_of_a_class(possible)

    def matrix(self, parameters: Array) -> Array:
        return softmax(self._mask + parameters.reshape(self._scale.shape) / self._scale, axis=1)

    def pull_back(self, by_logits: Array) -> Array:
        return (by_logits / self._scale).ravel()


def _rows_of_a_class(possible: Array) -> Array:
    return possible * np.where(np.eye(len(possible)), _RIGHT_ROWS, _WRONG_ROWS / (len(possible) - 1))
