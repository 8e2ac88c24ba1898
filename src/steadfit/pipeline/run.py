"""Sample, fit, score each partition, sum."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol

import numpy as np

from steadfit.arrays import Array
from steadfit.noise import Annotations
from steadfit.noise.audit import with_picks
from steadfit.noise.findings import Findings
from steadfit.noise.labels import BLANK
from steadfit.pipeline.dependence.arrange import arrange, conflicts
from steadfit.pipeline.dependence.copies import content_keys
from steadfit.pipeline.estimates import Tally, summarise
from steadfit.pipeline.forward import validate_forward, with_later_rows
from steadfit.pipeline.leakage import find_leaks
from steadfit.pipeline.recurrence import recurring
from steadfit.pipeline.rows import Rows
from steadfit.pipeline.sampling import Sampler
from steadfit.progress import announce
from steadfit.stacking.beliefs import Beliefs
from steadfit.stacking.ensemble import StackedModel
from steadfit.stacking.fit import fit_stacked
from steadfit.stacking.importance import importances
from steadfit.tables import Features


class Partitions(Protocol):
    """A table, wherever it is. Findings are kept for all rows, or for the `kept` next in line for review."""

    @property
    def kept(self) -> int | None: ...

    def sample(self, seed: int) -> tuple[Rows, Array]:
        """The rows that `Sampler` draws, and their inclusion probabilities."""

    def scan(self, score: Callable[[Rows], Tally], add: Callable[[Tally, Tally], Tally]) -> Iterable[Tally]:
        """The sums of `score` over the rows outside the sample, a partition at a time."""


@dataclass
class InMemory:
    rows: Rows
    kept = None

    def sample(self, seed: int) -> tuple[Rows, Array]:
        rows, labels = self.rows, self.rows.labels
        strata = np.where(labels.counted, labels.given, BLANK)
        counts, groups = np.bincount(strata + 1, minlength=labels.n_classes + 1)[1:], rows.positions
        if (sampler := Sampler.of(counts, 0, seed)).rates.min() < 1:
            groups = content_keys(rows.features) if rows.groups is None else rows.groups
            sampler = Sampler.of(counts, len(np.unique(groups)), seed)
        chances = sampler.draw(strata, rows.positions, groups, labels.verified & (labels.weights > 0))
        self._outside = chances == 0
        return rows[chances > 0], chances[chances > 0]

    def scan(self, score: Callable[[Rows], Tally], add: Callable[[Tally, Tally], Tally]) -> Iterable[Tally]:
        for start in range(0, len(self._outside), step := 100_000):
            if len(block := start + np.flatnonzero(self._outside[start : start + step])):
                yield score(Rows(self.rows.features[block], self.rows.labels[block], block))


def run(
    table: Partitions, estimators: Sequence[Any], seed: int, names: Array | None, independent: bool
) -> tuple[StackedModel, Findings]:
    """`names` are those of the columns, if the features do not know them. See `independent_rows`."""
    sample, chances = table.sample(seed)
    sources, labels = _sources(sample.features, names), sample.labels
    weighted = replace(sample, labels=replace(labels, weights=labels.weights / chances))
    arranged = arrange(weighted, seed, sources, repeats=not independent, time=not independent)
    if repeats := recurring(arranged, sample):
        arranged = replace(arrange(weighted, seed, sources, repeats=False), repeats=repeats)
    training, time_order = arranged.training, None
    if arranged.timeline:
        training, time_order = validate_forward(training, arranged.timeline)
    model, beliefs, shares = fit_stacked(training, estimators)
    announce("Scoring every row", 0.9)
    others = table.scan(partial(_score, model), partial(_add, table.kept))
    groups = training.folds.ids[arranged.index]
    found = findings_of(replace(sample, groups=groups), chances, beliefs[arranged.index], others, table.kept)
    rows, sets = conflicts(arranged.items, labels.given)
    by_feature, by_column = importances(model.ensemble, list(shares.values()), training.views, sources)
    summary = replace(
        found.overview,
        features=by_feature,
        members=dict(sorted(shares.items(), key=lambda item: -item[1])),
        agreement=with_later_rows(found.overview.agreement, time_order),
        repeats=replace(arranged.repeats, conflicts=len(np.unique(sets)), conflicting_rows=len(rows)),
        time_order=time_order,
        leaks=find_leaks(training, model.ensemble, beliefs.probabilities.argmax(axis=1), sources, by_column),
    )
    return model, replace(
        found, overview=summary, conflicts=Annotations(sample.positions[rows], sets, labels.given[rows])
    )


def _sources(features: Features, names: Array | None) -> Array:
    """For each feature, the name of the column that it came from."""
    if features.encoder:
        return features.encoder.sources()
    return (
        np.char.add("column ", np.arange(features.width).astype(str)).astype(object)
        if names is None
        else names
    )


def findings_of(
    sample: Rows, chances: Array, beliefs: Beliefs, others: Iterable[Tally] = (), kept: int | None = None
) -> Findings:
    """`sample.groups` are numbered from 0."""
    n_rows = float(sample.labels.counted @ (1 / chances))
    labels = with_picks(sample.labels, sample.positions, sample.labels.error_chance(beliefs.if_noisy), n_rows)
    own = Tally.of(sample.positions, labels, beliefs.posterior)
    tally = reduce(partial(_add, kept), others, _trimmed(kept, own))
    summary = summarise(replace(labels, weights=labels.weights / chances), beliefs, sample.groups, tally)
    answers = replace(labels.answers, row=sample.positions[labels.answers.row])
    return Findings(labels.task.classes, tally.joined, kept is None, answers, summary)


def _score(model: StackedModel, rows: Rows) -> Tally:
    """Rows outside the sample are new to the model, so its scores for them are held out."""
    return Tally.of(rows.positions, rows.labels, model.judge(rows.features, rows.labels).posterior)


def _add(kept: int | None, one: Tally, other: Tally) -> Tally:
    return _trimmed(kept, one + other)


def _trimmed(kept: int | None, tally: Tally) -> Tally:
    if kept is None:
        return tally
    rows = tally.joined
    return replace(tally, rows=[rows.take(np.union1d(rows.choose(kept, 0)[0], rows.choose(0, kept)[1]))])
