"""What out-of-fold scores and verified rows lead one to believe about each training row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.noise.information import noise_variances
from steadfit.noise.instance import InstanceDependent
from steadfit.noise.labels import Labels
from steadfit.noise.transition import Transition
from steadfit.stacking.discriminant import discriminant, first_posterior
from steadfit.stacking.stack import Stack, distil, fit_stack


@dataclass(frozen=True)
class Beliefs:
    """`probabilities` are of a row's true class given x, and the `posterior` is given its labels too.

    Neither has seen the row's own verified answer. `suspicion` is its chance of error before any row was
    verified, and `plain` the plain model's prediction. See `noise_variances` for `variances`.
    """

    probabilities: Array
    posterior: Array
    suspicion: Array
    variances: Array
    plain: Array | None = None

    @classmethod
    def of(cls, log_odds: Array, model: Transition, labels: Labels) -> Self:
        probabilities, posterior = labels.task.distribution(log_odds), model.posterior([log_odds], labels)
        return cls(
            probabilities,
            posterior,
            labels.error_chance(posterior),
            noise_variances(probabilities, model, labels),
        )

    def updated(
        self, stack: Stack, model: Transition, scores: Sequence[Array], labels: Labels, folds: Folds
    ) -> tuple[Self, InstanceDependent]:
        """After learning from the verified rows. `scores` are the stack's members', and then any more."""
        learned, posterior = InstanceDependent.fit(model, [stack.scores(scores), *scores], labels, folds)
        probabilities = labels.task.distribution(distil(scores, posterior, labels).scores(scores))
        return replace(self, probabilities=probabilities, posterior=posterior), learned

    def __getitem__(self, rows: Array) -> Self:
        plain = None if self.plain is None else self.plain[rows]
        return type(self)(
            self.probabilities[rows], self.posterior[rows], self.suspicion[rows], self.variances, plain
        )


def from_probabilities(probabilities: Array, labels: Labels, folds: Folds) -> Beliefs:
    """From one model's out-of-fold `probabilities` of the given label, which need not be calibrated."""
    forms = np.log(probabilities + 1e-3 / labels.n_classes), probabilities
    posterior, weights = first_posterior(probabilities, labels), labels.weights / labels.weights.mean()
    for _ in range(3 if labels.n_classes > 2 else 1):
        scores = [discriminant(form, posterior, weights, folds)[1] for form in forms]
        scores = [np.diff(own) for own in scores] if labels.n_classes == 2 else scores
        stack, model = fit_stack(scores, labels)
        posterior = model.posterior([stack.scores(scores)], labels)
    beliefs = Beliefs.of(stack.scores(scores), model, labels)
    return beliefs.updated(stack, model, scores, labels, folds)[0] if len(labels.answers) else beliefs
