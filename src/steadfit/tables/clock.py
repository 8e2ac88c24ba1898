"""Times of day and lengths of time, as seconds."""

import polars as pl

_HALF = r"\s?(?<{}>[AaPp])\.?[Mm]\b\.?"
_AFTER_HOURS = (
    r"(?:[:h](?<minutes>[0-5]\d)(?::(?<seconds>[0-5]\d(?:[.,]\d+)?)(?:-\d\d(?::?\d\d)?)?)?"
    rf"(?:{_HALF.format('half')})?|{_HALF.format('only_half')})"
)
# The clock is the local one, so a zone is passed over. Alone, 09:00-12:00 is a span and has none.
_ZONE = r"\s?(?:Z|Uhr|[A-Z][a-z]+/[\w/]+|[A-Z]{{3,4}}\b)?\s?(?:[{}]\d\d?(?::?\d\d)?)?(?:\s?[(\[].*[)\]])?"

ALONE = rf"^(?:(?<days>\d+) days?,? )?(?<hours>\d+){_AFTER_HOURS}{_ZONE.format('+')}$"
IN_A_DATE = rf"[T\s:_](?<hours>[01]?\d|2[0-4]){_AFTER_HOURS}{_ZONE.format('-+')}"
_TWO_PARTS = r"^\s*(\d\d?):[0-5]\d\s*$"


def counts_minutes(cells: pl.Series) -> bool:
    """Whether 45:10 is minutes and seconds, as among lengths that have hours only where they need them."""
    leads, hours = (cells.str.extract(own).cast(pl.Int64) for own in (_TWO_PARTS, r"^\s*(\d\d?):\d\d:\d\d"))
    if not leads.count() or not hours.count():
        return False
    return max(24, *hours.drop_nulls()) < max(leads.drop_nulls()) < 60


def with_hours(cells: pl.Series) -> pl.Series:
    """4:05 as 0:04:05."""
    padded = "0:" + cells.str.strip_chars().str.zfill(5)
    return padded.zip_with(cells.str.contains(_TWO_PARTS).fill_null(False), cells).alias(cells.name)


def seconds(cells: pl.Series, pattern: str) -> pl.Series:
    """Null where `pattern`, `ALONE` or `IN_A_DATE`, does not match."""
    parts = cells.str.extract_groups(pattern).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    half, hours = pl.coalesce("half", "only_half").str.to_lowercase(), number("hours")
    hours = pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * (half == "p"))
    hours += 24 * number("days").fill_null(0) if "days" in parts.columns else 0
    return parts.select(
        3600 * hours + 60 * number("minutes").fill_null(0) + number("seconds").fill_null(0)
    ).to_series()
