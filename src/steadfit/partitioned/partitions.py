"""A table's pieces as the pipeline's `Partitions`. Only sums and the rows to review come back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.noise import Annotations
from steadfit.noise.labels import Labels
from steadfit.noise.row_findings import ClassRows
from steadfit.noise.task import BLANK
from steadfit.partitioned.census import Census
from steadfit.partitioned.pieces import Piece
from steadfit.partitioned.workers import for_each
from steadfit.pipeline.rows import Rows
from steadfit.pipeline.tally import Tally
from steadfit.review.corrected import best_labels
from steadfit.stacking.ensemble import StackedModel
from steadfit.tables import Encoder
from steadfit.tables.files.dataset import row_weights
from steadfit.tables.files.targets import class_codes_of
from steadfit.tables.files.votes import said_in
from steadfit.tables.roles import Roles

Add = Callable[[Tally, Tally], Tally]
Work = tuple[Piece, int, Array]


@dataclass(frozen=True)
class OnCluster:
    """`drawn` holds the sample of `census`."""

    census: Census
    drawn: Rows
    kept: int

    @property
    def rows(self) -> Rows:
        return replace(self.drawn, positions=self.census.sample.positions)

    @property
    def n_blank(self) -> int:
        return self.census.sample.n_blank

    def sample(self, seed: int) -> tuple[Rows, Array]:
        return self.rows[self._used], np.asarray(self.census.sample.inclusion)[self._used]

    @property
    def _used(self) -> Array:
        labels = self.drawn.labels
        return (labels.counted | labels.verified) & (labels.weights > 0)

    def scan(self, score: Callable[[Rows], Tally], add: Add) -> Iterable[Tally]:
        assert self.drawn.features.encoder
        work = partial(_scan, self.drawn.features.encoder, self.drawn.labels[:0], score, add)
        parts = self.census.by_piece(self.census.sample.positions[self._used])
        return filter(None, for_each(self.census.client, "Scoring every row", work, parts))


def best_by_piece(
    census: Census, model: StackedModel, classes: Array, sources: list[str]
) -> Iterator[pl.DataFrame]:
    """The `best_labels` of all rows, as if the model had seen none of them."""
    assert census.sample.features.encoder
    like = replace(Labels.of(classes, np.empty(0, int)), sources=np.array(sources or [""], object))
    work = partial(_best, census.sample.features.encoder, like, model)
    return for_each(census.client, "Correcting every row", work, census.by_piece(np.empty(0, int)))


def _scan(
    encoder: Encoder, like: Labels, score: Callable[[Rows], Tally], add: Add, work: Work
) -> Tally | None:
    tallies = map(score, _unsampled(encoder, like, work))
    return None if (first := next(tallies, None)) is None else reduce(add, tallies, first)


def _best(encoder: Encoder, like: Labels, model: StackedModel, work: Work) -> pl.DataFrame:
    found = (
        ClassRows.of(rows.positions, rows.labels, model.judge(rows.features, rows.labels).posterior)
        for rows in _unsampled(encoder, like, work)
    )
    parts = [best_labels(own, like.task, np.empty(0, int)) for own in found]
    return pl.concat(parts) if parts else pl.DataFrame()


def _unsampled(encoder: Encoder, like: Labels, work: Work) -> Iterator[Rows]:
    piece, start, sampled = work
    roles, conventions = piece.layout.roles, piece.layout.conventions
    for done, batch in piece.batches():
        positions = start + done + np.arange(len(batch))
        if (wanted := ~np.isin(positions, sampled)).any():
            labels = _labels_in(batch := batch.filter(wanted), roles, like)
            if roles.weights:
                labelled, weights = labels.given != BLANK, np.ones(len(labels))
                weights[labelled] = row_weights(batch[roles.weights].filter(labelled), conventions)
                labels = replace(labels, weights=weights)
            yield Rows(encoder.transform(batch, conventions), labels, positions[wanted])


def _labels_in(batch: pl.DataFrame, roles: Roles, like: Labels) -> Labels:
    """With the classes and the sources of the labels that they are `like`."""
    said, names = said_in(batch, roles), {name: code for code, name in enumerate(like.sources.tolist())}
    sources = said["source"].replace_strict(names).to_numpy() if roles.sources else 0
    entries = Annotations(
        said["row"].to_numpy().astype(int), sources, class_codes_of(like.task.classes, said["label"])
    )
    return replace(like, annotations=entries[entries.label >= 0], weights=np.ones(len(batch)))
