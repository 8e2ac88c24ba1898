"""Sample, fit, score each partition, sum."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from typing import Any, Protocol

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.hashing import uniform
from steadfit.noise import Annotations
from steadfit.noise.findings import Findings
from steadfit.noise.task import BLANK
from steadfit.pipeline.dependence.arrange import arrange, conflicts
from steadfit.pipeline.dependence.copies import content_keys
from steadfit.pipeline.findings import diversified, findings_of, scorer_for, with_answers_of
from steadfit.pipeline.forward import validate_forward, with_later_rows
from steadfit.pipeline.leakage import find_leaks
from steadfit.pipeline.methods import method_for
from steadfit.pipeline.recurrence import recurring
from steadfit.pipeline.rows import Rows
from steadfit.pipeline.sampling import Sampler
from steadfit.pipeline.tally import Scorer, Tally
from steadfit.progress import announce
from steadfit.stacking.beliefs import Beliefs
from steadfit.stacking.ensemble import StackedModel
from steadfit.stacking.featureless import fit_featureless
from steadfit.stacking.importance import importances
from steadfit.tables import Features


class Partitions(Protocol):
    """A table, wherever it is. Findings are kept for all rows, or for the `kept` next in line for review."""

    @property
    def kept(self) -> int | None: ...

    @property
    def rows(self) -> Rows:
        """Those that are in memory."""

    @property
    def n_blank(self) -> int: ...

    def sample(self, seed: int) -> tuple[Rows, Array]:
        """The rows that `Sampler` draws, and their inclusion probabilities."""

    def scan(self, score: Callable[[Rows], Tally], add: Callable[[Tally, Tally], Tally]) -> Iterable[Tally]:
        """The sums of `score` over the rows outside the sample, a partition at a time."""


@dataclass
class InMemory:
    rows: Rows
    kept = None

    @property
    def n_blank(self) -> int:
        return int(np.sum(self.rows.labels.given == BLANK))

    def sample(self, seed: int) -> tuple[Rows, Array]:
        rows, labels = self.rows, self.rows.labels
        strata = np.where(labels.counted, labels.strata, BLANK)
        counts, groups = np.bincount(strata + 1, minlength=labels.n_strata + 1)[1:], rows.positions
        if (sampler := Sampler.of(counts, 0, seed, width=labels.task.width)).rates.min() < 1:
            groups = content_keys(rows.features) if rows.groups is None else rows.groups
            sampler = Sampler.of(counts, len(np.unique(groups)), seed, width=labels.task.width)
        chances = sampler.draw(strata, rows.positions, groups, labels.verified & (labels.weights > 0))
        self._outside = chances == 0
        return rows[chances > 0], chances[chances > 0]

    def scan(self, score: Callable[[Rows], Tally], add: Callable[[Tally, Tally], Tally]) -> Iterable[Tally]:
        for start in range(
            0, len(self._outside), step := min(100_000, settings.MOST_SCORES // self.rows.labels.task.width)
        ):
            if len(block := start + np.flatnonzero(self._outside[start : start + step])):
                yield score(self.rows.take(block))


def run(
    table: Partitions, estimators: Sequence[Any], seed: int, names: Array | None, independent: bool
) -> tuple[StackedModel, Findings]:
    """`names` are those of the columns, if the features do not know them. See `independent_rows`."""
    sample, chances = table.sample(seed)
    if not sample.features.width:
        return _aggregate(table, sample, chances)
    sources, labels = _sources(sample.features, names), sample.labels
    weighted = replace(sample, labels=replace(labels, weights=labels.weights / chances))
    arranged = arrange(weighted, seed, sources, repeats=not independent, time=not independent)
    if repeats := recurring(arranged, sample):
        arranged = replace(arrange(weighted, seed, sources, repeats=False), repeats=repeats)
    training, time_order = arranged.training, None
    if arranged.timeline:
        training, time_order = validate_forward(training, arranged.timeline)
    coverage = 1 / (1 + table.n_blank / np.sum(labels.counted / chances))
    model, beliefs, shares = method_for(labels).fit(
        training, estimators, _unlabelled(table.rows, seed), coverage
    )
    sample = replace(sample, groups=training.folds.ids[arranged.index])
    found = _findings(table, model, sample, chances, beliefs[arranged.index])
    if time_order and time_order.widened > 1:
        model = model.widened(time_order.widened)
    rows, sets = conflicts(arranged.items, labels.given)
    by_feature, by_column = importances(model.ensemble, list(shares.values()), training.views, sources)
    summary = replace(
        found.overview,
        features=by_feature,
        members=dict(sorted(shares.items(), key=lambda item: -item[1])),
        agreement=with_later_rows(found.overview.agreement, time_order),
        repeats=replace(arranged.repeats, conflicts=len(np.unique(sets)), conflicting_rows=len(rows)),
        time_order=time_order,
    )
    if labels.has_classes:
        predicted = beliefs.probabilities.argmax(axis=1)
        summary = replace(summary, leaks=find_leaks(training, model.ensemble, predicted, sources, by_column))
    return model, replace(
        found, overview=summary, conflicts=Annotations(sample.positions[rows], sets, labels.given[rows])
    )


def _aggregate(table: Partitions, sample: Rows, chances: Array) -> tuple[StackedModel, Findings]:
    """With no features, there is no model to agree with the labels."""
    model, beliefs = fit_featureless(sample.features, table.rows.labels, sample.labels)
    found = _findings(table, model, replace(sample, groups=None), chances, beliefs)
    return model, replace(found, overview=replace(found.overview, agreement=None, calibration=()))  # type: ignore[call-arg]


def _findings(
    table: Partitions, model: StackedModel, sample: Rows, chances: Array, beliefs: Beliefs
) -> Findings:
    announce("Scoring every row", 0.9)
    scorer, add = scorer_for(sample, chances, beliefs, table.n_blank), partial(_add, table.kept)
    parts = iter(table.scan(partial(_score, model, scorer), add))
    others = [reduce(add, parts, first) for first in islice(parts, 1)]
    rank = partial(diversified, at_hand=table.rows, reader=model.ensemble.reader, scorer=scorer)
    return with_answers_of(table.rows, findings_of(sample, chances, beliefs, scorer, others, rank))


def _sources(features: Features, names: Array | None) -> Array:
    """For each feature, the name of the column that it came from."""
    if features.encoder:
        return features.encoder.sources()
    return (
        np.char.add("column ", np.arange(features.width).astype(str)).astype(object)
        if names is None
        else names
    )


def _score(model: StackedModel, scorer: Scorer, rows: Rows) -> Tally:
    """Rows outside the sample are new to the model, so its scores for them are held out."""
    return scorer.tally(rows, model.judge(rows.features, rows.labels).posterior)


def _add(kept: int | None, one: Tally, other: Tally) -> Tally:
    return (one + other).trimmed(kept)


def _unlabelled(rows: Rows, seed: int) -> Features | None:
    """A sample of the rows with no label."""
    blank = np.flatnonzero((rows.labels.given == BLANK) & ~rows.labels.verified & (rows.labels.weights > 0))
    if not len(blank):
        return None
    return rows.features[blank[np.argsort(uniform(blank, seed))[: settings.POOL_ROWS]]]
