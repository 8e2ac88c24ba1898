"""Cells as text, and the choice between two ways to read them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables.spellings import MISSING, key

# What each cell means under each of two conventions, named as the options name them. Null if nothing.
Readings: TypeAlias = dict[str, pl.Series]

_SAMPLE_SIZE = 2_000
_FEW_ROWS = 200


@dataclass(frozen=True)
class Conventions:
    """What the user has said of 1,234 and 01/02/2024; the mark that the file suggests, and that other
    columns of numbers have shown; and the folder from which the file's paths start."""

    decimal: str | None = None
    dates: str | None = None
    suggested_decimal: str | None = None
    shown_decimal: str | None = None
    folder: str | None = None


UNSTATED = Conventions()


def sample(column: pl.Series) -> pl.Series:
    """Up to a few thousand of the filled cells, evenly spread."""
    cells = column.drop_nulls()
    cells = as_text(cells.gather_every(1 + len(cells) // _SAMPLE_SIZE)).str.strip_chars()
    return cells.filter(~is_missing(cells))


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.fill_null("").str.strip_chars().str.to_lowercase().is_in(MISSING)


def as_text(column: pl.Series) -> pl.Series:
    """Cells as a file would hold them: the float 3.0 is "3"."""
    if column.dtype == pl.String:
        return column
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def each(column: pl.Series, function: Callable[[str], Any], dtype: Any) -> pl.Series:
    """`function` of each cell's text, which is "" if it is null. A long column pays once for each value."""
    if len(texts := as_text(column)) <= _FEW_ROWS:
        return pl.Series(column.name, [function(text or "") for text in texts.to_list()], dtype)
    distinct = (texts := texts.fill_null("")).unique()
    return texts.replace_strict(distinct, pl.Series([*map(function, distinct.to_list())], dtype=dtype))


def as_keys(column: pl.Series) -> pl.Series:
    return each(column, key, pl.String)


def as_groups(column: pl.Series) -> Array:
    """A number for each cell, shared by equal ones. A blank cell is a group of its own."""
    if not column.dtype.is_integer():
        column = as_text(column).str.strip_chars().str.to_lowercase().replace("", None)
    return np.where(
        column.is_null(), -1 - np.arange(len(column)), column.rank("dense").fill_null(0).cast(pl.Int64)
    )


def shown_by(readings: Readings) -> str | None:
    """The convention that explains more of the cells, if either does."""
    (first, one), (second, other) = readings.items()
    return None if one.count() == other.count() else first if one.count() > other.count() else second


def doubtful(cells: pl.Series, readings: Readings) -> pl.Series:
    """The cells that mean one thing under one convention and another under the other."""
    one, other = readings.values()
    return cells.filter(one != other)


def choose(
    cells: pl.Series, readings: Readings, option: str, asked: str | None, known: str | None, shown: str | None
) -> pl.Series:
    """Each cell under the `known` convention, or else under the only one that explains it.

    What the table has `shown` cannot overrule a known convention, since a row would then depend on its
    neighbours. Where the two disagree, or neither exists, a doubtful cell needs the user's `option`.
    """
    known, shown = (shown_by(readings) or asked, None) if asked else (known, shown_by(readings) or shown)
    if len({known, shown} - {None}) != 1 and len(unsure := doubtful(cells, readings)):
        cause = f": the other cells go by {shown}, but {known} is expected" if known else ""
        options = " or ".join(f"{option} {name}" for name in readings)
        raise InputError(
            f"In column {cells.name!r}, {unsure[0]!r} can be read in two ways{cause}. "
            f"Convert the column or, in the command, add {options}."
        )
    first, second = sorted(readings, key=lambda name: name != (known or shown))
    return readings[first].fill_null(readings[second]).alias(cells.name)


def report_unread(cells: pl.Series, values: pl.Series, kind: str) -> None:
    """A few stray cells count as missing, aloud. Many mean that the column holds something else."""
    unread = cells.filter(values.is_null())
    if (unread := unread.filter(~is_missing(unread))).is_empty():
        return
    problem = f"Column {cells.name!r} should hold {kind}, but has cells such as {unread[0][:40]!r}."
    if unread.n_unique() > 2 and len(unread) > values.count():
        raise InputError(f"{problem} Mend them, or fit with --category for this column.")
    warnings.warn(f"{problem} They count as missing.", stacklevel=2)


def texts_of(labels: list[Any]) -> list[Any]:
    """Labels as a file would hold them, and None for a blank."""
    return as_text(
        pl.Series([own.item() if isinstance(own, np.generic) else own for own in labels])
    ).to_list()
