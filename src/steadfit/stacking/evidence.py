"""Whether the labels show random errors at all.

Errors put a floor under the disagreements: they go on however sure the model is. Classes that merely
overlap, or a weak signal, leave no floor, and a model of noise fitted to them would be mostly its prior.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, expit, ndtri

from steadfit import settings
from steadfit.arrays import Array, percentile_ranks
from steadfit.noise.audit import effective_rows
from steadfit.noise.information import stack_rows
from steadfit.noise.labels import Labels
from steadfit.noise.transition import Transition
from steadfit.stacking.stack import Stack, fit_trusting


def chance_of_noise(
    scores: Sequence[Array],
    stack: Stack,
    model: Transition,
    labels: Labels,
    groups: Array,
    least: float | None = None,
) -> float:
    """The posterior probability of `model`, against labels that are all right.

    Flexible members can mimic a floor. So the main rival has log-odds that are normal scores of the stack's
    ranks, and a stack of the members as they are has little prior weight. Log-odds that were given keep
    at `least` that weight in each.
    """
    if labels.noise_matrix is not None or (labels.votes().max(axis=1) < 1).any():
        return 1.0
    rows = np.linspace(0, len(labels) - 1, stack_rows(len(labels), labels.n_classes), dtype=np.intp)
    scores, labels = [own[rows] for own in scores], labels[rows]
    log_odds, weights = stack.scores(scores), labels.weights / labels.weights.mean()
    noisy = np.log(model.likelihood(labels.task.distribution(log_odds), labels.observed).marginal)

    def lead_over(rival: Sequence[Array]) -> float:
        gains = noisy - fit_trusting(rival, labels, least)
        mean = weights @ gains / len(rows)
        return float(mean * effective_rows(gains - mean, weights, groups[rows]))

    normal_scores = ndtri(np.apply_along_axis(percentile_ranks, 0, log_odds))
    normal_scores *= scores[0].std(axis=0) if least else 1
    lead = -np.logaddexp(-lead_over([normal_scores]), -lead_over(scores) - settings.MIMIC_PRICE)
    return float(expit(lead - settings.NOISE_PRICE))


def sources_differ(probabilities: Array, labels: Labels) -> bool:
    """Whether the model agrees with some sources less than with others, beyond what its doubt explains."""
    said = labels.said
    surplus = probabilities[said.row, said.label] - np.square(probabilities).sum(axis=1)[said.row]
    sizes = np.bincount(said.source)
    sums = np.bincount(said.source, surplus - surplus.mean())[sizes > 0]
    statistic = np.sum(sums**2 / sizes[sizes > 0]) / (surplus.var() + 1e-12)
    return bool(chdtrc(max(len(sums) - 1, 1), statistic) < settings.UNLIKE)


def averaged(
    scores: Sequence[Array], stack: Stack, model: Transition, labels: Labels, chance: float
) -> tuple[Stack, Transition]:
    """The stack and the matrix that stand for `model` with that `chance`, and else for right labels.

    If they are right, the labels' own probabilities are those of the truth.
    """
    if chance > 0.999:
        return stack, model
    posterior = chance * model.posterior([stack.scores(scores)], labels) + (1 - chance) * labels.votes()
    blend = chance * np.eye(labels.n_classes) + (1 - chance) * model.matrix
    statistics = Transition.statistics(posterior, labels.observed, labels.weights)
    return replace(stack, blend=blend), Transition.fit(statistics)
