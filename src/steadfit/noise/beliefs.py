"""What held-out scores and verified rows lead one to believe about each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..arrays import Array
from .bayes import error_chance, posterior
from .estimate import random_noise_variances
from .labels import Labels
from .pattern import learn_pattern, learn_truth
from .stack import Stack


@dataclass(frozen=True)
class Beliefs:
    """`probabilities` are of a row's true class given x, and the `posterior` is given its label too.

    Neither has seen the row's own verified answer. `suspicion` is its chance of error before any row was
    verified, and `plain` the plain model's prediction, or -1. See `random_noise_variances` for `variances`.
    """

    probabilities: Array
    posterior: Array
    suspicion: Array
    variances: tuple[float, Array]
    plain: Array | None = None

    @classmethod
    def of(cls, stack: Stack, scores: Sequence[Array], labels: Labels) -> Self:
        probabilities = stack.probabilities(scores)
        belief = posterior(probabilities, labels.given, stack.noise_matrix)
        variances = random_noise_variances(probabilities, labels, stack.noise_matrix)
        beliefs = cls(probabilities, belief, error_chance(belief, labels.given), variances)
        return beliefs.taught(stack, scores, labels) if labels.verified.any() else beliefs

    def taught(self, stack: Stack, scores: Sequence[Array], labels: Labels) -> Self:
        """After learning from the verified rows. `scores` are those of the stack's members, then any more."""
        stacked = stack.scores(scores[: len(stack.weights)])
        return replace(
            self,
            probabilities=learn_truth(stacked, scores, labels),
            posterior=learn_pattern(stacked, stack.noise_matrix, scores, labels),
        )

    def __getitem__(self, rows: Array) -> Self:
        plain = None if self.plain is None else self.plain[rows]
        return type(self)(
            self.probabilities[rows], self.posterior[rows], self.suspicion[rows], self.variances, plain
        )
