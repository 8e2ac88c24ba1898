"""Reading back what people filled in, after a spreadsheet has had its way with the file."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steadfit.errors import InputError
from steadfit.review.sheet import ANSWER, AT_RANDOM, CHANCE, GIVEN, PICKED, ROUND, ROW, header_for
from steadfit.tables import amounts, cells
from steadfit.tables.files.dataset import Dataset
from steadfit.tables.files.header import LINE
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.files.targets import class_codes_of
from steadfit.tables.files.write import unguarded
from steadfit.tables.names import folded
from steadfit.tables.roles import Roles
from steadfit.wording import listed

_ID = "id"


@dataclass
class Answers:
    """Rows are positions in the data set. `audited` is None if no file says how its rows were picked."""

    labels: dict[int, Any] = field(default_factory=dict)
    audited: list[int] | None = None
    last_round: int = 0


def read_answers(paths: Sequence[Path], data: Dataset) -> Answers:
    """The answers of all rounds together. Two that contradict each other are an error."""
    answers = Answers()
    origins: dict[int, str] = {}
    rounds: set[int] = set()
    for path in paths:
        sheet = _read_sheet(path, data.roles)
        filled = sheet.filter(pl.col(ANSWER) != "")
        if filled.is_empty():
            warnings.warn(f"{path} holds no answers. They go in its column {ANSWER!r}.", stacklevel=2)
        rows = []
        for where, row, label in _entries(filled, path, data):
            if answers.labels.setdefault(row, label) != label:
                raise InputError(
                    f"{where} gives another answer for the same row than {origins[row]}. Mend one."
                )
            origins[row] = where.replace("Line", "line", 1)
            rows.append(row)
        if PICKED in sheet.columns:
            drawn = (
                np.compress(filled[PICKED] == AT_RANDOM, rows).tolist() if _still_random(sheet, path) else []
            )
            answers.audited = sorted({*(answers.audited or []), *drawn})
        if ROUND in sheet.columns:
            rounds |= set(
                sheet[ROUND].cast(pl.Float64, strict=False).cast(pl.UInt8, strict=False).drop_nulls()
            )
    answers.last_round = max(rounds, default=0)
    if skipped := sorted(set(range(1, answers.last_round)) - rounds):
        warnings.warn(
            f"The answers of round {skipped[0]} are not among these files. Pass every round to --verified.",
            stacklevel=2,
        )
    return answers


def rows_answered(paths: Sequence[Path], roles: Roles) -> tuple[list[int], list[str]]:
    """The positions and the id keys that the answers may refer to, for those who cannot hold every row."""
    positions, ids = [], []
    for path in paths:
        filled = _read_sheet(path, roles).filter(pl.col(ANSWER) != "")
        positions += [
            position
            for position in map(_position, filled.get_column(ROW, default=[]))
            if position is not None
        ]
        ids += cells.as_keys(filled[_ID]).to_list() if _ID in filled.columns else []
    return positions, ids


def _position(number: str | None) -> int | None:
    digits = (number or "").removesuffix(".0").replace(",", "")
    return int(digits) - 1 if digits.isdecimal() and len(digits) < 16 else None


def _read_sheet(path: Path, roles: Roles) -> pl.DataFrame:
    """The file's columns that matter, as text, under the names that this module uses."""
    id_names = [header_for(roles.id), _ID] if roles.id else []
    answer_names = [ANSWER, roles.label or "label"]
    with Source(path) as source:
        table = Table(source, [*id_names, *answer_names, ROW, GIVEN])
        sheet = pl.concat(table.batches(), how="diagonal_relaxed")
    present = {folded(name): name for name in table.columns}
    choices = {_ID: id_names, ANSWER: answer_names} | {
        name: [name] for name in (ROW, GIVEN, CHANCE, PICKED, ROUND)
    }
    found = {
        role: present[name]
        for role, names in choices.items()
        for name in map(folded, names[::-1])
        if name in present
    }
    if ANSWER not in found or not {_ID, ROW} & set(found):
        raise InputError(
            f"{path} needs a column {(id_names or [ROW])[0]!r} to name each row and a column {ANSWER!r} for "
            f"its right label. It has {listed(table.columns)}."
        )
    texts = {
        role: unguarded(cells.as_text(sheet[name])).fill_null("").str.strip_chars()
        for role, name in found.items()
    }
    if PICKED in texts:
        texts[PICKED] = cells.as_keys(texts[PICKED])
    return pl.DataFrame(texts | {LINE: sheet[LINE]})


def _entries(filled: pl.DataFrame, path: Path, data: Dataset) -> Iterator[tuple[str, int, Any]]:
    """For each answer: where it stands, in words; its row; and its label."""
    classes = data.classes
    answered = class_codes_of(classes, filled[ANSWER])
    given = class_codes_of(classes, filled[GIVEN]) if GIVEN in filled.columns else np.full(len(filled), -1)
    finder = _RowFinder(data)
    for entry, answer, was in zip(filled.iter_rows(named=True), answered, given, strict=True):
        where = f"Line {entry[LINE]} of {path}"
        if answer < 0:
            raise InputError(
                f"{where} has the answer {entry[ANSWER]!r}, which is none of the labels "
                f"{listed(classes.tolist(), 30)}. Write one of them, or leave the cell empty."
            )
        row = finder.find(entry.get(_ID), entry.get(ROW), where)
        if was >= 0 and data.y[row] not in (classes[was], classes[answer], None):
            raise InputError(
                f"{where} is about a row labelled {entry[GIVEN]!r}, but the table now has "
                f"{str(data.y[row])!r} there. Use the table that the review was made from, in the same order."
            )
        yield where, row, classes.tolist()[answer]


class _RowFinder:
    """Finds a row by its id, or by its number where the id is absent, shared or rounded by a spreadsheet."""

    def __init__(self, data: Dataset) -> None:
        self._data = data

    def find(self, id_: str | None, number: str | None, where: str) -> int:
        numbered = self._numbered(number)
        if id_ is None or self._data.ids is None:
            if numbered is None:
                raise InputError(f"{where} names row {number!r}, which is not a row of the table.")
            return numbered
        if numbered is not None and _may_stand_for(id_, (self._data.ids[numbered] or "").strip()):
            return numbered
        rows = self._exact.get(id_) or self._folded.get(cells.as_keys(pl.Series([id_]))[0], [])
        if len(rows) != 1:
            problem = f"{len(rows)} rows of the table share" if rows else "no row of the table has"
            raise InputError(f"{where} has the id {id_!r}, which {problem}.")
        return rows[0]

    def _numbered(self, number: str | None) -> int | None:
        if (position := _position(number)) is None:
            return None
        row = int(np.searchsorted(self._data.positions, position))
        return row if self._data.positions[row : row + 1].tolist() == [position] else None

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return _rows_by_value(pl.Series(self._data.ids).str.strip_chars())

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        return _rows_by_value(cells.as_keys(pl.Series(self._data.ids)))


def _rows_by_value(values: pl.Series) -> dict[str, list[int]]:
    return dict(values.to_frame("value").with_row_index().group_by("value").agg("index").iter_rows())


def _may_stand_for(typed: str, id_: str) -> bool:
    """Spreadsheets drop leading zeros, keep 15 digits, and may save 1234567890123 as 1.23457E+12."""
    try:
        number, exact = Decimal(typed.replace(",", ".")), Decimal(id_)
        place = int(number.as_tuple().exponent) if "e" in typed.lower() else exact.adjusted() - 14
        return typed == id_ or abs(number - exact) < Decimal(10) ** place
    except (ArithmeticError, ValueError):
        return typed == id_


def _still_random(sheet: pl.DataFrame, path: Path) -> bool:
    """False if only the likelier errors, or only the unlikelier, among the random rows were answered."""
    drawn = sheet.filter(pl.col(PICKED) == AT_RANDOM)
    answered = (drawn[ANSWER] != "").to_numpy()
    if CHANCE not in sheet.columns or answered.all() or not answered.any():
        return True
    from scipy.stats import mannwhitneyu

    chance = amounts.as_numbers(drawn[CHANCE], cells.Conventions(decimal="point")).to_numpy()
    if not mannwhitneyu(chance[answered], chance[~answered]).pvalue < 0.002:
        return True
    warnings.warn(
        f"In {path}, the rows picked at random that have an answer are unlike those that have none, so they "
        "do not count as a random sample. Answer the rest of them, and they will.",
        stacklevel=2,
    )
    return False
