"""The ways in which a column becomes features."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.cells import Spelling
from steadfit.tables.features import UNKNOWN
from steadfit.tables.text import Vocabulary

_MOST_LEVELS = 20_000
_FEW_LEVELS = 32
_FEW_ROWS = 1_000
DATE_PARTS: dict[str, Callable[[Any], pl.Series]] = {
    "years since 2000": lambda moment: moment.epoch("s") / (365.25 * 86_400) - 30,
    "month": lambda moment: moment.month(),
    "day": lambda moment: moment.day(),
    "weekday": lambda moment: moment.weekday(),
    "hour": lambda moment: moment.hour() + moment.minute() / 60,
}


@dataclass(frozen=True)
class Number:
    name: str

    def feature_names(self) -> list[str]:
        return [self.name]

    def numbers(self, column: pl.Series, spelling: Spelling) -> list[pl.Series]:
        return [cells.as_numbers(column, spelling)]


@dataclass(frozen=True)
class Vector:
    """Lists of `length` numbers, such as embeddings."""

    name: str
    length: int

    def feature_names(self) -> list[str]:
        return [f"{self.name}[{place}]" for place in range(self.length)]

    def numbers(self, column: pl.Series, spelling: Spelling) -> list[pl.Series]:
        try:
            return (
                column.cast(pl.Array(pl.Float64, self.length)).arr.to_struct().struct.unnest().get_columns()
            )
        except pl.exceptions.PolarsError:
            raise InputError(
                f"Each cell of column {self.name!r} must be a list of {self.length} numbers."
            ) from None


@dataclass(frozen=True)
class Date:
    """`day_first` is the order in the training table, which settles new dates that allow both."""

    name: str
    day_first: bool | None
    parts: tuple[str, ...] = tuple(DATE_PARTS)

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {part}" for part in self.parts]

    def numbers(self, column: pl.Series, spelling: Spelling) -> list[pl.Series]:
        dates = cells.as_dates(column, self.day_first if spelling.day_first is None else spelling.day_first)
        return [DATE_PARTS[part](dates.dt).cast(pl.Float64) for part in self.parts]


@dataclass(frozen=True)
class Category:
    """`levels` has the commonest first, and "" for a cell that is spelled as in `missing`.

    `spellings` are the other ways in which the training table wrote them, which an exported model must know.
    """

    name: str
    levels: list[str]
    spellings: list[str] = field(compare=False)
    missing: list[str]

    @classmethod
    def fit(cls, column: pl.Series) -> Category:
        written = cells.as_text(column).fill_null("").rename("text").value_counts(name="rows")
        written = written.with_columns(level=cells.as_levels(written["text"]))
        counts = written.group_by("level").agg(pl.sum("rows"))
        counts = counts.sort("rows", "level", descending=[True, False])
        if len(counts) > _FEW_LEVELS:
            counts = counts.head(max(1, int((counts["rows"] > 1).sum())))
        levels = counts["level"].head(_MOST_LEVELS).to_list()
        others = written.filter(pl.col("level").is_in(levels), pl.col("text") != pl.col("level"))
        return cls(column.name, levels, sorted(others["text"]), list(cells.MISSING))

    def codes(self, column: pl.Series) -> Array:
        column = cells.as_text(column)
        if len(column) <= _FEW_ROWS and None not in (codes := list(map(self._known.get, column.to_list()))):
            return np.array(codes)  # a look-up spares single predictions the set-up of the general way
        spellings = column.fill_null("").unique()
        return column.fill_null("").replace_strict(spellings, self._places(spellings)).to_numpy()

    @cached_property
    def _known(self) -> dict[str | None, int]:
        spellings = [None, *self.levels, *self.spellings]
        return dict(zip(spellings, self._places(pl.Series(spellings, dtype=pl.String)), strict=True))

    def _places(self, spellings: pl.Series) -> pl.Series:
        return cells.as_levels(spellings, self.missing).replace_strict(
            self.levels, range(len(self.levels)), default=UNKNOWN
        )


@dataclass(frozen=True)
class Text:
    name: str
    vocabulary: Vocabulary

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {term}" for term in self.vocabulary.terms()]

    def weights(self, column: pl.Series) -> sp.csr_array:
        return self.vocabulary.transform(cells.as_text(column))


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str


Column: TypeAlias = Number | Vector | Date | Category | Text | LeftOut
