"""Choose the members that suit a table, fit them, and weigh them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.estimators.members import smooth
from steadfit.estimators.members.ensemble import Ensemble, KernelPart, LinearPart, Reader
from steadfit.estimators.members.own import own
from steadfit.estimators.members.training import Fitted, Member, Training, scores_of
from steadfit.estimators.members.trees import trees, trees_suit
from steadfit.noise.bayes import posterior
from steadfit.noise.beliefs import Beliefs
from steadfit.noise.discriminant import discriminant, first_belief
from steadfit.noise.labels import Labels, one_hot
from steadfit.noise.stack import Stack, fit_stack, imitate, spread
from steadfit.objective.softmax import per_class
from steadfit.progress import announce, listening

_NEVER = -1e4
_FEWEST_WITNESSES = 20
_MOST_RELEARNED = 50_000  # with more rows it gains nothing


@dataclass(frozen=True)
class Committee:
    """Fitted members by name, and the stack that weighs them."""

    fits: dict[str, Fitted]
    stack: Stack

    @cached_property
    def probabilities(self) -> Array:
        return self.stack.probabilities(_held_out(self.fits))

    @property
    def shares(self) -> dict[str, float]:
        """How much of the combined score each member gives."""
        sizes = self.stack.weights * [spread(scores) for scores in _held_out(self.fits)]
        return {name: float(size / sizes.sum()) for name, size in zip(self.fits, sizes, strict=True) if size}

    def posterior(self, labels: Labels) -> Array:
        return posterior(self.probabilities, labels.given, self.stack.noise_matrix)

    def ensemble(self, reader: Reader, labels: Labels) -> Ensemble:
        """The members that have weight. A class without rows is never predicted."""
        seen = np.isin(np.arange(labels.n_classes), [labels.given, labels.truth])
        weights, bias = self.stack.weights, np.where(seen, self.stack.bias, _NEVER)
        parts = tuple(fit.part for fit, weight in zip(self.fits.values(), weights, strict=True) if weight)
        return Ensemble(reader, parts, weights[weights > 0], bias[1:] - bias[0] if len(bias) == 2 else bias)


def convene(training: Training, labels: Labels, estimators: Sequence[Any]) -> tuple[Committee, Beliefs]:
    """Learn from the given labels, and then again from what is believed about the true ones."""
    bench = _Bench(training, labels, estimators)
    committee = bench.learn_given()
    stack, scores = committee.stack, _held_out(committee.fits)
    beliefs = replace(Beliefs.of(stack, scores, labels), plain=per_class(bench.plain - 0.5).argmax(axis=1))
    if bench.has_witnesses:
        beliefs = beliefs.taught(stack, [*scores, *_witnesses(training, labels, beliefs.posterior)], labels)
        return bench.relearn(list(bench.members), beliefs, stack), beliefs
    beliefs = beliefs.taught(stack, scores, labels)
    return bench.relearn(bench.smooth, beliefs, stack) if bench.relearns else committee, beliefs


class _Bench:
    """The members of one fit, and the latest that each has learned."""

    def __init__(self, training: Training, labels: Labels, estimators: Sequence[Any]) -> None:
        self.training, self.labels, self.left = training, labels, 1.0
        self.has_witnesses = labels.verified.sum() >= _FEWEST_WITNESSES
        self.relearns = self.has_witnesses or len(training) <= _MOST_RELEARNED
        self.members: dict[str, Member] = {}
        self.fits: dict[str, Fitted] = {}
        self.plain = np.empty(0)  # the held-out scores of the linear member's first fit
        self.makers = smooth.suited_to(training, labels.n_classes)
        self.smooth = list(self.makers)
        for place, estimator in enumerate(estimators, 1):
            self.makers[f"{type(estimator).__name__} ({place})"] = partial(own, estimator=estimator)

    def learn_given(self) -> Committee:
        """The quick members come first: the trees need a noise matrix, to see through the labels."""
        n_classes = self.labels.n_classes
        given = one_hot(self.labels.given, n_classes)
        for name, prepare in self.makers.items():
            self.members[name] = prepare(self.training)
            self._fit(name, self.members[name], given)
            if not self.relearns:
                del self.members[name]  # a kernel member holds more than most tables
        self.plain = self.fits["linear"].held_out
        if mixture := smooth.mixture(self.training, n_classes):
            self._fit("mixture", mixture, given)
        mean = np.mean([scores / spread(scores) for scores in _held_out(self.fits)], axis=0)
        committee = self._stacked(first_belief(mean, self.labels))
        if n_classes > 2:
            committee = self._stacked(committee.posterior(self.labels))
        if trees_suit(self.training, given, committee.probabilities):
            self._fit("trees", trees(self.training, n_classes, committee.stack.noise_matrix), given)
            self.members["trees"] = lambda targets: trees(self.training, n_classes)(targets)
            committee = self._stacked(committee.posterior(self.labels))
        return committee

    def relearn(self, names: list[str], beliefs: Beliefs, stack: Stack) -> Committee:
        """Fit the members `names` to the posterior, which is cleaner than the labels.

        A row's label has shaped the posterior of its neighbours, so the new scores are not truly held out.
        They are weighed against the earlier probabilities, which are, and never used to judge a row.
        """
        targets = self.labels.settled(beliefs.posterior)
        for name in names:
            self._fit(name, self.members[name], targets)
        fits = self._sharpened(targets)
        weights, bias = imitate(_held_out(fits), beliefs.probabilities, self.labels.weights)
        return Committee(fits, Stack(weights, bias, stack.noise_matrix))

    def _fit(self, name: str, member: Member, targets: Array) -> None:
        announce(f"Fitting the {name} model", 1 - self.left)
        self.left *= 0.8  # which members will follow is not known yet
        with listening(None):
            self.fits[name] = member(targets)

    def _stacked(self, belief: Array) -> Committee:
        fits = self._sharpened(belief)
        return Committee(fits, fit_stack(_held_out(fits), self.labels))

    def _sharpened(self, belief: Array) -> dict[str, Fitted]:
        """The fits, with the smooth ones turned into log-odds. For two classes the stack does that."""
        fits = dict(self.fits)
        for name in self.smooth if self.labels.n_classes > 2 else ():
            part, held_out = fits[name]
            assert isinstance(part, LinearPart | KernelPart)
            mixing, held_out = discriminant(held_out, belief, self.labels.weights)
            coef = part.coef @ mixing.astype(part.coef.dtype)
            fits[name] = Fitted(replace(part, coef=coef, intercept=part.intercept @ mixing), held_out)
        return fits


def _witnesses(training: Training, labels: Labels, belief: Array) -> list[Array]:
    """Scores from models of the verified rows alone: of their truth, and of where `belief` misses it."""
    rows = np.flatnonzero(labels.verified)
    truth, witnesses = one_hot(labels.truth[rows], labels.n_classes), []
    for prepare in smooth.suited_to(training, labels.n_classes).values():
        member = prepare(training[rows])
        for targets in [truth] if prepare is smooth.naive_bayes else [truth, truth - belief[rows]]:
            part, held_out = member(targets)
            scores = scores_of(part, training.views)
            scores[rows] = held_out
            witnesses.append(per_class(scores))
    return witnesses


def _held_out(fits: dict[str, Fitted]) -> list[Array]:
    return [per_class(fit.held_out) for fit in fits.values()]
