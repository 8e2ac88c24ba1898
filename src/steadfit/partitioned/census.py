"""Two passes over a table: one counts its rows and labels, and one draws the sample to learn from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.partitioned.pieces import Layout, Piece, pieces_of
from steadfit.partitioned.workers import for_each
from steadfit.pipeline.sampling import Sampler
from steadfit.review.filled import Filled
from steadfit.review.matching import Wanted
from steadfit.tables import cells
from steadfit.tables.files.dataset import Dataset, dataset_of, naming_column
from steadfit.tables.files.header import LINE
from steadfit.tables.files.table import Table
from steadfit.tables.files.targets import label_keys, target_numbers
from steadfit.tables.files.votes import label_cells
from steadfit.tables.kinds import Kind, kind_of
from steadfit.tables.limits import MAX_CLASSES
from steadfit.tables.roles import Roles

if TYPE_CHECKING:
    from distributed import Client

_MOST_BYTES = 100_000_000
_INCLUSION = "\0inclusion"


class Count(NamedTuple):
    """Of one piece. `labels` counts rows by `strata`, and `groups` is a lower bound on the distinct ones."""

    rows: int
    labels: Counter[str]
    groups: int
    skipped: Counter[str]

    @property
    def labelled(self) -> int:
        return self.rows - self.labels[""]


@dataclass(frozen=True)
class Census:
    """`sample` also holds every row that has an answer. Its `positions` count the rows of all pieces."""

    client: Client
    pieces: list[Piece]
    counts: list[Count]
    sample: Dataset

    @classmethod
    def of(
        cls,
        client: Client,
        table: Table,
        roles: Roles,
        kinds: Mapping[str, Kind],
        verified: Sequence[Path],
        seed: int,
        unlabelled: bool,
        embed: bool | str,
    ) -> Census:
        # The draw must know the column that answers name their rows by.
        features = [name for name in table.columns if name not in (*roles.columns, *kinds)]
        ids = [name for name in features if kind_of(table.first[name]) == "id"]
        named = replace(roles, id=roles.id or naming_column(ids, table.first))
        pieces = pieces_of(
            Path(table.source.name),
            Layout(table.columns, named, table.conventions, table.source.given_encoding),
        )
        counts = list(for_each(client, "Counting the rows", _count, pieces))
        labels = sum((count.labels for count in counts), Counter[str]())
        if not labels.total() - labels.pop("", 0):
            raise InputError("No row has a label, so there is nothing to learn.")
        most_rows = _MOST_BYTES * len(table.first) / table.first.estimated_size()
        sampler = Sampler.of(
            np.array([*labels.values()]), max(each.groups for each in counts), seed, most_rows
        )
        codes = {key: code for code, key in enumerate(labels)}
        wanted = Wanted.of([Filled.read(path, named, table.columns) for path in verified])
        draw = _Draw(sampler, codes, wanted)
        drawn = for_each(client, "Drawing a sample", draw, list(zip(pieces, _starts(counts), strict=False)))
        frame = pl.concat([batch for batches in drawn for batch in batches], how="diagonal_relaxed")
        sample = dataset_of(frame.drop(LINE, _INCLUSION), table, named, kinds, unlabelled, embed)
        n_rows, drawn_rows = sum(count.rows for count in counts), frame[sample.positions]
        sample = replace(
            sample,
            positions=drawn_rows[LINE].to_numpy(),
            n_rows=n_rows,
            n_blank=n_rows - sum(count.labelled for count in counts),
            inclusion=drawn_rows[_INCLUSION].to_numpy(),
            frame=drawn_rows if verified else None,
            skipped=sum((count.skipped for count in counts), Counter[str]()),
        )
        return cls(client, pieces, counts, sample)

    @property
    def starts(self) -> list[int]:
        """The position of each piece's first row, and then the number of rows."""
        return _starts(self.counts)

    def by_piece(self, positions: Array) -> list[tuple[Piece, int, Array]]:
        """Each piece, where it starts, and those of the sorted `positions` that it holds."""
        parts = np.split(positions, np.searchsorted(positions, self.starts[1:-1]))
        return list(zip(self.pieces, self.starts, parts, strict=False))

    def cells(self, positions: Array, names: list[str]) -> pl.DataFrame:
        """The rows at `positions`, as text."""
        work = [(piece, own - start) for piece, start, own in self.by_piece(np.sort(positions)) if len(own)]
        rows = chain(*for_each(self.client, "Fetching rows", partial(_cells_at, names), work))
        return pl.DataFrame(list(rows), dict.fromkeys(names, pl.String), orient="row")[
            positions.argsort().argsort()
        ]


def _starts(counts: list[Count]) -> list[int]:
    return np.cumsum([0, *(count.rows for count in counts)]).tolist()


def strata(batch: pl.DataFrame, layout: Layout) -> pl.Series:
    """Each row's class, or one word for all numbers; "" where the label is blank."""
    column = label_cells(batch, layout.roles, layout.conventions)
    if layout.roles.task != "regression":
        return label_keys(column)
    return target_numbers(column, layout.conventions).is_null().replace_strict({True: "", False: "number"})


def _count(piece: Piece) -> Count:
    roles, groups = piece.layout.roles, 0
    labels, skipped = Counter[str](), Counter[str]()
    for _, batch in piece.batches([name for name in (*roles.label_columns, roles.groups) if name], skipped):
        labels.update(dict(strata(batch, piece.layout).rename("key").value_counts().iter_rows()))
        groups = max(groups, batch[roles.groups].n_unique() if roles.groups else 0)
        if len(labels) > MAX_CLASSES + 1:
            raise InputError(
                f"Column {roles.label!r} has more classes than the limit of {MAX_CLASSES:,}. "
                "To predict a number, add --task regression."
            )
    return Count(labels.total(), labels, groups, skipped)


@dataclass(frozen=True)
class _Draw:
    """`Sampler.draw` for a piece. `codes` numbers the `strata`."""

    sampler: Sampler
    codes: dict[str, int]
    answered: Wanted

    def __call__(self, work: tuple[Piece, int]) -> list[pl.DataFrame]:
        (piece, start), taken = work, []
        roles = piece.layout.roles
        for done, batch in piece.batches():
            positions = groups = np.arange(len(batch)) + start + done
            answered = self.answered.among(batch, positions, roles)
            if roles.groups:
                keys = cells.as_keys(batch[roles.groups])
                groups = np.where(keys == "", positions.astype(np.uint64), keys.hash())
            codes = strata(batch, piece.layout).replace_strict(self.codes, default=-1)
            chances = self.sampler.draw(codes.to_numpy(), positions, groups, answered)
            taken.append(
                batch.with_columns(pl.Series(LINE, positions), pl.Series(_INCLUSION, chances)).filter(
                    chances > 0
                )
            )
        return taken


def _cells_at(names: list[str], work: tuple[Piece, Array]) -> list[tuple[str | None, ...]]:
    """Copied through Python: a selection of polars strings would keep, and send, the whole batch."""
    (piece, wanted), found = work, list[tuple[str | None, ...]]()
    for done, batch in piece.batches(names):
        chosen = batch[wanted[(wanted >= done) & (wanted < done + len(batch))] - done]
        found += zip(*(cells.as_text(chosen[name]) for name in names), strict=True)
    return found
