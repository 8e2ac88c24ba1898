"""Finding the rows that answers are about, in a table that may have changed since."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.review.filled import FINGERPRINT, ID, POSITION, SIZE, Filled
from steadfit.review.tickets import fingerprints
from steadfit.tables import cells
from steadfit.tables.files.dataset import Dataset
from steadfit.tables.files.targets import label_keys
from steadfit.tables.roles import Roles
from steadfit.tables.spellings import key

LOST = -1


class RowFinder:
    """Goes by a row's id, then by its content, then by its number."""

    def __init__(self, data: Dataset) -> None:
        self._data, self._fingerprints = data, dict[tuple[str, ...], Array]()

    def find(self, file: Filled, labels: list[set[object]]) -> Array:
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

    def _by_content(self, file: Filled, numbered: Array, labels: list[set[object]]) -> Array:
        lines, data = file.answered, self._data
        if not file.shown:
            return numbered
        wanted, marks, alike = lines[FINGERPRINT].to_numpy(), self._marks(file), defaultdict(list)
        stayed = (numbered != LOST) & (marks[numbered] == wanted)
        rows = np.where(stayed, numbered, LOST)
        for row in np.setdiff1d(np.flatnonzero(np.isin(marks, wanted[~stayed])), rows):
            alike[marks[row]].append(row)
        for line in np.flatnonzero(~stayed).tolist():
            if free := alike[wanted[line]]:
                misfits = np.array([data.y[row] not in labels[line] for row in free])
                rows[line] = free.pop(
                    np.lexsort([abs(data.positions[free] - lines[POSITION][line]), misfits])[0]
                )
        # Where nothing has moved or gone, a row that is not found has had its cells edited.
        is_intact = (rows[~stayed] == LOST).all() and (lines[SIZE] <= data.n_rows).all()
        return numbered if is_intact else rows

    def _marks(self, file: Filled) -> Array:
        if (names := tuple(file.shown)) not in self._fingerprints:
            self._fingerprints[names] = self._data.by_row(lambda batch: fingerprints(batch, names))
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
            if file.shown:
                marks[tuple(file.shown)] += lines[FINGERPRINT].to_list()
        return cls(np.array(positions, int), ids, dict(marks))

    def among(self, batch: pl.DataFrame, positions: Array, roles: Roles) -> Array:
        found = np.isin(positions, self.positions)
        if roles.id and self.ids:
            found |= cells.as_keys(batch[roles.id]).is_in(self.ids).to_numpy()
        for names, wanted in self.marks.items():
            # One row of each content and label will do, however many copies it has.
            alike = pl.DataFrame(
                {"mark": fingerprints(batch, names), "label": label_keys(batch[str(roles.label)])}
            )
            is_first = alike.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
            found |= is_first & np.isin(alike["mark"], np.array(wanted, np.uint64))
        return found


def _rows_by_value(values: pl.Series) -> dict[str, list[int]]:
    return dict(values.to_frame("value").with_row_index().group_by("value").agg("index").iter_rows())
