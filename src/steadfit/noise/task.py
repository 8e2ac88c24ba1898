"""What is to be predicted: from scores to a distribution of the truth, and from there to targets."""

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.objective.softmax import class_probabilities


@dataclass(frozen=True)
class Classification:
    """Scores and targets are shaped (rows, outputs): one output for two classes, else one a class."""

    classes: Array

    distribution = staticmethod(class_probabilities)

    @staticmethod
    def targets(distribution: Array) -> Array:
        return distribution[:, 1:] if distribution.shape[1] == 2 else distribution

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
