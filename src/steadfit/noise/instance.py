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
from scipy.special import log_softmax, softmax

from steadfit import settings
from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.noise.labels import BLANK, Labels
from steadfit.noise.task import chance_of
from steadfit.noise.transition import SLIPS, Transition
from steadfit.objective.softmax import per_class, spread
from steadfit.solve.minimise import descend


@dataclass(frozen=True)
class InstanceDependent:
    """The mean, weighted by `shares`, of the posteriors of `transition` and of each row of `parameters`.

    A row is c, then b, then B. The meta-features are the log-odds, the log-evidence under `smoothed`, the
    votes, and the further scores less their `centres` over their `spreads`.
    """

    transition: Transition
    smoothed: Transition
    centres: Array
    spreads: Array
    clean: Array
    parameters: Array
    shares: Array

    @classmethod
    def fit(
        cls, transition: Transition, scores: Sequence[Array], labels: Labels, folds: Folds
    ) -> tuple[Self, Array]:
        """The model, and each row's posterior from answers other than those of its own fold.

        The priors compete with `transition` by how well they foretell answers that they have not seen. So a
        few answers, or errors that really are random, change little.
        """
        smoothed = Transition(transition.matrix + settings.LEAST_NOISE / labels.n_classes)
        centres = np.array([per_class(own).mean(axis=0) for own in scores[1:]])
        spreads, unfitted = np.array([spread(own) for own in scores[1:]]), np.empty(0)
        model = cls(transition, smoothed, centres, spreads, labels.clean, unfitted, unfitted)
        rivals, features = [transition.posterior(scores, labels)], model._meta_features(scores, labels)
        rows, targets = _training_rows(rivals[0], labels)
        checked, parameters = np.flatnonzero(labels.verified & (labels.given != BLANK)), []
        for precision in settings.PRIOR_PRECISIONS:
            parameters.append(_fit(features[:, rows], targets, precision))
            rivals.append(model._posterior(parameters[-1], features, labels.given))
            for _, own in folds[checked].split(settings.FOLDS):
                rest, held = ~np.isin(folds.ids[rows], folds.ids[checked[own]]), checked[own]
                without = _fit(features[:, rows[rest]], targets[rest], precision)
                rivals[-1][held] = model._posterior(without, features[:, held], labels.given[held])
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

    def _meta_features(self, scores: Sequence[Array], labels: Labels) -> Array:
        """Shaped (features, rows, classes). The first two add up to the transition's log-posterior."""
        first, *others = map(per_class, scores)
        evidence = np.log(self.smoothed.evidence(labels.observed) + 1e-300)
        standard = [(own - m) / s for own, m, s in zip(others, self.centres, self.spreads, strict=True)]
        return np.array([first, evidence, 2 * labels.votes(), *standard], np.float32)

    def _posterior(self, parameters: Array, features: Array, given: Array) -> Array:
        possible = (given[:, None] == np.arange(len(self.clean))) | ~np.append(self.clean, False)[given, None]
        return softmax(np.where(possible, _logits(parameters, features), -np.inf), axis=1)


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


def _logits(parameters: Array, features: Array) -> Array:
    count, _, n_classes = features.shape
    weights, bias, by_given = np.split(parameters.astype(features.dtype), [count, count + n_classes])
    return np.tensordot(weights, features, 1) + bias + features[2] @ by_given.reshape(n_classes, -1) / 2


def _fit(features: Array, targets: Array, tightness: float) -> Array:
    (count, _, n_classes), features = features.shape, features.astype(float)
    index = np.arange(count + n_classes + n_classes**2)
    centre, precision = 1.0 * (index < 2), tightness * np.where(index < count, settings.META_PRECISION, 1)
    weights = targets.sum(axis=1, keepdims=True)

    def objective(point: Array) -> tuple[float, Array]:
        logs = log_softmax(_logits(point, features), axis=1)
        residuals, prior = weights * np.exp(logs) - targets, precision * (point - centre)
        parts = (
            np.tensordot(features, residuals),
            residuals.sum(axis=0),
            (features[2].T @ residuals).ravel() / 2,
        )
        return prior @ (point - centre) / 2 - np.vdot(targets, logs), np.concatenate(parts) + prior

    return descend(objective, centre, steps=60, tol=1e-5).point
