"""Instance-dependent noise, learned from verified rows.

Models learn systematic errors along with the truth, so only verified rows can show them. Here

    P(true = k | x, given) ∝ exp(Σ_j c_j · meta-feature_j(x, k) + B[given, k] + b_k),

with a normal prior that is centred on the transition matrix's posterior. Rows may have been picked by
anything that the meta-features show, such as being suspect: that does not bias this conditional model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse as sp
from scipy.special import log_softmax, softmax

from steadfit import settings
from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.noise.labels import Labels
from steadfit.noise.sources.model import SourceModel, indices_of
from steadfit.noise.task import BLANK, chance_of
from steadfit.noise.transition import SLIPS, Transition
from steadfit.objective.softmax import per_class, spread
from steadfit.solve.minimise import descend


@dataclass(frozen=True)
class InstanceDependent:
    """The mean, weighted by `shares`, of the posteriors of `transition` and of each row of `parameters`.

    A row is c, b and B and then, with several sources, a vector for each of the `pairs` of source and label
    and a weight for each source. The meta-features are the log-odds, the log-evidence under `smoothed`, the
    votes, and the further scores less their `centres` over their `spreads`.
    """

    transition: Transition | SourceModel
    smoothed: Transition | SourceModel
    centres: Array
    spreads: Array
    clean: Array
    parameters: Array
    shares: Array
    pairs: Array

    @classmethod
    def fit(
        cls, transition: Transition | SourceModel, scores: Sequence[Array], labels: Labels, folds: Folds
    ) -> tuple[Self, Array]:
        """The model, and each row's posterior from answers other than those of its own fold.

        The priors compete with `transition` by how well they foretell answers that they have not seen. So a
        few answers, or errors that really are random, change little.
        """
        smoothed, pairs = transition, np.empty(0, int)
        if isinstance(transition, Transition):
            smoothed = Transition(transition.matrix + settings.LEAST_NOISE / labels.n_classes)
        else:
            said = labels.said[labels.verified[labels.said.row]]
            pairs = np.unique(said.pairs(labels.n_classes))
        centres = np.array([per_class(own).mean(axis=0) for own in scores[1:]])
        spreads, unfitted = np.array([spread(own) for own in scores[1:]]), np.empty(0)
        model = cls(transition, smoothed, centres, spreads, labels.clean, unfitted, unfitted, pairs)
        rivals, features = [transition.posterior(scores, labels)], model._meta_features(scores, labels)
        rows, targets = _training_rows(rivals[0], labels)
        checked, parameters = np.flatnonzero(labels.verified & (labels.given != BLANK)), []
        for precision in settings.PRIOR_PRECISIONS:
            parameters.append(_fit(features[rows], targets, precision))
            rivals.append(model._posterior(parameters[-1], features, labels.given))
            for _, own in folds[checked].split(settings.FOLDS):
                rest, held = ~np.isin(folds.ids[rows], folds.ids[checked[own]]), checked[own]
                without = _fit(features[rows[rest]], targets[rest], precision)
                rivals[-1][held] = model._posterior(without, features[held], labels.given[held])
        slip = SLIPS / (labels.n_classes - 1)
        fits = [np.log(chance_of(rival[checked], labels.truth[checked]) + slip).sum() for rival in rivals]
        shares = softmax([fits[0] + settings.PATTERN_PRICE, *fits[1:]])
        return replace(model, parameters=np.array(parameters), shares=shares), np.tensordot(shares, rivals, 1)

    def posterior(self, scores: Sequence[Array], labels: Labels) -> Array:
        features = self._meta_features(scores, labels)
        rivals = [self._posterior(parameters, features, labels.given) for parameters in self.parameters]
        return np.tensordot(self.shares, [self.transition.posterior(scores, labels), *rivals], 1)

    def marginal(self, scores: Sequence[Array], labels: Labels) -> Array:
        return self.transition.marginal(scores, labels)

    def _meta_features(self, scores: Sequence[Array], labels: Labels) -> "_MetaFeatures":
        others, said = map(per_class, scores[1:]), labels.said
        standard = [(own - m) / s for own, m, s in zip(others, self.centres, self.spreads, strict=True)]
        dense = np.array([*self.smoothed.terms(scores, labels), 2 * labels.votes(), *standard], np.float32)
        known = (places := indices_of(said, self.pairs, labels.n_classes)) >= 0
        values = np.bincount(said.row)[said.row[known]] ** -0.5
        answers = sp.csr_array((values, (said.row[known], places[known])), (len(labels), len(self.pairs)))
        source, label = np.divmod(self.pairs, labels.n_classes)
        return _MetaFeatures(dense, answers, np.unique(source, return_inverse=True)[1], label)

    def _posterior(self, parameters: Array, features: "_MetaFeatures", given: Array) -> Array:
        possible = (given[:, None] == np.arange(len(self.clean))) | ~np.append(self.clean, False)[given, None]
        return softmax(np.where(possible, features.logits(parameters), -np.inf), axis=1)


def _training_rows(posterior: Array, labels: Labels) -> tuple[Array, Array]:
    """Verified rows, and anchors that speak for `posterior` while few ordinary ones are; and soft labels.

    Without anchors, a list of suspects that were all wrong would teach that every label is wrong.
    """
    judged = (labels.given != BLANK) & ~labels.clean[labels.given]
    checked, unchecked = np.flatnonzero(labels.verified & judged), np.flatnonzero(~labels.verified & judged)
    suspicion = labels.error_chance(posterior)
    ordinary = 2 * np.sum(suspicion[checked] <= np.median(suspicion[judged])) if judged.any() else 0
    lacking = max(0, settings.ORDINARY_ROWS - ordinary)
    if (labels.truth != labels.given)[checked].all():  # a list of corrections hides how many were right
        lacking = max(lacking, len(unchecked) * bool(len(checked)))
    anchors = unchecked[: settings.ANCHOR_ROWS if lacking else 0]
    stand_ins = posterior[anchors] * lacking / max(len(anchors), 1) * min(1, len(unchecked) / max(lacking, 1))
    return np.append(checked, anchors), np.vstack([labels.task.certain(labels.truth[checked]), stand_ins])


@dataclass(frozen=True)
class _MetaFeatures:
    """`dense` is shaped (features, rows, classes); its first two add up to the transition's log-posterior.

    `answers` has a column for each pair of a `source` and a `label`.
    """

    dense: Array
    answers: sp.csr_array
    source: Array
    label: Array

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, dense=self.dense[:, rows], answers=self.answers[rows])

    @property
    def sizes(self) -> list[int]:
        count, _, n_classes = self.dense.shape
        return [count, n_classes, n_classes**2, len(self.label) * n_classes, self.source.max(initial=-1) + 1]

    def logits(self, parameters: Array) -> Array:
        n_classes, parts = self.dense.shape[2], np.cumsum(self.sizes[:-1])
        weights, bias, by_given, by_pair, trust = np.split(parameters.astype(self.dense.dtype), parts)
        logits = (
            np.tensordot(weights, self.dense, 1) + bias + self.dense[2] @ by_given.reshape(n_classes, -1) / 2
        )
        by_pair = by_pair.reshape(-1, n_classes)
        by_pair[np.arange(len(by_pair)), self.label] += trust[self.source]
        return logits + self.answers @ by_pair if len(by_pair) else logits

    def gradient(self, residuals: Array) -> Array:
        by_pair = self.answers.T @ residuals if len(self.label) else np.empty((0, 0))
        parts = (
            np.tensordot(self.dense, residuals),
            residuals.sum(axis=0),
            (self.dense[2].T @ residuals).ravel() / 2,
            by_pair.ravel(),
            np.bincount(self.source, by_pair[np.arange(len(by_pair)), self.label]),
        )
        return np.concatenate(parts)


def _fit(features: _MetaFeatures, targets: Array, tightness: float) -> Array:
    features, weights = (
        replace(features, dense=features.dense.astype(float)),
        targets.sum(axis=1, keepdims=True),
    )
    precision = tightness * np.repeat(
        [settings.META_PRECISION, 1, 1, *settings.SOURCE_PRECISIONS], features.sizes
    )
    centre = 1.0 * (np.arange(len(precision)) < 2)

    def objective(point: Array) -> tuple[float, Array]:
        logs, prior = log_softmax(features.logits(point), axis=1), precision * (point - centre)
        gradient = features.gradient(weights * np.exp(logs) - targets) + prior
        return prior @ (point - centre) / 2 - np.vdot(targets, logs), gradient

    return descend(objective, centre, steps=60, tol=1e-5).point
