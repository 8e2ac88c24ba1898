"""What is known about each row's label before any model has seen it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from steadfit.arrays import Array

UNVERIFIED = -1
_FEWEST_TO_JUDGE = 5


@dataclass(frozen=True)
class Labels:
    """`given` and `truth` are positions among the classes; `truth` is -1 where nobody has checked.

    A row whose given label is `trusted` is right. `noise_matrix` is the user's, if they know it.
    """

    given: Array
    truth: Array
    weights: Array
    trusted: Array
    noise_matrix: Array | None = None

    @classmethod
    def of(cls, given: Array, n_classes: int) -> Self:
        """Labels of which nothing more is known."""
        return cls(given, np.full(len(given), UNVERIFIED), np.ones(len(given)), np.zeros(n_classes, bool))

    def __len__(self) -> int:
        return len(self.given)

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(self, given=self.given[rows], truth=self.truth[rows], weights=self.weights[rows])

    @property
    def n_classes(self) -> int:
        return len(self.trusted)

    @property
    def verified(self) -> Array:
        return self.truth != UNVERIFIED

    @property
    def possible(self) -> Array:
        """[true, given]: whether that can happen."""
        return np.eye(self.n_classes, dtype=bool) | ~self.trusted

    @cached_property
    def rare(self) -> Array:
        """For each class, whether it has too few rows to judge."""
        return np.bincount(self.given[self.weights > 0], minlength=self.n_classes) < _FEWEST_TO_JUDGE

    def trusting_rare(self) -> Self:
        """Held-out scores never support a class of a few rows, so its labels are left as they are."""
        return replace(self, trusted=self.trusted | self.rare)

    def settled(self, posterior: Array) -> Array:
        """`posterior` with each verified row's answer in place of the model's belief."""
        if not self.verified.any():
            return posterior
        return np.where(self.verified[:, None], one_hot(self.truth, self.n_classes), posterior)


def one_hot(codes: Array, n_classes: int) -> Array:
    return (codes[:, None] == np.arange(n_classes)).astype(np.float32)


def chance_of(probabilities: Array, codes: Array) -> Array:
    """probabilities[i, codes[i]] for each row i."""
    return np.take_along_axis(probabilities, codes[:, None], axis=1)[:, 0]
