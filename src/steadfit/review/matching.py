"""Finding the rows that answers are about, in a table that may have changed since."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.review.filled import FINGERPRINT, ID, POSITION, SIZE, Filled
from steadfit.review.sheet import shown_columns
from steadfit.review.tickets import fingerprints
from steadfit.tables import cells
from steadfit.tables.files.dataset import Dataset
from steadfit.tables.files.header import LINE
from steadfit.tables.files.targets import label_keys
from steadfit.tables.files.votes import label_cells
from steadfit.tables.roles import Roles
from steadfit.tables.spellings import key

LOST = -1

Expected = tuple[object, object]  # a row's label: the one that was given, or else the answer written over it


class RowFinder:
    """Goes by a row's id, then by its content, then by its number."""

    def __init__(self, data: Dataset) -> None:
        self._data, self._fingerprints = data, dict[tuple[str, ...], Array]()
        self._numbers = np.full(len(data.y), LOST)  # that each row had in the file that answers it

    def find(self, file: Filled, labels: list[Expected]) -> Array:
        """The row of each answered line, or `LOST`. Among equal rows, one with its `labels` is taken."""
        lines, positions = file.answered, self._data.positions
        numbers = lines[POSITION].to_numpy()
        rows = np.searchsorted(positions, numbers).clip(max=len(positions) - 1)
        rows = np.where(positions[rows] == numbers, rows, LOST)
        if self._data.ids is None or ID not in lines.columns:
            return self._by_content(file, rows, labels)
        typed = lines[ID].to_list()
        rows = np.array([*map(self._by_id, typed, rows)], int)
        if self._ids_count_rows:
            return self._by_content(file, rows, labels)
        # A spreadsheet may have rounded an id, and rows may share one.
        for line in np.flatnonzero(rows == LOST).tolist():
            alike = np.flatnonzero(self._marks(file) == lines[FINGERPRINT][line]) if file.shown else ()
            rows[line] = next((row for row in map(int, alike) if self._has_id(row, typed[line])), LOST)
        return rows

    def _by_content(self, file: Filled, numbered: Array, labels: list[Expected]) -> Array:
        if not file.shown and file.answered[SIZE].max():  # the tickets remember the cells that it had
            usual = shown_columns(self._data.features.encoder, self._data.roles)
            file = replace(
                file, content=file.content.select(*(pl.lit("\0").alias(name) for name in usual), LINE)
            )
        if not file.shown:
            return numbered
        if self._agreement(file, numbered, labels) == 1:
            self._numbers[numbered] = file.answered[POSITION]
            return numbered
        if np.isin(file.answered[FINGERPRINT], self._marks(file)).mean() < 0.5:
            fewer = file.showing(self._unchanged_columns(file))
            if len(np.unique(self._marks(fewer))) > 0.9 * len(self._data.y):
                file = fewer
            elif (
                self._agreement(fewer, numbered, labels) > 0.95
                and self._agreement(fewer, np.roll(numbered, 1), labels) < 0.8
            ):
                return numbered  # cells that cannot name a row still show that it has kept its place
        lines, marks, alike = file.answered, self._marks(file), defaultdict(list)
        for row in np.flatnonzero(np.isin(marks, lines[FINGERPRINT])).tolist():
            alike[int(marks[row])].append(row)
        entries = map(alike.__getitem__, lines[FINGERPRINT]), lines[POSITION], numbered, labels
        rows = np.fromiter(map(self._one_of, *entries), int)
        # Where nothing has moved or gone, a row that is not found has had its cells edited.
        is_intact = (found := rows != LOST).any() and (rows == numbered)[found].all()
        return numbered if is_intact and (lines[SIZE] <= self._data.n_rows).all() else rows

    def _one_of(self, equal: list[int], number: int, numbered: int, labels: Expected) -> int:
        """The nearest of the `equal` rows that has the expected label, and no other row's answer."""
        if not equal:
            return LOST
        rows = np.array(equal)
        misfits = np.select([self._data.y[rows] == label for label in labels], [0, 1], 2)
        taken = (self._numbers[rows] != LOST) & (self._numbers[rows] != number)
        row = rows[
            np.lexsort([abs(self._data.positions[rows] - number), rows != numbered, taken, misfits])[0]
        ]
        self._numbers[row] = number
        return int(row)

    def _unchanged_columns(self, file: Filled) -> list[str]:
        """Those of whose cells in the file the table still has most."""
        wanted = {name: fingerprints(file.content, [name]) for name in file.shown}
        found = np.any(
            [
                [np.isin(own, fingerprints(batch, [name])) for name, own in wanted.items()]
                for batch in self._data.batches()
            ],
            axis=0,
        )
        return list(compress(wanted, found.mean(axis=1) > 0.5))

    def _agreement(self, file: Filled, rows: Array, labels: list[Expected]) -> float:
        """The share of the lines whose cells and label are those of their `rows`."""
        fit = [label in own for label, own in zip(self._data.y[rows].tolist(), labels, strict=True)]
        return np.mean(
            (rows != LOST) & (self._marks(file)[rows] == file.answered[FINGERPRINT].to_numpy()) & fit
        )

    def _marks(self, file: Filled) -> Array:
        if (names := tuple(file.shown)) not in self._fingerprints:
            self._fingerprints[names] = np.concatenate(
                [fingerprints(own, names) for own in self._data.batches()]
            )
        return self._fingerprints[names]

    def _by_id(self, typed: str, numbered: int) -> int:
        if numbered != LOST and self._has_id(numbered, typed):
            return numbered
        rows = self._exact.get(typed) or self._folded.get(key(typed), [])
        return rows[0] if len(rows) == 1 else LOST

    def _has_id(self, row: int, typed: str) -> bool:
        """Spreadsheets drop leading zeros, keep 15 digits, and may save 1234567890123 as 1.23457E+12."""
        id_ = self._ids[int(row)] or ""
        try:
            number, exact = Decimal(typed.replace(",", ".")), Decimal(id_)
            place = int(number.as_tuple().exponent) if "e" in typed.lower() else exact.adjusted() - 14
            return typed == id_ or abs(number - exact) < Decimal(10) ** place
        except (ArithmeticError, ValueError):
            return typed == id_

    @cached_property
    def _ids(self) -> pl.Series:
        return pl.Series(self._data.ids).str.strip_chars()

    @cached_property
    def _ids_count_rows(self) -> bool:
        """Such ids may be an index, which is written anew when the table changes."""
        offsets = self._ids.cast(pl.Int64, strict=False) - pl.Series(self._data.positions).cast(pl.Int64)
        return not offsets.has_nulls() and offsets.n_unique() == 1

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return _rows_by_value(self._ids)

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        return _rows_by_value(cells.as_keys(self._ids))


@dataclass(frozen=True)
class Wanted:
    """What `RowFinder` may look for, for those who cannot hold every row."""

    positions: Array
    ids: list[str]
    marks: dict[tuple[str, ...], list[int]]

    @classmethod
    def of(cls, files: list[Filled]) -> "Wanted":
        positions, ids, marks = [], [], defaultdict[tuple[str, ...], list[int]](list)
        for file in files:
            lines = file.answered
            positions += lines[POSITION].to_list()
            ids += cells.as_keys(lines[ID]).to_list() if ID in lines.columns else []
            if file.shown and len(lines):
                marks[tuple(file.shown)] += lines[FINGERPRINT].to_list()
        return cls(np.array(positions, int), ids, dict(marks))

    def among(self, batch: pl.DataFrame, positions: Array, roles: Roles) -> Array:
        found = np.isin(positions, self.positions)
        if roles.id and self.ids:
            found |= cells.as_keys(batch[roles.id]).is_in(self.ids).to_numpy()
        for names, wanted in self.marks.items():
            # However many copies a row has, as many as there are answers will do.
            alike = pl.DataFrame(
                {"mark": fingerprints(batch, names), "label": label_keys(label_cells(batch, roles))}
            )
            turns = alike.select(pl.int_range(pl.len()).over("mark", "label")).to_series()
            found |= (turns < alike["mark"].replace_strict(Counter(wanted), default=0)).to_numpy()
        return found


def _rows_by_value(values: pl.Series) -> dict[str, list[int]]:
    return dict(values.to_frame("value").with_row_index().group_by("value").agg("index").iter_rows())
