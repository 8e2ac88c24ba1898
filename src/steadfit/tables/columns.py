"""The ways in which a column becomes features. Each holds all that was settled about it at fit."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import polars as pl
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import amounts, cells, dates
from steadfit.tables.amounts import Notation
from steadfit.tables.cells import Conventions
from steadfit.tables.embedded import Embedded
from steadfit.tables.features import UNKNOWN
from steadfit.tables.spellings import MISSING, Evidence, Lookup, alike, are_distinct, as_float_shows, key
from steadfit.tables.text import Vocabulary
from steadfit.wording import listed

_MOST_LEVELS = 20_000
_FEW_LEVELS = 32
_MISSING = set(MISSING)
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
    notation: Notation = Notation()  # noqa: RUF009  (it is frozen)

    def settled_by(self, column: pl.Series, conventions: Conventions) -> Number:
        return replace(self, notation=amounts.notation_of(column, conventions))

    def feature_names(self) -> list[str]:
        return [self.name]

    def numbers(self, column: pl.Series, conventions: Conventions) -> list[pl.Series]:
        return [amounts.as_numbers(column, conventions, self.notation)]

    def assumptions(self) -> list[str]:
        units = [unit for unit in self.notation.units if unit != amounts.TIME]
        alike = ", which count alike" * (len(units) > 1)
        return ["a decimal comma"] * (self.notation.decimal == "comma") + [
            f"units {listed(units)}{alike}"
        ] * bool(units)


@dataclass(frozen=True)
class Vector:
    """Lists of `length` numbers, such as embeddings."""

    name: str
    length: int

    @classmethod
    def fit(cls, column: pl.Series) -> Vector:
        return cls(column.name, len(_as_lists(column.drop_nulls().head(10_000)).drop_nulls()[0]))

    def feature_names(self) -> list[str]:
        return [f"{self.name}[{index}]" for index in range(self.length)]

    def numbers(self, column: pl.Series, conventions: Conventions) -> list[pl.Series]:
        try:
            vectors = _as_lists(column).cast(pl.Array(pl.Float64, self.length))
        except pl.exceptions.PolarsError:
            raise InputError(
                f"Each cell of column {self.name!r} must be a list of {self.length} numbers, written in full."
            ) from None
        return [part.alias(self.name) for part in vectors.arr.to_struct().struct.unnest()]

    def assumptions(self) -> list[str]:
        return []


def _as_lists(column: pl.Series) -> pl.Series:
    """Text such as "[0.1, 0.2]" is split, with or without its commas."""
    if column.dtype == pl.List and (is_empty := column.list.len() == 0).any():
        return column.to_frame().select(pl.when(~is_empty).then(column)).to_series()
    if column.dtype.is_nested():
        return column
    texts = cells.as_text(column).str.replace_all(r"np\.float\d+\(|\)", "").str.strip_chars("[]{} \n")
    texts = texts.set(cells.is_missing(texts), None)
    return texts.str.replace_all(r"[\s,]+", " ").str.split(" ")


@dataclass(frozen=True)
class Date:
    """`order` is "day-first" or "month-first", if anything has shown one."""

    name: str
    order: str | None = None
    parts: tuple[str, ...] = tuple(DATE_PARTS)

    def settled_by(self, column: pl.Series, conventions: Conventions) -> Date:
        shown = dates.order_shown(column) if column.dtype == pl.String else None
        return replace(self, order=shown or conventions.dates or self.order)

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {part}" for part in self.parts]

    def numbers(self, column: pl.Series, conventions: Conventions) -> list[pl.Series]:
        moments = dates.as_dates(column, self.order, conventions.dates)
        return [DATE_PARTS[part](moments.dt).cast(pl.Float64) for part in self.parts]

    def assumptions(self) -> list[str]:
        return [f"{self.order} dates"] if self.order else []


@dataclass(frozen=True)
class Category:
    """`levels` has the commonest first, and "" for a cell that is spelled as in `missing`.

    `spellings` are how the training table wrote the levels, where that differs. `rare` is the share of its
    cells that belong to no level.
    """

    name: str
    levels: list[str]
    spellings: list[str] = field(compare=False)
    missing: list[str]
    rare: float

    @classmethod
    def fit(cls, column: pl.Series, exact: bool, evidence: Evidence | None) -> Category:
        """Unless `exact`, spellings that differ only a little are one level until `evidence` parts them."""
        texts = cells.as_text(column).fill_null("")
        counts = texts.rename("text").value_counts(name="rows")
        blank = int(counts.filter(cells.is_missing(counts["text"]))["rows"].sum())
        counts = counts.with_columns(level=cells.each(counts["text"], _level, pl.String))
        shared = dict(counts.filter(pl.col("level").is_duplicated()).select("text", "rows").iter_rows())
        if exact or are_distinct(
            alike(shared, _level).values(), lambda text: (texts == text).to_numpy(), evidence
        ):
            counts = counts.with_columns(level=pl.col("text").str.strip_chars())
        kept = (
            counts.group_by("level")
            .agg("text", pl.sum("rows"))
            .sort("rows", "level", descending=[True, False])
        )
        if len(kept) > _FEW_LEVELS:
            kept = kept.head(min(max(int((kept["rows"] > 1).sum()), 1), _MOST_LEVELS))
        spellings = sorted(text for level, own, _ in kept.iter_rows() if own != [level] for text in own)
        rare = (len(texts) - int(kept["rows"].sum())) / max(len(texts) - blank, 1)
        return cls(column.name, kept["level"].to_list(), spellings, list(MISSING), rare)

    def code(self, text: str) -> int:
        index = self._lookup(text)
        if index is None and self._blank is not None and key(text) in self.missing:
            return self._blank
        return UNKNOWN if index is None else index

    def codes(self, column: pl.Series) -> Array:
        codes = cells.each(column, self.code, pl.Int32).to_numpy()
        if (unknown := codes == UNKNOWN).any():
            filled = ~cells.is_missing(texts := cells.as_text(column))
            unseen = texts.filter(filled & pl.Series(unknown))
            if len(unseen) and len(unseen) >= min(0.75 * self.rare + 0.25, 1) * int(filled.sum()):
                warnings.warn(
                    f"Column {self.name!r} has values that the model has not learned, such as "
                    f"{unseen[0][:40]!r}. It knows {listed(self.levels, 4)}.",
                    stacklevel=2,
                )
        return codes

    def merged(self) -> list[list[str]]:
        """The sets of spellings that are one level, apart from blanks and outer spaces."""
        groups = alike(
            dict.fromkeys(map(str.strip, self.spellings), 1), lambda text: self.levels[self.code(text)]
        )
        return [group for group in groups.values() if len(group) > 1]

    @cached_property
    def _blank(self) -> int | None:
        return self._lookup("")

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.levels, str.strip, key, as_float_shows)


def _level(text: str) -> str:
    return "" if (folded := key(text)) in _MISSING else folded


@dataclass(frozen=True)
class Text:
    name: str
    vocabulary: Vocabulary
    embedded: Embedded | None = None

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {term}" for term in self.vocabulary.terms()]

    def weights(self, column: pl.Series) -> sp.csr_array:
        weights = self.vocabulary.transform(texts := cells.as_text(column))
        if not weights.nnz and not self.embedded and not cells.is_missing(texts).all():
            warnings.warn(f"Column {self.name!r} has no word that the model has learned.", stacklevel=2)
        return weights


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str


Column: TypeAlias = Number | Vector | Date | Category | Text | Embedded | LeftOut
