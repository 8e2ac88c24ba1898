"""What kind of thing a column holds."""

import re
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from steadfit.tables import cells
from steadfit.tables.text import UNSPACED

Kind: TypeAlias = Literal["number", "vector", "date", "category", "text", "id", "empty", "nested", "ignored"]

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z]I[dD]$"
    r"|(?i:^(index|idx|row|row.?(id|no|num|number)|unnamed: 0|__index_level_0__|)$)"
)
_TIME_NAME = re.compile(r"(?i)(^|[\W_])(year|month|week|day|hour|time|age)s?($|[\W_])")
# Below this many rows, cells that all differ are no surprise.
_ENOUGH_ROWS = 30
_MOSTLY = 0.9


def kind_of(column: pl.Series) -> Kind:
    filled = column.drop_nulls().drop_nans() if column.dtype.is_float() else column.drop_nulls()
    if filled.is_empty():
        return "empty"
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return "vector" if _holds_vectors(filled) else "nested"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    if _ID_NAME.search(column.name) and not _are_amounts(filled):
        return "id" if filled.n_unique() > len(filled) / 2 else "category"
    if column.dtype in (pl.Categorical, pl.Enum):
        return "category"
    if column.dtype == pl.String:
        return _kind_of_strings(filled)
    return _kind_of_numbers(filled) if column.dtype.is_numeric() else "number"


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def _are_codes(sample: pl.Series) -> bool:
    """Whether these digits name things: amounts have no leading zeros, and fewer than 16 digits."""
    return sample.str.contains(r"^\d+$").all() and sample.str.contains(r"^0\d|^\d{16}").any()


def _are_amounts(filled: pl.Series) -> bool:
    """Whether the first cells are all numbers, and not all whole."""
    first = filled.head(1000)
    first = first.cast(pl.Float64, strict=False) if first.dtype == pl.String else first
    return not first.has_nulls() and _has_fractions(first)


def _has_fractions(filled: pl.Series) -> bool:
    return filled.dtype.is_float() and bool((np.modf(filled.to_numpy())[0] != 0).any())


def _holds_vectors(filled: pl.Series) -> bool:
    if not isinstance(filled.dtype, pl.List | pl.Array) or not filled.dtype.inner.is_numeric():
        return False
    return len(filled[0]) > 0 and (filled.dtype == pl.Array or filled.list.len().n_unique() == 1)


def _kind_of_numbers(filled: pl.Series) -> Kind:
    """Whole numbers that all differ are ids if they are very long, or packed as row numbers are."""
    if len(filled) < _ENOUGH_ROWS or _are_amounts(filled) or _TIME_NAME.search(filled.name):
        return "number"
    values = filled.cast(pl.Float64).to_numpy()
    packed = len(values) - 1 <= values.max() - values.min() < 2 * len(values)
    long = filled.dtype.is_integer() and values.max() >= 1e15
    return "id" if (packed or long) and not _has_fractions(filled) and _all_differ(filled, 0.99) else "number"


def _kind_of_strings(filled: pl.Series) -> Kind:
    """Plainly written numbers are told first, as the other tests would be slow on thousands of columns."""
    whole = filled.cast(pl.Int64, strict=False)
    if whole.cast(pl.String).equals(filled):
        return _kind_of_numbers(whole)
    if _are_amounts(filled):
        return "number"
    sample = cells.sample(filled)
    if sample.is_empty():
        return "empty" if cells.as_levels(filled.unique()).eq("").all() else "category"
    if _are_codes(sample):
        return "id" if _all_differ(filled) or sample.str.contains(r"^\d{16}").any() else "category"
    if _mostly(cells.number_share, sample):
        numbers = filled.str.strip_chars().cast(pl.Float64, strict=False)
        return "number" if numbers.has_nulls() else _kind_of_numbers(numbers)
    if _mostly(cells.date_share, sample):
        return "date"
    words = sample.str.count_matches(rf"[{UNSPACED}]|[^\s{UNSPACED}]+").sum() / len(sample)
    distinct = filled.n_unique()
    varied = distinct > len(filled) / 2
    if (words >= 3 and (varied or distinct > 100)) or (words >= 1.5 and varied and distinct >= _ENOUGH_ROWS):
        return "text"
    return "id" if len(filled) >= _ENOUGH_ROWS and _all_differ(filled) else "category"


def _mostly(share: Callable[[pl.Series], float], sample: pl.Series) -> bool:
    """One word such as "unknown" may fill many cells, so distinct cells get a vote as well."""
    distinct = sample.head(500).unique()
    return share(distinct) >= _MOSTLY or (len(distinct) < 100 and share(sample) >= 0.98)


def _all_differ(filled: pl.Series, share: float = _MOSTLY) -> bool:
    return filled.n_unique() >= share * len(filled)
