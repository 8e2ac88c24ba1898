"""What held-out scores and verified rows lead one to believe about each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from steadfit.arrays import Array
from steadfit.noise.bayes import error_chance, posterior
from steadfit.noise.estimate import random_noise_variances
from steadfit.noise.labels import Labels
from steadfit.noise.pattern import learn_pattern
from steadfit.noise.stack import Stack, imitate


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
        return cls(probabilities, belief, error_chance(belief, labels.given), variances)

    def taught(self, stack: Stack, scores: Sequence[Array], labels: Labels) -> Self:
        """After learning from any verified rows. `scores` are the stack's members', and then any more."""
        if not labels.verified.any():
            return self
        stacked = stack.scores(scores[: len(stack.weights)])
        belief = learn_pattern(self.posterior, stacked, stack.noise_matrix, scores, labels)
        blind = Stack(*imitate(scores, belief, labels.weights), stack.noise_matrix)
        return replace(self, probabilities=blind.probabilities(scores), posterior=belief)

    def __getitem__(self, rows: Array) -> Self:
        plain = None if self.plain is None else self.plain[rows]
        return type(self)(
            self.probabilities[rows], self.posterior[rows], self.suspicion[rows], self.variances, plain
        )
