"""Two passes over a table: one counts its rows and labels, and one draws the sample to learn from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.partitioned.pieces import Layout, Piece, pieces_of
from steadfit.partitioned.workers import for_each
from steadfit.tables import cells
from steadfit.tables.files.answers import rows_answered
from steadfit.tables.files.dataset import Dataset, dataset_of, naming_column
from steadfit.tables.files.header import LINE
from steadfit.tables.files.table import Table
from steadfit.tables.kinds import Kind, kind_of
from steadfit.tables.labels import label_keys, target_numbers
from steadfit.tables.limits import MAX_CLASSES
from steadfit.tables.roles import Roles

if TYPE_CHECKING:
    from distributed import Client

_MOST_ROWS = 400_000
_MOST_BYTES = 100_000_000
_FEWEST_OF_A_CLASS = 50
_FEWEST_GROUPS = 100
_WEIGHT = "\0weight"


class Count(NamedTuple):
    """Of one piece. `labels` counts rows by `strata`, and `groups` is a lower bound on the distinct ones."""

    rows: int
    labels: Counter[str]
    groups: int

    @property
    def labelled(self) -> int:
        return self.rows - self.labels[""]


@dataclass(frozen=True)
class Census:
    """`sample` also holds every row that has an answer. Its `places` count the rows of all pieces."""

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
        *,
        continuous: bool,
    ) -> Census:
        # Row numbers are ids by being packed, which shows in the first rows and not in a sample.
        features = [name for name in table.columns if name not in (*roles.columns, *kinds)]
        ids = [name for name in features if kind_of(table.first[name]) == "id"]
        kinds = {**dict.fromkeys(ids, "id"), **kinds}
        named = replace(roles, id=roles.id or naming_column(ids, table.first))
        pieces = pieces_of(
            Path(table.source.name), Layout(table.columns, named, table.spelling, table.source.given_encoding)
        )
        counts = list(for_each(client, "Counting the rows", partial(_count, continuous), pieces))
        draw = _Draw.of(counts, table.first, *rows_answered(verified, named), seed, continuous)
        drawn = for_each(client, "Drawing a sample", draw, list(zip(pieces, _starts(counts), strict=False)))
        frame = pl.concat([batch for batches in drawn for batch in batches], how="diagonal_relaxed")
        sample = dataset_of(
            frame.drop(LINE, _WEIGHT),
            table,
            named,
            kinds,
            continuous=continuous,
        )
        n_rows, weights = sum(count.rows for count in counts), frame[_WEIGHT].to_numpy()
        sample = replace(
            sample,
            places=frame[LINE].to_numpy(),
            n_rows=n_rows,
            n_blank=n_rows - sum(count.labelled for count in counts),
            weights=weights if sample.weights is None else weights * sample.weights,
        )
        return cls(client, pieces, counts, sample)

    @property
    def starts(self) -> list[int]:
        """The place of each piece's first row, and then the number of rows."""
        return _starts(self.counts)


def _starts(counts: list[Count]) -> list[int]:
    return np.cumsum([0, *(count.rows for count in counts)]).tolist()


def strata(batch: pl.DataFrame, layout: Layout, continuous: bool) -> pl.Series:
    """Each row's class, or one word for all numbers; "" where the label is blank."""
    column = batch[str(layout.roles.label)]
    if not continuous:
        return label_keys(column)
    return target_numbers(column, layout.spelling).is_null().replace_strict({True: "", False: "number"})


def _count(continuous: bool, piece: Piece) -> Count:
    roles, groups = piece.layout.roles, 0
    labels: Counter[str] = Counter()
    for _, batch in piece.batches([name for name in (roles.label, roles.groups) if name]):
        labels.update(dict(strata(batch, piece.layout, continuous).rename("key").value_counts().iter_rows()))
        groups = max(groups, batch[roles.groups].n_unique() if roles.groups else 0)
        if len(labels) > MAX_CLASSES + 1:
            raise InputError(
                f"Column {roles.label!r} has more classes than the limit of {MAX_CLASSES:,}. "
                "To predict a number, add --learner regression."
            )
    return Count(labels.total(), labels, groups)


@dataclass(frozen=True)
class _Draw:
    """Takes each labelled row with the chance `share`; a rare class has more chance and less weight."""

    share: float
    chances: dict[str, float]
    by_group: bool
    answered_places: list[int]
    answered_ids: list[str]
    seed: int
    continuous: bool

    @classmethod
    def of(
        cls,
        counts: list[Count],
        top: pl.DataFrame,
        places: list[int],
        ids: list[str],
        seed: int,
        continuous: bool,
    ) -> _Draw:
        labels = sum((count.labels for count in counts), Counter[str]())
        if not (labelled := labels.total() - labels.pop("", 0)):
            raise InputError("No row has a label, so there is nothing to learn.")
        share = min(1.0, min(_MOST_ROWS, _MOST_BYTES * len(top) / top.estimated_size()) / labelled)
        chances = {key: min(1.0, max(share, _FEWEST_OF_A_CLASS / rows)) for key, rows in labels.items()}
        # With enough groups, whole ones are drawn, so that no row is judged by a model that saw its mates.
        by_group = share * max(count.groups for count in counts) >= _FEWEST_GROUPS
        return cls(share, chances, by_group, places, ids, seed, continuous)

    def __call__(self, work: tuple[Piece, int]) -> list[pl.DataFrame]:
        piece, start = work
        taken = []
        for done, batch in piece.batches():
            places = pl.Series(LINE, np.arange(len(batch)) + start + done)
            chance = (
                strata(batch, piece.layout, self.continuous)
                .replace_strict(self.chances, default=0.0)
                .to_numpy()
            )
            drawn = self._luck(batch, places, piece.layout.roles) < chance
            keep = drawn | (self._answered(batch, places, piece.layout.roles) & (chance > 0))
            weights = pl.Series(_WEIGHT, self.share / np.maximum(chance, self.share))
            taken.append(batch.with_columns(places, weights).filter(keep))
        return taken

    def _luck(self, batch: pl.DataFrame, places: pl.Series, roles: Roles) -> Array:
        luck = uniform(places, self.seed)
        if not self.by_group:
            return luck
        groups = cells.as_keys(batch[str(roles.groups)])
        return np.where(groups == "", luck, uniform(groups, self.seed))

    def _answered(self, batch: pl.DataFrame, places: pl.Series, roles: Roles) -> Array:
        answered = np.isin(places, self.answered_places)
        if roles.id and self.answered_ids:
            answered |= cells.as_keys(batch[roles.id]).is_in(self.answered_ids).to_numpy()
        return answered


def uniform(keys: pl.Series, seed: int) -> Array:
    """A random number in [0, 1) for each key: the same on any worker, and however the table is cut."""
    return (keys.hash(seed).to_numpy() >> 11) / 2**53
