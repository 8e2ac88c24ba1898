"""Fit the members to the labels and stack them; then fit them again, to the posterior."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.matrix import Blocks
from steadfit.noise.labels import Labels
from steadfit.noise.sources.fit import share_of_rules
from steadfit.noise.transition import Transition
from steadfit.objective.softmax import per_class, spread
from steadfit.progress import announce, listening
from steadfit.stacking import members
from steadfit.stacking.beliefs import Beliefs, of_labels
from steadfit.stacking.discriminant import discriminant, first_posterior
from steadfit.stacking.ensemble import Ensemble, KernelPart, LinearPart, StackedModel
from steadfit.stacking.own import own
from steadfit.stacking.self_training import counts_words, of_words, self_trained_members
from steadfit.stacking.stack import Stack, distil, fit_stack
from steadfit.stacking.training import Fitted, Member, Training, scores_of
from steadfit.stacking.trees import trees, trees_suit
from steadfit.tables import Features

_NEVER = -1e4


class StackedFit(NamedTuple):
    """`shares` says how much of the ensemble's score each of its parts gives, by name."""

    model: Any
    beliefs: Beliefs
    shares: dict[str, float]


def fit_stacked(
    training: Training, estimators: Sequence[Any], unlabelled: Features | None = None, coverage: float = 1.0
) -> StackedFit:
    """`coverage` is the share of the table that has a label."""
    blanks = None if unlabelled is None else training.reader.views(unlabelled).matrix
    labels, pool = training.labels, _Members(training, estimators, blanks)
    fits, stack, pooled = pool.fit_to_labels()
    beliefs, stack, transition = of_labels(_scores(fits), stack, pooled, labels, training.folds, coverage)
    beliefs = replace(beliefs, plain=per_class(pool.fits["linear"].out_of_fold - 0.5).argmax(axis=1))
    if len(labels.answers):
        meta = [*fits.values(), *_fit_to_answers(training, beliefs.posterior, blanks)]
        beliefs, learned = beliefs.updated(
            stack, transition, [fit.out_of_fold for fit in meta], labels, training.folds
        )
    posterior = labels.settled(beliefs.posterior)
    # A row's label has shaped its neighbours' posterior, so the new scores are not truly out of fold. They
    # are weighed against the earlier probabilities, which are, and never used to judge a row.
    blend = None if len(labels.answers) else stack.blend
    earlier = (
        beliefs.probabilities
        if blend is None
        else labels.task.distribution(replace(stack, blend=None).scores(_scores(fits)))
    )
    fits = pool.fit_again(list(pool.members) if len(labels.answers) else pool.smooth, posterior)
    final = replace(distil(_scores(fits), earlier, labels), blend=blend)
    if blanks is not None and (share := _share_beyond_rules(labels, blanks, coverage)):
        fits, final = _with_share(fits, final, of_words(training, blanks)(posterior), share)
    ensemble, shares = _ensemble(fits, final, training)
    if len(labels.answers):
        return StackedFit(
            StackedModel(ensemble, learned, stack, tuple(fit.part for fit in meta)), beliefs, shares
        )
    if labels.noise_matrix is None and isinstance(transition, Transition):
        transition = Transition.fit(Transition.statistics(posterior, labels.observed, labels.weights))
    return StackedFit(StackedModel(ensemble, transition), beliefs, shares)


def first_round(training: Training, others: Training) -> Array:
    """Scores for the `others` from the first round alone, of which only the highest means anything."""
    ensemble = _ensemble(*_Members(training, ()).fit_to_labels()[:2], training)[0]
    return per_class(scores_of(ensemble, others.views))


class _Members:
    """The members of one fit, and the latest that each has learned."""

    def __init__(
        self, training: Training, estimators: Sequence[Any], unlabelled: Blocks | None = None
    ) -> None:
        self.training, self.labels, self.left = training, training.labels, 1.0
        self.members: dict[str, Member] = {}
        self.fits: dict[str, Fitted] = {}
        self.makers = members.smooth_members(training) | self_trained_members(training, unlabelled)
        self.smooth = list(self.makers)
        for number, estimator in enumerate(estimators, 1):
            self.makers[f"{type(estimator).__name__} ({number})"] = partial(own, estimator=estimator)

    def fit_to_labels(self) -> tuple[dict[str, Fitted], Stack, Transition]:
        """The quick members come first: the trees need a label model, to see through the labels."""
        votes = self.labels.votes()
        for name, prepare in self.makers.items():
            self.members[name] = prepare(self.training)
            self._fit(name, self.members[name], votes)
        if mixture := members.mixture(self.training):
            self._fit("mixture", mixture, votes)
        mean = np.mean([scores / spread(scores) for scores in _scores(self.fits)], axis=0)
        posterior = first_posterior(mean, self.labels)
        for _ in range(1 + (self.labels.n_classes > 2)):
            stack, model = fit_stack(_scores(fits := self._as_log_odds(posterior)), self.labels)
            posterior = model.posterior([log_odds := stack.scores(_scores(fits))], self.labels)
        if trees_suit(self.training, votes, per_class(log_odds)):
            self._fit("trees", trees(self.training, model), votes)
            self.members["trees"] = lambda targets: trees(self.training)(targets)
            stack, model = fit_stack(_scores(fits := self._as_log_odds(posterior)), self.labels)
        return fits, stack, model

    def fit_again(self, names: list[str], posterior: Array) -> dict[str, Fitted]:
        for name in names:
            self._fit(name, self.members.pop(name), posterior)
        return self._as_log_odds(posterior)

    def _fit(self, name: str, member: Member, targets: Array) -> None:
        announce(f"Fitting the {name} model", 1 - self.left)
        self.left *= 0.8  # which members will follow is not known yet
        with listening(None):
            self.fits[name] = member(targets)

    def _as_log_odds(self, posterior: Array) -> dict[str, Fitted]:
        """The fits, with the smooth ones turned into log-odds. For two classes the stack does that."""
        fits = dict(self.fits)
        for name in self.smooth if self.labels.n_classes > 2 else ():
            part, scores = fits[name]
            assert isinstance(part, LinearPart | KernelPart)
            mixing, scores = discriminant(scores, posterior, self.labels.weights, self.training.folds)
            coef = part.coef @ mixing.astype(part.coef.dtype)
            fits[name] = Fitted(replace(part, coef=coef, intercept=part.intercept @ mixing), scores)
        return fits


def _share_beyond_rules(labels: Labels, blanks: Blocks, coverage: float) -> float:
    """The say of a member that learns from the texts on which no rule fires.

    Held-out rows cannot set it: rules cover them all, so a model that only knows the rules' words does best.
    """
    if not labels.has_sources or not counts_words(blanks) or labels.n_classes > settings.POOL_CLASSES:
        return 0.0
    return settings.BEYOND_RULES * share_of_rules(labels) * min(10 * (1 - coverage), 1)


def _with_share(
    fits: dict[str, Fitted], stack: Stack, fit: Fitted, share: float
) -> tuple[dict[str, Fitted], Stack]:
    whole = replace(stack, blend=None).scores(_scores(fits))
    weight = share * min(spread(whole) / spread(fit.out_of_fold), 1)
    bias = (1 - share) * stack.bias + share * whole.mean(axis=0) - weight * fit.out_of_fold.mean(axis=0)
    mixed = replace(stack, weights=np.append((1 - share) * stack.weights, weight), bias=bias)
    return fits | {"self-trained beyond the rules": fit}, mixed


def _fit_to_answers(training: Training, posterior: Array, unlabelled: Blocks | None) -> list[Fitted]:
    """Models of the verified rows alone: of their truth, and of where `posterior` misses it."""
    rows, fits = np.flatnonzero(training.labels.verified), []
    truth = training.labels.task.certain(training.labels.truth[rows])
    rest = training.views.matrix[np.flatnonzero(~training.labels.verified)[: settings.POOL_ROWS]]
    pool = unlabelled if unlabelled is not None and len(unlabelled) > len(rest) else rest
    makers = members.smooth_members(verified := training[rows]) | self_trained_members(verified, pool)
    for name, prepare in makers.items():
        member, is_generative = prepare(verified), name.startswith(("naive", "self-trained"))
        for targets in [truth] if is_generative else [truth, truth - posterior[rows]]:
            part, own_scores = member(targets)
            fits.append(Fitted(part, scores := scores_of(part, training.views)))
            scores[rows] = own_scores
    return fits


def _ensemble(fits: dict[str, Fitted], stack: Stack, training: Training) -> tuple[Ensemble, dict[str, float]]:
    """Of the members that have weight. A class without rows is never predicted."""
    sizes = stack.weights * [spread(scores) for scores in _scores(fits)]
    shares = {name: float(size / sizes.sum()) for name, size in zip(fits, sizes, strict=True) if size}
    seen = np.isin(np.arange(training.labels.n_classes), training.labels.annotations.label)
    bias = stack.bias if seen.all() else np.where(seen, stack.bias, _NEVER)
    parts = tuple(fits[name].part for name in shares)
    return Ensemble(training.reader, parts, stack.weights[sizes > 0], bias, stack.blend), shares


def _scores(fits: dict[str, Fitted]) -> list[Array]:
    return [fit.out_of_fold for fit in fits.values()]
