"""What the models of noisy classes, numbers and tags share: the one pipeline, and its findings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.annotations import read_groups
from steadfit.estimators.inputs import seed_from
from steadfit.estimators.model import Model, all_or_nothing
from steadfit.estimators.on_dask import computed
from steadfit.estimators.verified import by_position
from steadfit.noise import Annotations, Evaluation, Findings, Summary
from steadfit.noise.labels import Labels
from steadfit.noise.likelihood import Likelihood
from steadfit.pipeline.evaluation import evaluate_judged
from steadfit.pipeline.rows import Rows
from steadfit.pipeline.run import InMemory, Partitions, run
from steadfit.tables import Features
from steadfit.tables.labels import Spelled

if TYPE_CHECKING:
    import polars as pl


class Read(NamedTuple):
    """`closed` marks the rows that a review must not ask about again. `notes` say what was assumed."""

    labels: Labels
    closed: Array
    notes: Sequence[str] = ()


class NoisyModel(Model):
    """A subclass says how its labels are read: with `_read` for a fit, and with `_labels` for new rows."""

    columns_: Array | None
    stacked_: Any
    findings_: Findings
    random_state: Any
    independent_rows: bool
    embed: Any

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
        """Learn from an array, a sparse matrix or a raw data frame, and a label a row or `Annotations`.

        A blank label marks an unlabelled row.
        Rows with the same value in `groups` do not vouch for each other. `verified` is a list from `review`
        with a column `answer`, or maps row positions to labels that a person has confirmed or corrected.
        An answer may be "unsure", or a new label. `audited` lists those drawn at random: by default the audit
        rows of `review`, or else all, if they look like a random sample. Cross-validation renumbers the rows,
        so there give both an entry for each row: None or False for most.
        """
        return self._fit(X, y, sample_weight, groups, verified, audited)

    def error_proba(self, X: Any, y: Any) -> Array:
        """For rows that the model was not fitted on, the chance that their label is wrong; 0 if blank."""
        X, y = computed(X, y)
        labels = self._labels(y, len(features := self._features(X)))
        return labels.error_chance(self.stacked_.judge(features, labels).posterior)

    def evaluate(self, X: Any, y: Any, *, clean: bool = False) -> Evaluation:
        """The agreement with the labels of new rows, and how many of those labels look wrong.

        Pass `clean=True` if they are known to be right.
        """
        X, y = computed(X, y)
        labels = self._labels(y, len(features := self._features(X)))
        if not (labels := labels.without(features.unread)).counted.any():
            raise InputError("No row has a label, so there is nothing to evaluate.")
        return self._evaluation(self._judge_batch(features, labels), labels, clean)

    def review(self, top: int = 300, audit: int = 100, order: str | None = None) -> pl.DataFrame:
        """The `top` rows to check, then `audit` random ones, by position in `row`.

        The `order` is by the "value" of an answer, which is the default for classes; by the likeliest
        "errors", the default for numbers and tags; or by the "doubtful" answers that look like slips.
        """
        self._require_fitted()
        return self.findings_.review(top, audit, order)

    def summary(self) -> Summary:
        """What was found about the labels and the model. Print it for plain words."""
        self._require_fitted()
        return self.findings_.summary()

    @property
    def labels_(self) -> Array:
        return self.findings_.labels_

    @property
    def error_proba_(self) -> Array:
        return self.findings_.error_proba_

    @property
    def answers_(self) -> pl.DataFrame:
        return self.findings_.answers_

    @property
    def sources_(self) -> pl.DataFrame:
        return self.findings_.sources_

    @property
    def conflicts_(self) -> pl.DataFrame:
        return self.findings_.conflicts_

    @property
    def noise_rate_(self) -> float:
        return self.findings_.noise_rate_

    @property
    def noise_interval_(self) -> tuple[float, float]:
        return self.findings_.noise_interval_

    def _read(self, y: Any, features: Features, sample_weight: Any, verified: Any, audited: Any) -> Read:
        raise NotImplementedError

    def _labels(self, y: Any, n_rows: int) -> Labels:
        raise NotImplementedError

    @property
    def _sources(self) -> list[Any]:
        return [own.source for own in self.summary().sources]

    def _judge_batch(self, features: Features, labels: Labels) -> Likelihood:
        return self.stacked_.fitted_to(features, labels).judge(features, labels)

    def _evaluation(self, judged: Likelihood, labels: Labels, clean: bool) -> Evaluation:
        return evaluate_judged(judged, labels, clean, self.summary())

    def _features(self, X: Any) -> Features:
        return super()._features(X).with_sparse_columns(self.columns_)

    def _fit(self, X: Any, y: Any, *known: Any, partitions: Callable[[Rows], Partitions] = InMemory) -> Self:
        """`known` is the rest of `fit`'s arguments."""
        X, y, sample_weight, groups, verified, audited = computed(X, y, *known)
        is_long = (
            isinstance(y.y if isinstance(y, Spelled) else y, Annotations) or len(getattr(y, "shape", ())) > 1
        )
        features = self._fit_features(X, None if is_long else y, find_ids=True)
        if self.embed and not features.encoder:
            raise InputError("embed needs a data frame, with a column of text or of image paths.")
        self.columns_ = features.sparse_columns_in_use()
        count = len(features := features.with_sparse_columns(self.columns_))
        labels, closed, remarks = self._read(y, features, sample_weight, by_position(verified, X), audited)
        labels = labels.without(features.unread)
        if features.width and labels.counted.sum() < 2:
            raise InputError("Only one row has a label (n_samples = 1). Learning needs at least two.")
        table = partitions(Rows(features, labels, np.arange(count), read_groups(groups, count), closed))
        seed = seed_from(self.random_state)
        names = getattr(self, "feature_names_in_", None)
        if self.columns_ is not None:
            names = np.char.add("column ", self.columns_.astype(str)).astype(object)
        self.stacked_, findings = run(
            table, getattr(self, "members", None) or (), seed, names, self.independent_rows
        )
        left_out, notes = (self.encoder_.left_out, self.encoder_.notes) if self.encoder_ else ({}, [])
        summary = replace(findings.overview, left_out=left_out, reading=(*notes, *remarks))
        self.findings_ = replace(findings, overview=summary)
        return self
