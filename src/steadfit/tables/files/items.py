"""A table with a line for each answer, gathered into a row for each item."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.files.exports import FILE, Export
from steadfit.tables.files.header import LINE
from steadfit.tables.files.table import Table
from steadfit.tables.files.targets import label_keys
from steadfit.tables.files.votes import SAID
from steadfit.tables.names import bookkeeping
from steadfit.wording import counted, listed

_ITEM = "\0item"
_MOSTLY = 0.9


class Items(Table):
    """An item has the cells of its first line. `of_line` says which item each of the `lines` is about."""

    def __init__(self, lines: Table, export: Export, kept: list[str], has_tags: bool = False) -> None:
        """Columns that differ between an item's lines describe the answers, and go unless they are `kept`."""
        self.lines, self.source, self.separator = lines, lines.source, lines.separator
        self.conventions, self.skipped, self._reading = lines.conventions, lines.skipped, None
        batches = (own.with_columns(pl.lit(Path(lines.part).stem).alias(FILE)) for own in lines.batches())
        frame = pl.concat(batches, how="diagonal_relaxed")
        ids = cells.as_text(frame[export.id]).str.strip_chars()
        if len(unnamed := frame[LINE].filter(ids.fill_null("") == "")):
            raise InputError(f"Line {unnamed[0]} of {self.source.name} has no {export.id!r} to name its row.")
        self.columns, unused = _describing(frame, _numbered(ids), export, kept)
        # Lines that share an id and differ in a text or the like are about different items.
        telling = [
            name for name in self.columns if name != export.id and frame[name].n_unique() > ids.n_unique() / 2
        ]
        keys = pl.DataFrame([ids, *(cells.as_text(frame[name]).str.strip_chars() for name in telling)])
        self.of_line = _numbered(keys.to_struct().hash())
        firsts = pl.Series(self.of_line).is_first_distinct()
        said = (said := export.read(frame)).filter(
            said["label"].is_not_null() if has_tags else label_keys(said["label"]) != ""
        )
        said = said.with_columns(
            pl.col("source").fill_null("").str.strip_chars().replace("", "(nobody named)")
        )
        by_item = said.group_by(pl.Series(_ITEM, self.of_line[said["line"]])).agg(
            pl.struct("source", "label").alias(SAID)
        )
        items = frame.filter(firsts).select(
            pl.selectors.by_name(*self.columns, LINE), pl.int_range(pl.len()).alias(_ITEM)
        )
        self.first = items.join(by_item.cast({_ITEM: pl.Int64}), _ITEM, "left", maintain_order="left").drop(
            _ITEM
        )
        origin = f" of an export from {export.tool}" * bool(export.tool)
        self.notes = [
            f"They have the {counted(len(said), 'answer')} on {counted(len(frame), 'line')}{origin}."
        ]
        if split := len(self.first) - ids.n_unique():
            self.notes.append(f"Kept apart, as they share an id but not their cells: {counted(split)}.")
        self.notes += [f"Left out, as they are about the answers: {listed(unused)}."] * bool(unused)

    def _read(self, skipped: Counter[str]) -> Iterator[pl.DataFrame]:
        yield self.first


def _numbered(keys: pl.Series) -> Array:
    """From 0, in the order in which they first come."""
    distinct = keys.unique(maintain_order=True)
    return keys.replace_strict(distinct, np.arange(len(distinct))).to_numpy()


def _describing(
    frame: pl.DataFrame, items: Array, export: Export, kept: list[str]
) -> tuple[list[str], list[str]]:
    """The columns that describe the items, and the others that hold no answer."""
    names = [name for name in frame.columns if name not in (LINE, FILE, *export.own)]
    first = np.unique(items, return_index=True)[1][items]
    later, theirs = np.flatnonzero(first != np.arange(len(first)))[:10_000], bookkeeping(frame.columns)

    def describes(name: str) -> bool:
        one, other = (cells.as_text(frame[name][rows]) for rows in (later, first[later]))
        filled = one.is_not_null() | other.is_not_null()
        return name not in theirs and (one == other).sum() >= _MOSTLY * filled.to_numpy().sum()

    own = [name for name in names if name in (export.id, *kept) or describes(name)]
    return own, [name for name in names if name not in own]
