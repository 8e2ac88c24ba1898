"""Reading back one file that a person filled in, after a spreadsheet has had its way with it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.review.sheet import ANSWER, CHANCE, GIVEN, PICKED, ROUND, ROW, SUGGESTED, TICKET, header_for
from steadfit.review.tickets import Tickets, fingerprints
from steadfit.tables import amounts, cells
from steadfit.tables.files.header import LINE
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.files.write import unguarded
from steadfit.tables.names import folded
from steadfit.tables.roles import Roles
from steadfit.wording import listed

ID, POSITION, AUDIT, SIZE, FINGERPRINT = "id", "position", "audit", "drawn_from", "fingerprint"


@dataclass(frozen=True)
class Filled:
    """`lines` has the file's own columns as text, and what they and the tickets say of each row.

    `AUDIT` is null where the file does not say how the row was picked. `FINGERPRINT` is of the table's
    columns that are `shown`, whose cells are in `content`.
    """

    path: Path
    lines: pl.DataFrame
    content: pl.DataFrame
    is_workbook: bool

    @classmethod
    def read(cls, path: Path, roles: Roles, columns: Sequence[str]) -> Self:
        """`columns` are those of the table."""
        id_names = [header_for(roles.id), roles.id, ID] if roles.id else []
        answer_names = [ANSWER, roles.label or "label"]
        with Source(path) as source:
            table = Table(source, [*id_names, *answer_names, ROW, GIVEN])
            sheet, is_workbook = pl.concat(table.batches(), how="diagonal_relaxed"), source.format == "excel"
        present = {folded(name): name for name in table.columns}

        def text(*names: str) -> pl.Series | None:
            name = next((present[own] for own in map(folded, names) if own in present), None)
            return (
                None
                if name is None
                else unguarded(cells.as_text(sheet[name])).fill_null("").str.strip_chars()
            )

        found = {name: text(name) for name in (ROW, GIVEN, SUGGESTED, CHANCE, PICKED, ROUND, TICKET)}
        found |= {ID: text(*id_names), ANSWER: text(*answer_names), LINE: sheet[LINE]}
        if found[ANSWER] is None or (found[ID] is None and found[ROW] is None):
            raise InputError(
                f"{path} needs a column {(id_names or [ROW])[0]!r} to name each row and a column {ANSWER!r} "
                f"for its right label. It has {listed(table.columns)}."
            )
        shown = {
            name: text(header_for(name)) for name in columns if name not in (*roles.label_columns, roles.id)
        }
        lines, content = (
            pl.DataFrame({name: column for name, column in own.items() if column is not None})
            for own in (found, shown | {LINE: sheet[LINE]})
        )
        marks = fingerprints(content, content.columns[:-1])
        return cls(path, _with_facts(lines, marks), content, is_workbook)

    @property
    def shown(self) -> list[str]:
        return self.content.columns[:-1]

    def showing(self, names: list[str]) -> Self:
        """As if it had no other cells, and no tickets that stand for them."""
        lines = self.lines.with_columns(pl.Series(FINGERPRINT, fingerprints(self.content, names)))
        return replace(self, lines=lines, content=self.content[[*names, LINE]])

    @property
    def answered(self) -> pl.DataFrame:
        return self.lines.filter(pl.col(ANSWER) != "")

    def garbled(self, classes: Sequence[str]) -> list[str]:
        """The labels that a spreadsheet has made alike, if the file shows no more than one of each set."""
        if self.is_workbook or not {GIVEN, SUGGESTED} <= {*self.lines.columns}:  # no spreadsheet's CSV
            return []
        written = {*self.lines[GIVEN], *self.lines[ANSWER]}
        return [name for own in confusable(classes) if written.isdisjoint(own[1:]) for name in own]


def confusable(classes: Sequence[str]) -> list[list[str]]:
    """The sets of labels that are one number, such as 1.1 and 1.10. The shortest comes first."""
    sets = defaultdict(list)
    for name in sorted(classes, key=len):
        sets[pl.Series([name]).cast(pl.Float64, strict=False).fill_nan(None)[0]].append(name)
    return [names for number, names in sets.items() if number is not None and names[1:]]


def _with_facts(lines: pl.DataFrame, marks: Array) -> pl.DataFrame:
    """A line without a ticket goes by the columns of the first format, and by the `marks` of its cells."""

    def column(name: str) -> pl.Series:
        return lines.get_column(name, default=pl.Series([None] * len(lines), dtype=pl.String))

    tickets = Tickets.read(column(TICKET))
    sound, numbers = pl.Series(tickets.drawn_from > 0), column(ROW).str.replace_all(r",|\.0$", "")
    chances = amounts.as_numbers(column(CHANCE), cells.Conventions(decimal="point"))
    return lines.with_columns(
        (numbers.cast(pl.Int64, strict=False).fill_null(0) - 1).alias(POSITION),
        pl.Series(AUDIT, tickets.audit).zip_with(sound, column(PICKED).str.to_lowercase() == "at random"),
        pl.Series(CHANCE, tickets.chance_wrong).zip_with(sound, chances),
        pl.Series(SIZE, tickets.drawn_from),
        pl.Series(FINGERPRINT, np.where(sound, tickets.fingerprint, marks)),
        column(ROUND).cast(pl.Float64, strict=False).cast(pl.UInt8, strict=False).alias(ROUND),
    )
