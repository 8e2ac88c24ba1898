"""A raw table to features, in the same way at training and at prediction."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.cells import UNSETTLED, Spelling
from steadfit.tables.columns import Category, Column, Date, LeftOut, Number, Text, Vector
from steadfit.tables.features import Features, side_by_side
from steadfit.tables.frames import as_polars
from steadfit.tables.kinds import Kind, is_named_like_an_id, kind_of
from steadfit.tables.text import Vocabulary
from steadfit.wording import listed

_REASONS = {"id": "an id", "empty": "empty", "nested": "nested values", "ignored": "as asked"}


@dataclass(frozen=True)
class Encoder:
    """How each column of a table is read."""

    columns: tuple[Column, ...]

    @classmethod
    def fit(
        cls, frame: Any, kinds: Mapping[str, Kind] | None = None, spelling: Spelling = UNSETTLED
    ) -> Encoder:
        """Learn from a pandas or polars frame. `kinds` overrules the guess for the columns that it names."""
        if not frame.shape[0]:
            raise InputError("The table has no rows.")
        kinds = kinds or {}
        columns = [
            _fit_column(column, kinds.get(column.name) or kind_of(column), spelling)
            for column in as_polars(frame)
        ]
        encoder = cls(tuple(columns))
        if not encoder.used:
            found = [f"{column.name}: {column.reason}" for column in columns if isinstance(column, LeftOut)]
            left_out = (
                f" Left out: {listed(found)}. Use one with --number, or pass an array." if found else ""
            )
            raise InputError(f"The table has no column to learn from.{left_out}")
        return encoder

    def transform(self, frame: Any, spelling: Spelling = UNSETTLED) -> Features:
        """Columns are found by name, so their order and any extra ones do not matter."""
        table = as_polars(frame, self.used)
        parts = [part for column in self.numeric for part in column.numbers(table[column.name], spelling)]
        codes = np.empty((len(table), len(self.categories)), np.int32)
        for place, category in enumerate(self.categories):
            codes[:, place] = category.codes(table[category.name])
        words = [text.weights(table[text.name]) for text in self.texts]
        return Features(_dense(parts, len(table)), codes, side_by_side(words) if words else None, self)

    def for_training(self, frame: Any, spelling: Spelling = UNSETTLED, id_: str | None = None) -> Features:
        """`transform`, with the keys of the id columns and of `id_`, if some of their cells repeat."""
        named = [*self.ids, *(column.name for column in self.categories if is_named_like_an_id(column.name))]
        table = as_polars(frame, list(dict.fromkeys([*named, id_] if id_ else named)))
        ids = {column.name: cells.as_groups(column) for column in table if column.n_unique() < len(column)}
        return replace(self.transform(frame, spelling), ids=ids)

    @cached_property
    def used(self) -> list[str]:
        return [column.name for column in self.columns if not isinstance(column, LeftOut)]

    @cached_property
    def ids(self) -> list[str]:
        return [column.name for column in self.columns if column == LeftOut(column.name, _REASONS["id"])]

    @cached_property
    def numeric(self) -> list[Number | Vector | Date]:
        return [column for column in self.columns if isinstance(column, Number | Vector | Date)]

    @cached_property
    def categories(self) -> list[Category]:
        return [column for column in self.columns if isinstance(column, Category)]

    @cached_property
    def texts(self) -> list[Text]:
        return [column for column in self.columns if isinstance(column, Text)]

    def feature_names(self, gaps: Array | None = None) -> list[str]:
        """Names for the columns of `Features.for_trees`, or, given its `gaps`, of a `Design` matrix."""
        names = [name for column in self.numeric for name in column.feature_names()]
        if gaps is None:
            names += [column.name for column in self.categories]
        else:
            names += [f"{names[place]} is missing" for place in gaps]
            names += [f"{column.name} = {level}" for column in self.categories for level in column.levels]
        return names + [name for column in self.texts for name in column.feature_names()]

    def sources(self, gaps: Array | None = None) -> Array:
        """For each of `feature_names(gaps)`, the name of the table's column that it came from."""
        numbers = [column.name for column in self.numeric for _ in column.feature_names()]
        spans = [(name, 1) for name in numbers + [numbers[place] for place in (() if gaps is None else gaps)]]
        spans += [(column.name, 1 if gaps is None else len(column.levels)) for column in self.categories]
        spans += [(column.name, len(column.vocabulary.keys)) for column in self.texts]
        names, widths = zip(*spans, strict=True)
        return np.repeat(np.array(names, dtype=object), widths)


def _fit_column(column: pl.Series, kind: Kind, spelling: Spelling) -> Column:
    match kind:
        case "number":
            return Number(column.name)
        case "vector":
            return Vector(column.name, len(column.drop_nulls()[0]))
        case "date":
            shown = cells.day_first_in(column) if column.dtype == pl.String else None
            return Date(column.name, spelling.day_first if shown is None else shown)
        case "category":
            return Category.fit(column)
        case "text":
            vocabulary = Vocabulary.fit(cells.as_text(column))
            return (
                Text(column.name, vocabulary) if vocabulary.words else LeftOut(column.name, "no word repeats")
            )
    return LeftOut(column.name, _REASONS[kind])


def _dense(parts: list[pl.Series], n_rows: int) -> Array:
    if not parts:
        return np.empty((n_rows, 0))
    frame = pl.DataFrame({str(place): part for place, part in enumerate(parts)})
    numbers = frame.to_numpy(order="c", writable=True)
    if (infinite := np.isinf(numbers).any(axis=0)).any():
        name = parts[infinite.argmax()].name
        raise InputError(f"Column {name!r} holds infinity. Make it a number or leave the cell empty.")
    return numbers
