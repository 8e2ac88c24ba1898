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
from steadfit.noise.numbers.raters import RaterQuality
from steadfit.noise.sources.dependence import Dependence
from steadfit.noise.sources.fit import fit_sources
from steadfit.noise.sources.model import SourceModel
from steadfit.noise.transition import Transition
from steadfit.objective.softmax import per_class
from steadfit.stacking.discriminant import discriminant, first_posterior
from steadfit.stacking.evidence import averaged, chance_of_noise, sources_differ
from steadfit.stacking.stack import Stack, distil, fit_stack, fit_to_evidence


@dataclass(frozen=True)
class Beliefs:
    """`probabilities` are of a row's true class given x, and the `posterior` is given its labels too.

    Neither has seen the row's own verified answer. `if_noisy` is the posterior before any row was verified,
    had there surely been random errors, of which the labels give the `evidence`; see `noise_variances` for
    its `variances`. `plain` is the plain model's prediction, and `dependence` that between the sources.
    For numbers and tags, the `variances` are those downwards and upwards.
    """

    probabilities: Array
    posterior: Array
    if_noisy: Array
    evidence: float
    variances: Array
    plain: Array | None = None
    dependence: Dependence | None = None
    raters: tuple[RaterQuality, ...] = ()

    @classmethod
    def of(
        cls,
        scores: Sequence[Array],
        stack: Stack,
        model: Transition,
        labels: Labels,
        folds: Folds,
        least: float | None = None,
    ) -> tuple[Self, Stack, Transition]:
        """With the stack and the matrix that allow for there being no errors at all."""
        if_noisy = model.posterior([log_odds := stack.scores(scores)], labels)
        variances = noise_variances(labels.task.distribution(log_odds), model, labels)
        evidence = chance_of_noise(scores, stack, model, labels, folds.ids, least)
        stack, model = averaged(scores, stack, model, labels, evidence)
        log_odds = stack.scores(scores)
        posterior = model.posterior([log_odds], labels)
        return cls(labels.task.distribution(log_odds), posterior, if_noisy, evidence, variances), stack, model

    def by_source(
        self, scores: Sequence[Array], stack: Stack, pooled: Transition, labels: Labels, coverage: float
    ) -> tuple[Self, Stack, SourceModel]:
        """With a matrix for each source, starting from the `stack` and the matrix that suit them all."""
        stacks = [stack]

        def prior(log_evidence: Array) -> Array:
            stacks.append(fit_to_evidence(scores, log_evidence, labels))
            return per_class(stacks[-1].scores(scores))

        model, _ = fit_sources(labels, coverage, prior, (per_class(stack.scores(scores)), pooled))
        log_odds = stacks[-1].scores(scores)
        posterior, probabilities = model.posterior([log_odds], labels), labels.task.distribution(log_odds)
        # One more model of the same labels shows how far either can be trusted.
        apart = np.mean(labels.error_chance(posterior) - labels.error_chance(self.if_noisy))
        variances = self.variances + apart**2
        found = type(self)(probabilities, posterior, posterior, 1.0, variances, self.plain, model.dependence)
        return found, stacks[-1], model

    def updated(
        self,
        stack: Stack,
        model: Transition | SourceModel,
        scores: Sequence[Array],
        labels: Labels,
        folds: Folds,
    ) -> tuple[Self, InstanceDependent]:
        """After learning from the verified rows. `scores` are the stack's members', and then any more."""
        learned, posterior = InstanceDependent.fit(model, [stack.scores(scores), *scores], labels, folds)
        probabilities = labels.task.distribution(distil(scores, posterior, labels).scores(scores))
        return replace(self, probabilities=probabilities, posterior=posterior), learned

    def __getitem__(self, rows: Array) -> Self:
        by_row = {name: getattr(self, name) for name in ("probabilities", "posterior", "if_noisy", "plain")}
        return replace(self, **{name: values[rows] for name, values in by_row.items() if values is not None})


def of_labels(
    scores: Sequence[Array], stack: Stack, pooled: Transition, labels: Labels, folds: Folds, coverage: float
) -> tuple[Beliefs, Stack, Transition | SourceModel]:
    """Sources get a matrix each, once anything shows that they err at all."""
    beliefs, averaged_stack, averaged_model = Beliefs.of(scores, stack, pooled, labels, folds)
    if labels.has_sources and (beliefs.evidence > 0.5 or sources_differ(beliefs.probabilities, labels)):
        return beliefs.by_source(scores, stack, pooled, labels, coverage)
    return beliefs, averaged_stack, averaged_model


def from_probabilities(probabilities: Array, labels: Labels, folds: Folds) -> Beliefs:
    """From one model's out-of-fold `probabilities` of the given label, which need not be calibrated."""
    forms = np.log(probabilities + 1e-3 / labels.n_classes), probabilities
    posterior, weights = first_posterior(probabilities, labels), labels.weights / labels.weights.mean()
    for _ in range(3 if labels.n_classes > 2 else 1):
        scores = [discriminant(form, posterior, weights, folds)[1] for form in forms]
        scores = [np.diff(own) for own in scores] if labels.n_classes == 2 else scores
        stack, model = fit_stack(scores, labels)
        posterior = model.posterior([stack.scores(scores)], labels)
    beliefs, stack, learned = of_labels(scores, stack, model, labels, folds, float(labels.counted.mean()))
    return beliefs.updated(stack, learned, scores, labels, folds)[0] if len(labels.answers) else beliefs
