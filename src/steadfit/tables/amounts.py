"""Numbers as people write them: 1,234.5, 1.234,5, $5, 5%, (5), 12 kg, 1.2k, true, 9:30."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from steadfit.errors import InputError
from steadfit.tables import cells, clock
from steadfit.tables.cells import UNSTATED, Conventions, Readings
from steadfit.wording import listed

TIME, _MINUTES = "time", "mm:ss"

_DIGITS = r"[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][-+]?\d+)?"
_GROUPED = r"^(\d*|[1-9]\d{0,2}([G'’ ]\d{2,3})*[G'’ ]\d{3})(D\d*)?([eE][-+]?\d+)?$"
SURELY_DECIMAL = re.compile(r"^[-+]?([0-9]*\.([0-9]{1,2}|[0-9]{4,})|(0|[0-9]{4,})\.[0-9]+)$")
_CELLS_LOOKED_AT = 10_000
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
_AROUND = re.compile(
    r"'?(?P<lead>[^#]*)#(?:[.,](?:--?)?)?(?:(?P<scale>[kKMB]|bn)\b)?(?P<trail>[^#]*)", re.DOTALL
)
_SIGNS = re.compile(r"[-+−–()\s]")
_WORD = re.compile(r"(?:[^\W\d]|[°/])(?:[^\W\d]|[°/23.]){0,9}")
_CURRENCY_WORDS = {"kr", "rs", "rp", "zł"}


@dataclass(frozen=True)
class Notation:
    """The decimal mark, "point" or "comma", if anything has shown one; and the units that cells may have."""

    decimal: str | None = None
    units: tuple[str, ...] = ()


class Amounts(NamedTuple):
    """`units` is "" where a number has none."""

    readings: Readings
    units: pl.Series

    @property
    def readable(self) -> pl.Series:
        return self.readings["point"].is_not_null() | self.readings["comma"].is_not_null()

    def usual_units(self) -> tuple[str, ...]:
        """Any signs, and a word that most of the numbers have."""
        counts = self.units.filter(self.readable).rename("unit").value_counts()
        half = self.readable.sum() / 2
        return tuple(
            sorted(unit for unit, rows in counts.iter_rows() if unit and (rows > half or _is_sign(unit)))
        )

    def fit_for(self, units: tuple[str, ...]) -> pl.Series:
        """Which cells are numbers in one of `units`. Where there are none, a spreadsheet may add a sign."""
        added = [] if units else [unit for unit in self.units.drop_nulls().unique() if _is_sign(unit)]
        return self.readable & self.units.is_in(["", *units, *added]).fill_null(False)


def parse(texts: pl.Series) -> Amounts:
    texts = texts.str.normalize("NFKC").str.strip_chars()
    texts = texts.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
    digits, around = texts.str.extract(_DIGITS, 0), texts.str.replace(_DIGITS, "#").fill_null("")
    shapes = around.unique()
    meanings = pl.DataFrame([*map(_meaning, shapes)], {"factor": pl.Float64, "unit": pl.String}, orient="row")
    factors, units = (around.replace_strict(shapes, column).cast(column.dtype) for column in meanings)
    readings = {}
    for name, (mark, group) in _MARKS.items():
        valid = digits.str.contains(_GROUPED.replace("G", group).replace("D", re.escape(mark)))
        if name == "comma":  # nobody writes a dollar and a half as $1,500
            valid &= ~texts.str.contains(r"(^|[^R])[$£¥₹] ?\d+,\d{3}\b")
        bare = digits.str.replace_many([group, " ", "'", "’", mark], ["", "", "", "", "."])
        readings[name] = bare.cast(pl.Float64, strict=False).set(~valid.fill_null(False), None) * factors
    if (infinite := texts.str.contains("(?i)^[-+]?inf(inity)?$").fill_null(False)).any():
        readings = {name: values.set(infinite, float("inf")) for name, values in readings.items()}
        units = units.set(infinite, "")
    if shapes.str.contains(r"(?i)^#( days?,? |[:h]\d|\s?[ap]\.?m\b)").any():
        times = clock.seconds(texts, clock.ALONE)
        readings = {name: times.fill_null(values) for name, values in readings.items()}
        units = units.set(times.is_not_null(), TIME)
    return Amounts(readings, units)


def plain(texts: pl.Series) -> pl.Series | None:
    """The numbers, if every cell is missing or is written as a program would."""
    numbers = texts.cast(pl.Float64, strict=False)
    all_read = (
        numbers.null_count() == texts.null_count() or cells.is_missing(texts.filter(numbers.is_null())).all()
    )
    return numbers if all_read else None


def mark_in(columns: Sequence[pl.Series]) -> str | None:
    """The decimal mark that the first cells of text columns show: 1,5 shows one, and 1,500 does not."""
    tops = [
        column.head(1 + _CELLS_LOOKED_AT // len(columns)) for column in columns if column.dtype == pl.String
    ]
    texts = pl.concat([pl.Series(dtype=pl.String), *tops])
    texts = texts.filter(~texts.str.contains(r"^\d+(\.\d+){3}$"))  # such as 192.168.100.200
    if texts.str.contains(r"\d,\d|\.\d{3}\.").any():
        return cells.shown_by(parse(texts).readings)
    return "point" if texts.str.contains(SURELY_DECIMAL.pattern).any() else None


def notation_of(column: pl.Series, conventions: Conventions) -> Notation:
    """What the column itself shows comes first."""
    fallback = conventions.decimal or conventions.shown_decimal or conventions.suggested_decimal
    if column.dtype != pl.String:  # a program that writes these out will use a point
        return Notation("point" if fallback == "point" else None, (TIME,) * (column.dtype == pl.Time))
    if plain(column) is None:
        found = parse(distinct := column.unique())
        shown, units = cells.shown_by(found.readings), found.usual_units()
        units += (_MINUTES,) * (TIME in units and clock.counts_minutes(distinct))
    else:
        shown, units = "point" if column.str.contains(SURELY_DECIMAL.pattern).any() else None, ()
    if not shown and not fallback and column.str.contains(r"\.\d\d0\b").any():
        # Whoever writes 2.400 for two and a bit would also write 450.000.
        shown = "comma" if column.str.extract(r"^\D*(\d{3})\D*$").drop_nulls().n_unique() >= 3 else None
    return Notation(shown or fallback, units)


def as_numbers(
    column: pl.Series, conventions: Conventions = UNSTATED, notation: Notation | None = None
) -> pl.Series:
    """Floats, with null for a missing cell. Without a `notation`, the column's own is taken."""
    if notation is None:
        notation, conventions = notation_of(column, conventions), Conventions(conventions.decimal)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype == pl.Time:
        return column.cast(pl.Int64) / 1e9
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return _bare(column.cast(pl.Float64), notation.units)
    texts, asked, shown = cells.as_text(column), conventions.decimal, conventions.shown_decimal
    if "comma" not in (asked or notation.decimal, shown) and (numbers := plain(texts)) is not None:
        return _bare(numbers, notation.units)
    found = parse(clock.with_hours(texts) if _MINUTES in notation.units else texts)
    readings = _in_units(texts, found, notation.units)
    has_points = cells.doubtful(texts, readings).str.contains(r"\d\.\d").any()
    usual = "point" if has_points or conventions.suggested_decimal == "point" else None
    numbers = cells.choose(texts, readings, "--decimal", asked, notation.decimal or usual, shown)
    cells.report_unread(texts, numbers, "numbers")
    has_unit = found.units.ne_missing("")
    return numbers.zip_with(has_unit, _bare(numbers.set(has_unit, None), notation.units))


def _in_units(texts: pl.Series, found: Amounts, units: tuple[str, ...]) -> Readings:
    fits = found.fit_for(units)
    if units and len(others := texts.filter(found.readable & ~fits)):
        raise InputError(
            f"Column {texts.name!r} is in {listed(units)}, but has {others[0][:40]!r}. "
            "Convert it to one unit, leave it out, or make it a category (in the command, --category)."
        )
    if not units and len(shares := texts.filter(fits & (found.units == "%"))):
        warnings.warn(
            f"Column {texts.name!r} had no % in training. {shares[0]!r} is read as hundredths.", stacklevel=2
        )
    return {name: values.set(~fits, None) for name, values in found.readings.items()}


def _bare(numbers: pl.Series, units: tuple[str, ...]) -> pl.Series:
    """Numbers that came without the column's unit, as a spreadsheet holds shares and times of day."""
    if units == ("%",) and (numbers.fill_nan(None).abs() > 1).any():
        warnings.warn(f"Column {numbers.name!r} is in %, so a bare 5 counts as 500%.", stacklevel=2)
    if TIME in units:
        return (numbers * 86_400).round().zip_with(numbers.is_between(0, 1, "none").fill_null(False), numbers)
    return numbers


def _meaning(shape: str) -> tuple[float | None, str | None]:
    """The factor and the unit, from what stands around the digits: (€#) gives -1 and €."""
    if not (found := _AROUND.fullmatch(re.sub(r"(?<=[$£€]#)[mb]\b", lambda scale: scale[0].upper(), shape))):
        return None, None
    lead, trail = (_SIGNS.sub("", found[side]) for side in ("lead", "trail"))
    signs = re.sub("[−–]", "-", re.sub(r"[^-+−–()]", "", found["lead"] + found["trail"]))
    unit = _currency(lead or trail)
    if unit is None and _WORD.fullmatch(trail):
        unit = _singular(trail)
    is_code = shape.endswith("+") or shape == "#B"  # 65+ is a class, and 12B a flat
    if signs not in ("", "+", "-", "()") or (lead and trail) or unit is None or is_code:
        return None, None
    factor = _SCALES.get(found["scale"], 1) * (-1 if signs in ("-", "()") else 1)
    return (factor / 100 if unit == "%" else factor), unit


def _singular(word: str) -> str:
    word = word.lower().rstrip(".")
    return word.removesuffix("s") if len(word) > 2 and "/" not in word else word


def _is_sign(unit: str) -> bool:
    return unit in ("%", TIME) or unit.isupper() or any(unicodedata.category(each) == "Sc" for each in unit)


def _currency(text: str) -> str | None:
    """A sign as it is, and a code as its sign, so that EUR is €."""
    if re.fullmatch("[A-Z]{3}", text):
        from babel.numbers import get_currency_symbol, is_currency

        return get_currency_symbol(text, "en") if is_currency(text) else None
    if text.lower().rstrip(".") in _CURRENCY_WORDS:
        return text.upper().rstrip(".")
    is_sign = len(text) <= 3 and text[-1:] and unicodedata.category(text[-1]) == "Sc"
    return text.replace("US$", "$") if text in ("", "%") or is_sign else None
