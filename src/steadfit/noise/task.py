"""What is to be predicted: a class, a number or a set of tags."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.boost import CrossEntropy, Risk
from steadfit.noise.annotations import Annotations
from steadfit.objective.softmax import class_probabilities

if TYPE_CHECKING:
    import polars as pl

BLANK = -1


@dataclass(frozen=True)
class Task(ABC):
    """A label is a code: its place among `classes`, the distinct labels of a table, of whatever kind.

    A posterior has a row for each row, and only its task knows what the columns mean. A prediction is the
    posterior of a row without a label.
    """

    classes: Array

    @property
    @abstractmethod
    def width(self) -> int:
        """Of a posterior, by which the cost of a row grows."""

    @property
    @abstractmethod
    def strata(self) -> Array:
        """For each code, one of a few kinds of label, numbered from 0, which samples and folds balance."""

    @property
    @abstractmethod
    def keys(self) -> Array:
        """For each code, a number that does not depend on which other labels there are."""

    @abstractmethod
    def support(self, said: Annotations) -> Array:
        """How well each answer stands for all those of its row."""

    @abstractmethod
    def error_chance(self, posterior: Array, given: Array) -> Array:
        """That the given label is wrong; 0 for a blank."""

    @abstractmethod
    def doubt(self, posterior: Array) -> Array:
        """The chance that the best label is wrong."""

    @abstractmethod
    def is_best(self, posterior: Array, codes: Array) -> Array:
        """Whether each row's best label is the one in `codes`."""

    @abstractmethod
    def settled(self, posterior: Array, given: Array, truth: Array) -> Array:
        """The posterior of rows whose `truth` is known."""

    @abstractmethod
    def agreement(self, prediction: Array, codes: Array) -> Array:
        """A value for each row, whose mean says between 0 and 1 how well the two agree."""

    def named(self, codes: Array) -> "pl.Series":
        """The labels that these codes stand for."""
        import polars as pl

        return pl.Series([*self.classes.tolist(), None]).gather(codes)

    def differ(self, given: Array, truth: Array) -> Array:
        return given != truth

    @staticmethod
    def distribution(scores: Array) -> Array:
        return scores

    @staticmethod
    def targets(distribution: Array) -> Array:
        """What members learn, shaped (rows, outputs)."""
        return distribution

    @abstractmethod
    def boosting(self, targets: Array, weights: Array) -> tuple[Risk, Array]:
        """What trees minimise, and the constant scores from which they start."""


@dataclass(frozen=True)
class Classification(Task):
    """A posterior has each class's chance. Scores have one output for two classes, and else one a class."""

    distribution = staticmethod(class_probabilities)

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def strata(self) -> Array:
        return np.arange(len(self.classes))

    @property
    def keys(self) -> Array:
        return self.strata.astype(np.uint64)

    def support(self, said: Annotations) -> Array:
        return sp.csr_array((np.ones(len(said), np.int32), (said.row, said.label)))[said.row, said.label]

    def error_chance(self, posterior: Array, given: Array) -> Array:
        """The mass away from the given label is summed, so that small chances keep their order."""
        others = (given[:, None] != np.arange(self.width)) & (given != BLANK)[:, None]
        return np.minimum(np.einsum("nk,nk->n", posterior, others, dtype=float), 1)

    def doubt(self, posterior: Array) -> Array:
        return 1 - posterior.max(axis=1)

    def is_best(self, posterior: Array, codes: Array) -> Array:
        return posterior.argmax(axis=1) == codes

    def agreement(self, prediction: Array, codes: Array) -> Array:
        return self.is_best(prediction, codes)

    def settled(self, posterior: Array, given: Array, truth: Array) -> Array:
        return self.certain(truth)

    @staticmethod
    def targets(distribution: Array) -> Array:
        return distribution[:, 1:] if distribution.shape[1] == 2 else distribution

    def boosting(self, targets: Array, weights: Array) -> tuple[Risk, Array]:
        risk = CrossEntropy(np.ascontiguousarray(self.targets(targets).T, float), weights)
        return risk, self.baseline(targets.sum(axis=0, dtype=float))

    @staticmethod
    def baseline(counts: Array) -> Array:
        """The constant scores that suit classes of these sizes."""
        logs = np.log(counts + 1.0)
        return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()

    def certain(self, codes: Array) -> Array:
        """The distribution that puts all of each row's mass on its class in `codes`."""
        return (codes[:, None] == np.arange(len(self.classes))).astype(np.float32)


def chance_of(distribution: Array, codes: Array) -> Array:
    """distribution[i, codes[i]] for each row i."""
    return np.take_along_axis(distribution, codes[:, None], axis=1)[:, 0]
