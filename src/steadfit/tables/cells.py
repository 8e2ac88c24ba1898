"""Cells as people type them: numbers, dates, levels and the many spellings of "missing"."""

import warnings
from dataclasses import dataclass

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError

MISSING = ["", *r"na n/a #n/a <na> nan nat null none \n ? - -- – — .".split()]  # noqa: SIM905

_WHOLE_NUMBER = r"^(?:\+|(-))?0*(\d+)(?:\.0+)?$"
_SAMPLE_SIZE = 2_000
_ORNAMENT = r"[\s'’\p{Sc}%]"
_UNIT = r"\d ([\p{L}°/][\p{L}°/23]{0,9})$"
_GROUPED = r"^[-+]?(\d*|\d{1,3}(G\d{2,3})*G\d{3})(D\d*)?([eE][-+]?\d+)?$"
_WITH_POINT = _GROUPED.replace("G", ",").replace("D", r"\.")
_WITH_COMMA = _GROUPED.replace("G", r"\.").replace("D", ",")

_DAY_FIRST = ["%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y"]
_MONTH_FIRST = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"]
_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m"]
_MONTH_NAMED = ["%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"]
_TIMES = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
_DAY = (
    r"\d{4}-\d\d|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
    r"|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2},? \d{4}"
)
_CLOCK = pl.coalesce(pl.col("time").str.to_time(form, strict=False) for form in _TIMES)
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: [AaPp][Mm])?"
_MOMENT = rf"^(?<day>{_DAY})(?:,?[T ](?<time>{_TIME}) ?(?:Z|UTC|[-+]\d\d:?\d\d)?)?$"


@dataclass(frozen=True)
class Spelling:
    """How a table writes 1,5 and 01/02/2024. None means that nothing has settled it."""

    decimal_comma: bool | None = None
    day_first: bool | None = None


UNSETTLED = Spelling()


def sample(column: pl.Series) -> pl.Series:
    """Up to a few thousand of the filled cells of a text column, evenly spread."""
    cells = column.drop_nulls()
    cells = cells.gather_every(1 + len(cells) // _SAMPLE_SIZE).str.strip_chars()
    return cells.filter(~_is_missing(cells))


def as_text(column: pl.Series) -> pl.Series:
    """Cells as a file would hold them: the float 3.0 is "3"."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(
            column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String
        )
    return column.cast(pl.String)


def as_levels(column: pl.Series, missing: list[str] = MISSING) -> pl.Series:
    """Cells as keys, with "" for every spelling of a missing cell."""
    keys = as_keys(column)
    return keys.set(keys.is_in(missing), "")


def as_keys(column: pl.Series) -> pl.Series:
    """Cells without the case, outer spaces and zeros that typing or a spreadsheet changes."""
    cells = as_text(column).fill_null("").str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    return cells.str.replace(_WHOLE_NUMBER, "$1$2")


def as_groups(column: pl.Series) -> Array:
    """A number for each cell, shared by equal ones. A blank cell is a group of its own."""
    keys = as_keys(column)
    return np.where(keys == "", -1 - np.arange(len(keys)), keys.rank("dense").cast(pl.Int64))


def number_share(cells: pl.Series) -> float:
    """The share of `cells` that are numbers, with either decimal mark."""
    return max(_parse_numbers(cells, comma).count() for comma in (False, True)) / len(cells)


def date_share(cells: pl.Series) -> float:
    """The share of `cells` that are dates, in either order of day and month."""
    if not cells.str.contains(_MOMENT).any():
        return 0.0
    return max(_parse_dates(cells, order).count() for order in (False, True)) / len(cells)


def decimal_marks(cells: pl.Series) -> set[str]:
    """The marks that are decimal marks beyond doubt in some cell: 1,5 and $1,500 show one; 1,500 does not."""
    bare = _bare(cells)
    comma, point = _spelled(bare, True), _spelled(bare, False)
    comma &= ~cells.str.contains(r"[$£]\d+,\d{3}\b")
    return {mark for mark, only in [(",", comma & ~point), (".", point & ~comma)] if only.any()}


def as_numbers(column: pl.Series, spelling: Spelling) -> pl.Series:
    """Floats, with null for a missing cell. Reads 1,234.5, 1.234,5, $5, 5%, (5) as -5, 9:30 as seconds."""
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype == pl.Time:
        return column.cast(pl.Int64) / 1e9
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64)
    cells = as_text(column)
    plain = cells.cast(pl.Float64, strict=False)
    all_read = plain.null_count() == cells.null_count() or _is_missing(cells.filter(plain.is_null())).all()
    if all_read and not spelling.decimal_comma:
        return plain
    marks = decimal_marks(cells)
    comma = marks == {","} if len(marks) == 1 else spelling.decimal_comma
    numbers = _parse_numbers(cells, bool(comma))
    if comma is None and len(unsure := cells.filter(cells.str.contains(",") & numbers.is_not_null())):
        raise InputError(
            f"In column {column.name!r}, the comma in {unsure[0]!r} may mark decimals or thousands. "
            "Convert the column to numbers or, in the command, add --decimal comma or --decimal point."
        )
    _report_unread(cells, numbers, "numbers")
    return numbers


def day_first_in(cells: pl.Series) -> bool | None:
    """Whether more of `cells` are dates with the day first than with the month first; None for a tie."""
    cells = cells.filter(cells.str.contains(r"^\s*\d\d?[-/.]\d")).unique()
    lead = _parse_dates(cells, False).null_count() - _parse_dates(cells, True).null_count()
    return lead > 0 if lead else None


def as_dates(column: pl.Series, day_first: bool | None) -> pl.Series:
    """Moments by the local clock, with null for a missing cell. `day_first` settles only a tie."""
    if column.dtype == pl.Datetime:
        return column.dt.replace_time_zone(None).cast(pl.Datetime("us"))
    if column.dtype in (pl.Date, pl.Null):
        return column.cast(pl.Datetime("us"))
    cells = as_text(column)
    shown = day_first_in(cells)
    order = day_first if shown is None else shown
    dates = _parse_dates(cells, bool(order))
    if order is None and len(unsure := cells.filter(dates != _parse_dates(cells, True))):
        raise InputError(
            f"In column {column.name!r}, {unsure[0]!r} may have the day or the month first. "
            "Convert the column to dates or, in the command, add --dates day-first or --dates month-first."
        )
    if dates.null_count() > cells.null_count():
        dates = dates.fill_null(_dates_from_digits(cells.str.strip_chars()))
    _report_unread(cells, dates, "dates")
    return dates


def _is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING)


def _bare(cells: pl.Series) -> pl.Series:
    """Cells without currency signs, spaces, or a unit that most of them share. True is 1."""
    cells = cells.str.normalize("NFKC").str.strip_chars()
    cells = cells.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
    units = cells.str.extract(_UNIT).drop_nulls()
    if units.n_unique() == 1 and len(units) > cells.str.contains(r"\d").sum() / 2:
        cells = cells.str.strip_suffix(units[0])
    cells = cells.str.replace(r"(\d)\s+(\d\d?|\d{4,})\b", "${1}_$2")  # such a space groups no thousands
    cells = cells.str.replace_all(_ORNAMENT, "").str.replace("−", "-", literal=True)
    return cells.str.replace(r"^\((.+)\)$|^([\d.,]+)-$", "-$1$2")


def _spelled(bare: pl.Series, comma: bool) -> pl.Series:
    """Which cells are numbers under one decimal mark. No group of thousands is a lone 0."""
    zero_group = bare.str.contains(r"^[-+]?0\." if comma else r"^[-+]?0,")
    return bare.str.contains(_WITH_COMMA if comma else _WITH_POINT) & ~zero_group


def _parse_numbers(cells: pl.Series, comma: bool) -> pl.Series:
    bare = _bare(cells)
    digits = bare.str.replace_all("." if comma else ",", "", literal=True).str.replace(",", ".", literal=True)
    # A cell that only the other mark explains, such as 2.5 among 1,5 and 3,5, means what it says.
    other = bare.str.replace(r"^([^,.]*),([^,.]*)$", "$1.$2")
    numbers = digits.zip_with(_spelled(bare, comma).fill_null(False), other).cast(pl.Float64, strict=False)
    if cells.str.contains(":", literal=True).any():
        numbers = numbers.fill_null(cells.to_frame("time").select(_CLOCK).to_series().cast(pl.Int64) / 1e9)
    return (numbers / 100).zip_with(cells.str.contains("%", literal=True).fill_null(False), numbers)


def _parse_dates(cells: pl.Series, day_first: bool) -> pl.Series:
    day = pl.col("day")
    formats = _YEAR_FIRST + _MONTH_NAMED + (_DAY_FIRST if day_first else _MONTH_FIRST)
    # %Y would take 01/02/24 for the year 1 or 24.
    days = pl.coalesce(
        pl.when((parsed := day.str.to_date(form, strict=False)).dt.year() > 999).then(parsed)
        for form in formats
    )
    parts = cells.str.strip_chars().str.extract_groups(_MOMENT).struct.unnest()
    calendar = parts.select(day.unique()).with_columns(date=days)
    dated = parts.join(calendar, on="day", how="left", maintain_order="left")
    return dated.select(pl.col("date").dt.combine(_CLOCK.fill_null(pl.time(0))).alias(cells.name)).to_series()


def _dates_from_digits(cells: pl.Series) -> pl.Series:
    """20240131, or a spreadsheet's count of days, which reaches 25569 on 1 January 1970."""
    days = cells.str.extract(r"^(\d{5}(?:\.\d+)?)$").cast(pl.Float64, strict=False) - 25_569
    serial = ((days * 86_400).round().cast(pl.Int64) * 10**6).cast(pl.Datetime("us"))
    return serial.fill_null(
        cells.str.extract(r"^(\d{8})$").str.to_datetime("%Y%m%d", time_unit="us", strict=False)
    )


def _report_unread(cells: pl.Series, values: pl.Series, kind: str) -> None:
    """A few stray cells count as missing, aloud. Many mean that the column holds something else."""
    unread = cells.filter(values.is_null()).drop_nulls()
    unread = unread.filter(~_is_missing(unread))
    if unread.is_empty():
        return
    problem = f"Column {cells.name!r} should hold {kind}, but has cells such as {unread[0][:40]!r}."
    if unread.n_unique() > 2 and len(unread) > len(values) - values.null_count():
        raise InputError(f"{problem} Mend them, or fit with --category for this column.")
    warnings.warn(f"{problem} They count as missing.", stacklevel=2)
