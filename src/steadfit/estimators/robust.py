"""The classifier that learns the true labels from given ones of which some are wrong."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_random_state

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.base import Estimator, all_or_nothing
from steadfit.estimators.inputs import sample_weights
from steadfit.estimators.knowledge import read_audit, read_groups, read_labels
from steadfit.estimators.members.committee import convene
from steadfit.estimators.members.ensemble import Reader, by_blocks
from steadfit.estimators.members.importance import important_features
from steadfit.estimators.members.sample import OUTSIDE, Sample
from steadfit.estimators.members.training import Training
from steadfit.estimators.targets import BLANK, blanks, codes_among, require_one_each
from steadfit.noise import (
    Evaluation,
    Findings,
    Summary,
    confusion_counts,
    error_chance,
    matrix_of_counts,
    posterior,
)
from steadfit.noise.accuracy import believable_noise, evaluate
from steadfit.noise.beliefs import Beliefs
from steadfit.noise.labels import Labels
from steadfit.progress import announce
from steadfit.tables import Features

if TYPE_CHECKING:
    import polars as pl


class RobustClassifier(ClassifierMixin, Estimator):
    """Linear, kernel and boosted models, stacked under a learned noise matrix. It needs no tuning or scaling.

    Parameters
    ----------
    members : scikit-learn classifiers to stack with the built-in ones.
    noise_matrix : P(given | true) as [true, given], with classes in sorted order, if it is known.
    clean_classes : labels that are always right, such as the positives among unlabelled rows.
    random_state : makes the fit repeatable.

    Attributes
    ----------
    error_proba_ : for each training row, the chance that its label is wrong.
    noise_rate_, noise_interval_ : the share of wrong labels, and its 90% interval. Without an audit they
        count random errors only.
    noise_matrix_ : [true, given]; its rows sum to 1.
    """

    def __init__(
        self,
        members: Any = None,
        noise_matrix: Any = None,
        clean_classes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.members = members
        self.noise_matrix = noise_matrix
        self.clean_classes = clean_classes
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        verified: Any = None,
        audited: Any = None,
    ) -> Self:
        """Learn from an array, a sparse matrix or a raw data frame.

        Rows with the same value in `groups` do not vouch for each other. `verified` maps row positions to
        labels that a person has confirmed or corrected. `audited` lists those of them that were drawn at
        random: by default the audit rows of `review`, or else all, if they look like a random sample.
        Cross-validation renumbers the rows, so there give both an entry for each row: None or False for most.
        """
        features = self._fit_features(X, find_ids=True)
        classes, labels = read_labels(
            y, len(features), sample_weight, verified, self.noise_matrix, self.clean_classes
        )
        audit = read_audit(audited, labels)
        seed = int(check_random_state(self.random_state).randint(2**31))
        sample = Sample.of(features, labels, read_groups(groups, len(features)), seed)
        beliefs, explanation = self._learn(features, sample, seed)
        announce("Scoring every row", 0.9)
        findings = Findings.of(classes, labels, self._of_all_rows(beliefs, features, labels, sample), audit)
        self.classes_ = classes
        self.findings_ = replace(findings, overview=replace(findings.overview, **explanation))
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probabilities of the true label."""
        features = self._features(X)
        return self.ensemble_.probabilities(features)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def error_proba(self, X: Any, y: Any) -> Array:
        """For rows that the model was not fitted on, the chance that their label is wrong; 0 if blank."""
        probabilities, given = self._labelled(X, y)
        return error_chance(posterior(probabilities, given, self.noise_matrix_), given) * (given != BLANK)

    def evaluate(self, X: Any, y: Any, *, clean: bool = False) -> Evaluation:
        """The true accuracy on new rows, whose labels may be as noisy as the training labels.

        Pass `clean=True` if they are known to be right.
        """
        probabilities, given = self._labelled(X, y)
        if (given == BLANK).all():
            raise InputError("No row has a label, so there is nothing to evaluate.")
        labelled = given != BLANK
        return evaluate(
            probabilities[labelled], given[labelled], believable_noise(self.noise_interval_, clean)
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of labels that the predictions agree with. Blank labels are left out."""
        predicted = self.predict(X)
        labels = np.asarray(y, dtype=object).ravel()
        labelled = ~blanks(labels)
        weights = sample_weights(sample_weight, len(predicted))
        require_one_each(len(predicted), labels)
        right = predicted[labelled].astype(object) == labels[labelled]
        return float(np.average(right, weights=None if weights is None else weights[labelled]))

    def review(self, top: int = 300, audit: int = 100) -> pl.DataFrame:
        """The `top` likeliest errors, then `audit` rows drawn at random, by their position in `row`."""
        self._require_fitted()
        return self.findings_.review(top, audit)

    def summary(self) -> Summary:
        """What was found about the labels and the model. Print it for plain words."""
        self._require_fitted()
        return self.findings_.summary()

    @property
    def error_proba_(self) -> Array:
        return self.findings_.error_proba_

    @property
    def noise_rate_(self) -> float:
        return self.findings_.noise_rate_

    @property
    def noise_interval_(self) -> tuple[float, float]:
        return self.findings_.noise_interval_

    @property
    def noise_matrix_(self) -> Array:
        return self.findings_.noise_matrix_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn(self, features: Features, sample: Sample, seed: int) -> tuple[Beliefs, dict[str, Any]]:
        """Set `ensemble_`. Returns the beliefs about the sample, and the summary's account of the model."""
        reader = Reader.fit(features := features[sample.rows])
        training = Training(reader.views(features), sample.labels.weights, sample.slots, seed)
        del features  # the views hold all of it
        if not isinstance(self.members, list | tuple | None):
            raise InputError("members must be a list of scikit-learn classifiers.")
        committee, beliefs = convene(training, sample.labels, self.members or ())
        self.ensemble_, shares = committee.ensemble(reader, sample.labels), committee.shares
        names = getattr(self, "feature_names_in_", None)
        return beliefs, {
            "features": important_features(self.ensemble_, list(shares.values()), training.views, names),
            "members": dict(sorted(shares.items(), key=lambda item: -item[1])),
        }

    def _of_all_rows(self, beliefs: Beliefs, features: Features, labels: Labels, sample: Sample) -> Beliefs:
        """Rows outside the sample are new to the model, so its predictions for them are held out."""
        every = beliefs[sample.places]
        if len(outside := np.flatnonzero(sample.places == OUTSIDE)):
            known, given = sample.labels, labels.given[outside]
            matrix = matrix_of_counts(
                confusion_counts(known.settled(beliefs.posterior), known.given, known.weights)
            )
            every.probabilities[outside] = by_blocks(
                lambda rows: self.ensemble_.probabilities(features[outside[rows]]), len(outside)
            )
            every.posterior[outside] = posterior(every.probabilities[outside], given, matrix)
            every.suspicion[outside] = error_chance(every.posterior[outside], given)
            every = replace(every, plain=np.where(sample.places == OUTSIDE, -1, np.asarray(every.plain)))
        return every

    def _labelled(self, X: Any, y: Any) -> tuple[Array, Array]:
        probabilities = self.predict_proba(X)
        given = codes_among(self.classes_, y)
        require_one_each(len(probabilities), given)
        return probabilities, given
