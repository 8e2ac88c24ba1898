"""Dates as people and programs write them. polars reads those of digits, and dateutil those with words."""

import datetime
import re
from functools import cache, lru_cache

import polars as pl
from dateutil import parser

from steadfit.tables import cells, clock
from steadfit.tables.cells import Readings

_MOMENT = pl.Datetime("us")
_YEAR_FIRST = {r"\d{4}-\d\d?-\d\d?": "%Y-%m-%d", r"\d{4}-\d\d?": "%Y-%m", r"\d\d?-\d{4}": "%m-%Y"}
_ORDERS = {"day-first": "%d-%m", "month-first": "%m-%d"}
_WITH_WORDS = r"^[\p{L}\d\s,./'-]{6,40}$"
_LANGUAGES = "de fr es it pt nl sv da nb fi pl ro tr ru uk id"
_NO_YEAR = datetime.datetime(1, 1, 1)
_SERIAL_OF_1970 = 25_569


def readings(texts: pl.Series) -> Readings:
    texts = texts.str.strip_chars().str.replace(r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)", "$1-$2-$3 $4:$5:")
    days, time = texts, pl.duration(seconds=0)
    if texts.str.contains(clock.IN_A_DATE).any():
        days = texts.str.replace(clock.IN_A_DATE, " ")
        time = pl.duration(
            microseconds=(pl.lit(clock.seconds(texts, clock.IN_A_DATE)).fill_null(0) * 1e6).round()
        )
    dated = days.to_frame("day").join(_calendar(days.unique()), on="day", how="left", maintain_order="left")
    return dated.select(pl.col(*_ORDERS).cast(_MOMENT) + time).to_dict()


def order_shown(texts: pl.Series) -> str | None:
    """Whether the day or the month comes first, if the cells tell."""
    days = texts.str.extract(r"^\s*(\d\d?[-/.] ?\d\d?[-/.] ?\d+)").drop_nulls().unique()
    return cells.shown_by(readings(days)) if len(days) else None


def as_dates(column: pl.Series, known: str | None = None, asked: str | None = None) -> pl.Series:
    """Moments by the local clock, with null for a missing cell."""
    if column.dtype in (pl.Date, pl.Datetime, pl.Null):
        return column.cast(_MOMENT)
    texts = cells.as_text(column)
    found = readings(texts)
    dotted = cells.doubtful(texts, found).str.contains(r"^\s*\d+\.").all()
    dates = cells.choose(texts, found, "--dates", asked, known or ("day-first" if dotted else None), None)
    if dates.null_count() > texts.null_count():
        dates = dates.fill_null(from_digits(texts.str.strip_chars()))
        cells.report_unread(texts, dates, "dates")
    return dates


def from_digits(texts: pl.Series) -> pl.Series:
    """20240131, a spreadsheet's count of days, or the seconds since 1970 or their thousandths and so on."""
    text = pl.col("text")
    number = text.cast(pl.Float64, strict=False)
    digits = text.str.extract(r"^(\d+)(?:\.\d+)?$").str.len_bytes()
    seconds = (
        pl.when(digits == 5)
        .then(((number - _SERIAL_OF_1970) * 86_400).round())
        .when(digits >= 9, digits % 3 != 2)
        .then(number / 1000.0 ** (digits // 3 - 3))
    )
    compact = text.str.extract(r"^(\d{8})$").str.to_datetime("%Y%m%d", time_unit="us", strict=False)
    moments = (seconds * 1e6).cast(pl.Int64, strict=False).cast(_MOMENT)
    return texts.to_frame("text").select(pl.coalesce(compact, moments)).to_series()


def _calendar(days: pl.Series) -> pl.DataFrame:
    """Each of the distinct `days`, and its date in each order."""
    bare = days.str.replace_all(r"^[\s,]+|([\s,.日일]|\bat\b)+$", "").str.replace_all(
        r"\s*[-/.年月년월]\s*", "-"
    )
    bare = bare.str.replace(r"^\p{L}+[-, ]+(\d+-\d+-\d+)", "$1")  # a weekday
    bare, worded = bare.str.strip_chars(" ,-"), pl.Series([None], dtype=pl.Date)
    if (has_words := days.str.contains(_WITH_WORDS) & bare.str.contains(r"\p{L}{3}")).any():
        worded = cells.each(days.set(~has_words.fill_null(False), ""), _from_words, pl.Date)

    def dates(order: str) -> pl.Expr:
        forms = _YEAR_FIRST | {r"\d\d?-\d\d?-\d{4}": f"{order}-%Y", r"\d\d?-\d\d?-\d\d": f"{order}-%y"}
        tries = [
            pl.lit(bare).str.extract(f"^({shape})$").str.to_date(forms[shape], strict=False)
            for shape in forms
        ]
        return pl.coalesce(*tries, pl.lit(worded))

    return days.to_frame("day").with_columns(dates(order).alias(name) for name, order in _ORDERS.items())


class _Words(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "er"]  # noqa: RUF012  (as in dateutil)

    def month(self, name: str) -> int | None:
        is_foreign = name.isalpha() and len(name) > 2 and self.weekday(name) is None
        return super().month(name) or (_foreign_months().get(name.lower()) if is_foreign else None)

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """As polars does. dateutil's own rule moves with today's date, and predictions would too."""
        return year if century_specified or year > 99 else year + (2000 if year < 70 else 1900)


_PARSER = parser.parser(_Words(dayfirst=True))


@lru_cache(2**16)
def _from_words(text: str) -> datetime.date | None:
    if not re.search(r"\d{4}|\d\D+\d\d", text):
        return None
    try:
        date = _PARSER.parse(text, default=_NO_YEAR, ignoretz=True).date()
    except (ValueError, ArithmeticError):
        return None
    return date if date.year > 999 and any(map(_PARSER.info.month, re.findall(r"[^\W\d]+", text))) else None


@cache
def _foreign_months() -> dict[str, int]:
    from babel.dates import get_month_names

    return {
        name.lower().rstrip("."): month
        for language in reversed(_LANGUAGES.split())
        for names in (
            get_month_names("wide", locale=language),
            get_month_names("abbreviated", locale=language),
        )
        for month, name in names.items()
    }
