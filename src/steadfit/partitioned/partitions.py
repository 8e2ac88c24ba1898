"""A table's pieces as the pipeline's `Partitions`. Only sums and the rows to review come back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.noise.findings import RowFindings
from steadfit.noise.labels import BLANK, Labels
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
        work = partial(_scan, self.drawn.features.encoder, self.drawn.labels.task.classes, score, add)
        parts = self.census.by_piece(self.census.sample.positions[self._used])
        return filter(None, for_each(self.census.client, "Scoring every row", work, parts))


def best_by_piece(census: Census, model: StackedModel, classes: Array) -> Iterator[pl.DataFrame]:
    """The `best_labels` of all rows, as if the model had seen none of them."""
    assert census.sample.features.encoder
    work = partial(_best, census.sample.features.encoder, classes, model)
    return for_each(census.client, "Correcting every row", work, census.by_piece(np.empty(0, int)))


def _scan(
    encoder: Encoder, classes: Array, score: Callable[[Rows], Tally], add: Add, work: Work
) -> Tally | None:
    tallies = map(score, _unsampled(encoder, classes, work))
    return None if (first := next(tallies, None)) is None else reduce(add, tallies, first)


def _best(encoder: Encoder, classes: Array, model: StackedModel, work: Work) -> pl.DataFrame:
    found = (
        RowFindings.of(rows.positions, rows.labels, model.judge(rows.features, rows.labels).posterior)
        for rows in _unsampled(encoder, classes, work)
    )
    parts = [best_labels(own, np.empty(0, int)) for own in found]
    return pl.concat(parts) if parts else pl.DataFrame()


def _unsampled(encoder: Encoder, classes: Array, work: Work) -> Iterator[Rows]:
    piece, start, sampled = work
    roles, conventions = piece.layout.roles, piece.layout.conventions
    for done, batch in piece.batches():
        given = class_codes_of(classes, batch[str(roles.label)])
        positions = start + done + np.arange(len(batch))
        if (wanted := ~np.isin(positions, sampled)).any():
            batch, labels = batch.filter(wanted), Labels.of(classes, given[wanted].clip(BLANK))
            if roles.weights:
                labelled, weights = labels.given != BLANK, np.ones(len(labels))
                weights[labelled] = row_weights(batch[roles.weights].filter(labelled), conventions)
                labels = replace(labels, weights=weights)
            yield Rows(encoder.transform(batch, conventions), labels, positions[wanted])
