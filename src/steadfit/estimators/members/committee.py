"""Choose the members that suit a table, fit them, and weigh them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.estimators.members import smooth
from steadfit.estimators.members.ensemble import Ensemble, Reader, per_class
from steadfit.estimators.members.own import own
from steadfit.estimators.members.training import Fitted, Member, Training, scores_of
from steadfit.estimators.members.trees import TreeMember
from steadfit.noise.bayes import error_chance, posterior
from steadfit.noise.estimate import random_noise_variances
from steadfit.noise.findings import Beliefs
from steadfit.noise.labels import Labels, one_hot
from steadfit.noise.pattern import learn_pattern, soften
from steadfit.noise.stack import P, Stack, fit_stack, spread
from steadfit.progress import announce, listening

_FEWEST_TO_REFIT = 20


@dataclass(frozen=True)
class Committee:
    """Fitted members by name, and the stack that weighs them."""

    fits: dict[str, Fitted]
    stack: Stack

    @property
    def probabilities(self) -> Array:
        return self.stack.probabilities(_held_out(self.fits))

    @property
    def shares(self) -> dict[str, float]:
        """How much of the combined score each member gives."""
        sizes = self.stack.weights * [spread(scores) for scores in _held_out(self.fits)]
        return {name: float(size / sizes.sum()) for name, size in zip(self.fits, sizes, strict=True) if size}

    def ensemble(self, reader: Reader) -> Ensemble:
        weights, bias = self.stack.weights, self.stack.bias
        parts = tuple(fit.part for fit, weight in zip(self.fits.values(), weights, strict=True) if weight)
        return Ensemble(reader, parts, weights[weights > 0], bias[1:] - bias[0] if len(bias) == 2 else bias)


def convene(training: Training, labels: Labels, estimators: Sequence[Any]) -> tuple[Committee, Beliefs]:
    """Learn from the given labels, and then again from what the verified rows say about them."""
    relearns = labels.verified.sum() >= _FEWEST_TO_REFIT
    steps = _Steps(2 if relearns else 1)
    members, committee = _learn_given(training, labels, estimators, steps)
    scores, probabilities, stack = _held_out(committee.fits), committee.probabilities, committee.stack
    belief = posterior(probabilities, labels.given, stack.noise_matrix)
    suspicion, plain = error_chance(belief, labels.given), _plain_predictions(committee.fits["linear"])
    variances = random_noise_variances(probabilities, labels, stack.noise_matrix)
    if labels.verified.any():
        belief = learn_pattern(stack, scores, labels)
    if relearns:
        belief = learn_pattern(stack, scores, labels, _witnesses(training, labels, belief))
        targets = labels.settled(belief)
        fits = committee.fits | {name: steps.run(name, member, targets) for name, member in members.items()}
        weights, bias = soften(_held_out(fits), targets, labels.weights)
        committee = Committee(fits, Stack(weights, bias, stack.noise_matrix))
        probabilities = committee.probabilities
    return committee, Beliefs(probabilities, belief, suspicion, variances, plain)


def _learn_given(
    training: Training, labels: Labels, estimators: Sequence[Any], steps: "_Steps"
) -> tuple[dict[str, Member], Committee]:
    """The quick members come first: the trees need a noise matrix, to see through the labels."""
    targets = one_hot(labels.given, labels.n_classes)
    members, fits = {}, {}
    makers = smooth.suited_to(training, labels.n_classes)
    makers |= {
        f"{type(one).__name__} ({place + 1})": partial(own, estimator=one)
        for place, one in enumerate(estimators)
    }
    for name, prepare in makers.items():
        members[name] = prepare(training)
        fits[name] = steps.run(name, members[name], targets)
    if mixture := smooth.mixture(training, labels.n_classes):
        fits["mixture"] = steps.run("mixture", mixture, targets)
    stack = fit_stack(_held_out(fits), labels)
    if training.views.table.shape[1]:
        members["trees"] = trees = TreeMember(training)
        fits["trees"] = steps.run("trees", partial(trees, noise_matrix=stack.noise_matrix), targets)
        stack = fit_stack(_held_out(fits), labels)
    return members, Committee(fits, stack)


def _witnesses(training: Training, labels: Labels, belief: Array) -> list[Array]:
    """Scores from models of the verified rows alone, which no wrong label has touched."""
    rows = np.flatnonzero(labels.verified)
    truth, witnesses = one_hot(labels.truth[rows], labels.n_classes), []
    for prepare in smooth.suited_to(training, labels.n_classes).values():
        member = prepare(training[rows])
        for targets in [truth, truth - belief[rows]][slice(*P.get("wit", (0, 2)))]:
            if targets.min() < 0 and prepare is smooth.naive_bayes:
                continue
            part, held_out = member(targets)
            scores = scores_of(part, training.views)
            scores[rows] = held_out
            witnesses.append(per_class(scores))
    return witnesses


def _plain_predictions(linear: Fitted) -> Array:
    scores = linear.held_out
    return (scores[:, 0] > 0.5).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)


def _held_out(fits: dict[str, Fitted]) -> list[Array]:
    return [per_class(fit.held_out) for fit in fits.values()]


class _Steps:
    """Announces each member in place of the member's own reports."""

    def __init__(self, rounds: int) -> None:
        self.left, self.pace = 1.0, 0.3 / rounds

    def run(self, name: str, member: Member, targets: Array) -> Fitted:
        announce(f"Fitting the {name} model", 1 - self.left)
        self.left *= 1 - self.pace
        with listening(None):
            return member(targets)
