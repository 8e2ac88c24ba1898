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


def seconds(cells: pl.Series, pattern: str) -> pl.Series:
    """Null where `pattern`, one of the two above, does not match."""
    parts = cells.str.extract_groups(pattern).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    half, hours = pl.coalesce("half", "only_half").str.to_lowercase(), number("hours")
    hours = pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * (half == "p"))
    hours += 24 * number("days").fill_null(0) if "days" in parts.columns else 0
    return parts.select(
        3600 * hours + 60 * number("minutes").fill_null(0) + number("seconds").fill_null(0)
    ).to_series()
