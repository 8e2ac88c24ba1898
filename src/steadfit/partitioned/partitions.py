"""A table's pieces as the pipeline's `Partitions`. Only sums and the rows to review come back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.partitioned.census import Census
from steadfit.partitioned.pieces import Piece
from steadfit.partitioned.workers import for_each
from steadfit.pipeline.estimates import Tally
from steadfit.pipeline.rows import Rows
from steadfit.tables import Encoder
from steadfit.tables.files.dataset import row_weights
from steadfit.tables.files.targets import class_codes_of

Add = Callable[[Tally, Tally], Tally]


@dataclass(frozen=True)
class OnCluster:
    """`drawn` holds the sample of `census`."""

    census: Census
    drawn: Rows
    kept: int

    def sample(self, seed: int) -> tuple[Rows, Array]:
        data, labels = self.census.sample, self.drawn.labels
        used = (labels.counted | labels.verified) & (labels.weights > 0)
        return replace(self.drawn, positions=data.positions)[used], np.asarray(data.inclusion)[used]

    def scan(self, score: Callable[[Rows], Tally], add: Add) -> Iterable[Tally]:
        assert self.drawn.features.encoder
        work = partial(_scan, self.drawn.features.encoder, self.drawn.labels.task.classes, score, add)
        parts = self.census.by_piece(self.census.sample.positions)
        return filter(None, for_each(self.census.client, "Scoring every row", work, parts))


def _scan(
    encoder: Encoder, classes: Array, score: Callable[[Rows], Tally], add: Add, work: tuple[Piece, int, Array]
) -> Tally | None:
    (piece, start, sampled), tallies = work, []
    roles, conventions = piece.layout.roles, piece.layout.conventions
    for done, batch in piece.batches():
        given = class_codes_of(classes, batch[str(roles.label)])
        positions = start + done + np.arange(len(batch))
        if (wanted := (given >= 0) & ~np.isin(positions, sampled)).any():
            batch, labels = batch.filter(wanted), Labels.of(classes, given[wanted])
            if roles.weights:
                labels = replace(labels, weights=row_weights(batch[roles.weights], conventions))
            tallies.append(score(Rows(encoder.transform(batch, conventions), labels, positions[wanted])))
            tallies = [reduce(add, tallies)]
    return tallies[0] if tallies else None
