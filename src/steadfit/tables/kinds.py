"""What kind of thing a column holds."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import polars as pl

from steadfit.tables import amounts, cells, dates, names
from steadfit.tables.text import UNSPACED

Kind: TypeAlias = Literal["number", "vector", "date", "category", "text", "id", "empty", "nested", "ignored"]

_VECTOR = r"^[\[{]\s*((np\.float\d+\()?([-+.\deE]+|(?i:nan))\)?[,\s]*)+[\]}]$"
_ADDRESS = r"^(\w+://|www\.|/|[\w.-]+\.[a-z]{2,}/|[^@\s]+@\w)"
_MEDIA_FILE = r"(?i)\.(jpe?g|png|gif|bmp|tiff?|webp|wav|mp[34]|txt)$"
# Below this many rows, cells that all differ are no surprise.
_ENOUGH_ROWS = 30
_FEW_VALUES = 32
_MOSTLY = 0.9


def kind_of(column: pl.Series) -> Kind:
    """A column of numbers is told by its name alone, and in the same way whether they are typed or text."""
    name = column.name
    if column.dtype.is_numeric() and not (names.is_id(name) or names.is_key(name) or names.is_date(name)):
        largest = column.max()
        return "empty" if largest is None or largest != largest else "number"
    filled = column.drop_nulls().drop_nans() if column.dtype.is_float() else column.drop_nulls()
    if filled.is_empty():
        return "empty"
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return "vector" if _holds_vectors(filled) else "nested"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    if names.is_date(name) and _are_days(cells.sample(filled)):
        return "date"
    if _has_fractions(filled):
        return "number"
    if names.is_id(name):
        return "id" if filled.n_unique() > len(filled) / 2 else "category"
    if column.dtype in (pl.Categorical, pl.Enum):
        return "category"
    kind = _kind_of_strings(filled) if column.dtype == pl.String else "number"
    return "id" if kind == "number" and names.is_key(name) and _all_differ(filled) else kind


def _has_fractions(filled: pl.Series) -> bool:
    """Whether the first cells are all plain numbers, and not all whole."""
    if filled.dtype != pl.String and not filled.dtype.is_numeric():
        return False
    first = filled.head(1000).cast(pl.Float64, strict=False)
    return not first.has_nulls() and bool((first.to_numpy().clip(-1e15, 1e15) % 1 > 0).any())


def _are_days(sample: pl.Series) -> bool:
    moments = dates.from_digits(sample)
    return len(sample) > 0 and not moments.has_nulls() and moments.dt.year().is_between(1920, 2100).all()


def _holds_vectors(filled: pl.Series) -> bool:
    if not isinstance(filled.dtype, pl.List | pl.Array) or not filled.dtype.inner.is_numeric():
        return False
    lengths = {len(filled[0])} if filled.dtype == pl.Array else set(filled.list.len().unique())
    return len(lengths - {0}) == 1


def _kind_of_strings(filled: pl.Series) -> Kind:
    """Plainly written numbers are told first, as the other tests would be slow on thousands of columns."""
    if filled.cast(pl.Int64, strict=False).cast(pl.String).equals(filled):
        return "number"
    sample = cells.sample(filled)
    if sample.is_empty():
        return "empty" if cells.is_missing(filled.unique()).all() else "category"
    if sample.str.contains(r"^\d+$").sum() >= _MOSTLY * len(sample) and sample.str.contains(r"^0\d+$").any():
        return "id" if _all_differ(filled) else "category"
    if _mostly(holds_numbers, sample):
        return "number"
    if _mostly(_are_dates, sample) and not _are_versions(sample):
        return "date"
    distinct = filled.n_unique()
    varied = distinct > len(filled) / 2
    if (varied or distinct > 100) and sample.str.contains(_VECTOR).all() and _are_equally_long(sample):
        return "vector"
    words = sample.str.count_matches(rf"[{UNSPACED}]|[^\s{UNSPACED}]+").sum() / len(sample)
    if (words >= 3 and (varied or distinct > 100)) or (words >= 1.5 and varied and distinct >= _ENOUGH_ROWS):
        return "text"
    if varied and (sample.str.contains(_ADDRESS) & ~sample.str.contains(_MEDIA_FILE)).sum() > len(sample) / 2:
        return "text"
    return "id" if _all_differ(filled) else "category"


def holds_numbers(sample: pl.Series) -> pl.Series:
    found = amounts.parse(sample)
    return found.fit_for(found.usual_units())


def _are_dates(sample: pl.Series) -> pl.Series:
    one, other = dates.readings(sample).values()
    return one.is_not_null() | other.is_not_null()


def _are_versions(sample: pl.Series) -> bool:
    """2.1.10 is also a date. The name tells, or a cell such as 2.0.10 or 2.1.9 that no date is written as."""
    if not sample.str.contains(r"^\d+(\.\d+){1,2}$").all():
        return False
    return names.is_version(sample.name) or sample.str.contains(r"^\d\d?\.(0\.[1-9]\d*|\d+\.\d)$").any()


def _are_equally_long(sample: pl.Series) -> bool:
    return sample.head(100).str.count_matches(r"[^\s,\[\]{}]+").n_unique() == 1


def _mostly(test: Callable[[pl.Series], pl.Series], sample: pl.Series) -> bool:
    """One word such as "unknown" may fill many cells, so distinct cells get a vote as well."""
    if not sample.str.head(60).str.contains(r"\d|(?i)^(true|false)$").any():
        return False
    distinct = sample.head(500).unique()
    share = (passed := test(distinct)).sum() / len(distinct)
    if len(distinct) <= _FEW_VALUES < len(sample) / 2:
        # Among a few values, one such as "10+ years" that many rows have is no stray cell.
        others = distinct.filter(~passed & distinct.str.contains(r"\d")).to_list()
        if sample.is_in(others).sum() > max(2, 0.02 * len(sample)):
            return False
    return share >= _MOSTLY or (
        share > 0 and len(distinct) < 100 and test(sample).sum() >= 0.98 * len(sample)
    )


def _all_differ(filled: pl.Series) -> bool:
    return len(filled) >= _ENOUGH_ROWS and filled.n_unique() >= _MOSTLY * len(filled)
