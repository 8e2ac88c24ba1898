"""Choosing how each column of a training table is read."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import polars as pl

from steadfit.errors import InputError
from steadfit.tables import cells, names
from steadfit.tables.columns import Category, Column, Date, LeftOut, Number, Text, Vector
from steadfit.tables.embedded import Embedded, asked_for, holds_images
from steadfit.tables.kinds import Kind, kind_of
from steadfit.tables.labels import as_evidence
from steadfit.tables.spellings import Evidence
from steadfit.tables.text import Vocabulary

REASONS = {"id": "an id", "nested": "nested values", "ignored": "as asked"}
IMAGE_PATHS, _NO_WORDS = "paths of images", "no word repeats"


def read_as(table: pl.DataFrame, kinds: Mapping[str, Kind], y: Any, embed: Any) -> tuple[Column, ...]:
    """The arguments are those of `Encoder.fit`."""
    indices = names.find_columns(kinds, table.columns)
    asked = {table.columns[index]: kind for index, kind in zip(indices, kinds.values(), strict=True)}
    added = names.bookkeeping(table.columns) - set(asked)
    evidence = cache(partial(as_evidence, y)) if y is not None and len(y) == len(table) else None
    columns = [
        LeftOut(column.name, "bookkeeping")
        if column.name in added
        else _fit_column(column, asked.get(column.name), evidence)
        for column in table
    ]
    return tuple(
        _with_encoders(columns, table, asked, embed) if embed else map(_noting_images, columns, table)
    )


def _fit_column(column: pl.Series, asked: Kind | None, evidence: Evidence | None) -> Column:
    match kind := asked or kind_of(column):
        case "number":
            return Number(column.name)
        case "vector":
            return Vector.fit(column)
        case "date":
            return Date(column.name)
        case "category":
            return Category.fit(column, bool(asked) or column.dtype in (pl.Categorical, pl.Enum), evidence)
        case "text":
            vocabulary = Vocabulary.fit(cells.as_text(column))
            return Text(column.name, vocabulary) if vocabulary.words else LeftOut(column.name, _NO_WORDS)
    return LeftOut(column.name, REASONS.get(kind, kind))


def _noting_images(read: Column, column: pl.Series) -> Column:
    is_id = isinstance(read, LeftOut) and read.reason == REASONS["id"]
    return LeftOut(read.name, IMAGE_PATHS) if is_id and holds_images(column) else read


def _with_encoders(
    columns: list[Column], table: pl.DataFrame, kinds: Mapping[str, Kind], embed: Any
) -> list[Column]:
    """Texts keep their words beside their vectors."""
    media = {
        own.name: "image" if own.name not in kinds and holds_images(table[own.name]) else "text"
        for own in columns
        if isinstance(own, Text)
        or own == LeftOut(own.name, _NO_WORDS)
        or (own.name not in kinds and holds_images(table[own.name]))
    }
    if not media:
        raise InputError("There is nothing to embed: no column holds text, or paths of images. See --text.")
    if (asked := asked_for(embed)) and not asked.media & set(media.values()):
        raise InputError(f"The encoder {asked.name} cannot read {' or '.join(set(media.values()))} columns.")

    def read(own: Column) -> Column:
        embedded = Embedded.fit(table[own.name], media[own.name], asked)
        return (
            replace(own, embedded=embedded)
            if isinstance(own, Text) and embedded.medium == "text"
            else embedded
        )

    return [read(own) if own.name in media else own for own in columns]
