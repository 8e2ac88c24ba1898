"""CSV and its kin, as batches of text cells."""

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import clevercsv
import polars as pl
from clevercsv.dialect import SimpleDialect

from steadfit.errors import InputError
from steadfit.tables.files.header import LINE, ROWS_SEARCHED, UNNAMED, column_names, find_header, matches
from steadfit.tables.files.source import Source
from steadfit.tables.limits import MAX_CELL_CHARACTERS

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_LONG_RUN = re.compile(r'[^,;\t|"\\\n]{40,}')


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None
    escape: str | None

    @classmethod
    def of(cls, source: Source, wanted: Sequence[str]) -> "Dialect":
        """Sniffed from the header down, among the separators that the header holds."""
        lines = (source.start.rpartition("\n")[0] or source.start).split("\n")[:ROWS_SEARCHED]
        named = [matches(re.split(f'[{_SEPARATORS}"]', line), wanted) for line in lines]
        headers = "".join(line for line, count in zip(lines, named, strict=True) if count == max(named))
        if not (separators := [mark for mark in _SEPARATORS if mark in headers]):
            return cls(_NO_SEPARATOR, '"', None)
        # The sniffer's time is quadratic in a cell's length.
        sample = _LONG_RUN.sub("text", "\n".join(lines[named.index(max(named)) :]))
        found = clevercsv.Sniffer().sniff(sample, delimiters=separators) or SimpleDialect("", '"', "")
        separator = found.delimiter or separators[0]
        # Tab-separated text is often written with no quoting, and its quotes are then part of the text.
        unquoted = separator == "\t" and '"' in sample and not found.quotechar
        return cls(separator, None if unquoted else '"', "\\" if found.escapechar == "\\" else None)


def read_delimited(source: Source, dialect: Dialect, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
    blocks = source.blocks()
    lines = next(blocks)
    top = list(islice(_records(source, dialect, lines, blocks, 0, strict=False), ROWS_SEARCHED))
    done, header = top[find_header([cells for _, cells in top], wanted)]
    names = column_names(header, wanted)
    for block in chain([lines[done:]], blocks):
        if (cells := _regular(block, dialect, done, len(names))) is None:
            cells = _parsed(list(_records(source, dialect, block, blocks, done)), len(names))
        done += len(block)
        yield _named(cells, names, source, dialect)


def _records(
    source: Source,
    dialect: Dialect,
    lines: list[str],
    blocks: Iterator[list[str]],
    done: int,
    strict: bool = True,
) -> Iterator[tuple[int, list[str]]]:
    """Each record with the number of its last line. `lines` grows while a quoted cell is open."""

    def feed() -> Iterator[str]:
        for count, line in enumerate(lines, 1):
            yield line + "\n"
            if count == len(lines):
                lines.extend(next(blocks, []))

    csv.field_size_limit(max(MAX_CELL_CHARACTERS, csv.field_size_limit()))
    reader = csv.reader(
        feed(),
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        skipinitialspace=True,
        strict=strict,
    )
    while (start := reader.line_num) < len(lines):
        try:
            cells = next(reader)
        except csv.Error as error:
            if "field limit" in str(error):
                raise _oversized(source, done + start + 1) from None
            raise InputError(
                f"Line {done + start + 1} of {source.name} has a quote that does not end with its cell. "
                'Put the whole cell in quotes, and write each quote inside it as "".'
            ) from None
        yield done + reader.line_num, cells


def _parsed(records: list[tuple[int, list[str]]], width: int) -> pl.DataFrame:
    """`width` columns, then one for whatever stands beyond them, then the line numbers."""
    rows = [[*cells[:width], *[None] * (width - len(cells)), "".join(cells[width:])] for _, cells in records]
    frame = pl.DataFrame(rows, {str(place): pl.String for place in range(width + 1)}, orient="row")
    return frame.with_columns(pl.Series(LINE, [line for line, _ in records], pl.Int64))


def _regular(lines: list[str], dialect: Dialect, done: int, width: int) -> pl.DataFrame | None:
    """The same at five times the speed, if each line is empty or a whole row, plainly quoted."""
    numbers = pl.Series(LINE, [number for number, line in enumerate(lines, done + 1) if line], pl.Int64)
    # polars pads a short line. A mark after each line's last cell shows whether it did.
    ending = f"{dialect.separator}\0\n"
    text = ending.join([*filter(None, lines), ""])
    if dialect.escape and dialect.escape in text:
        return None
    if dialect.quote and dialect.quote in text:
        mark = rf"\x{ord(dialect.separator):02x}"
        cell = rf'(("[^"]*")+|[^"{mark}]*)'
        if not pl.Series(lines).str.contains(f"^{cell}({mark}{cell})*$").all():
            return None
    try:
        cells = pl.read_csv(
            f"\n{text}".encode(),  # a first cell such as x^2 would pass for the start of compressed data
            skip_lines=1,
            has_header=False,
            schema={str(place): pl.String for place in range(width + 1)},
            separator=dialect.separator,
            quote_char=dialect.quote,
            empty_string_is_null=False,
        )
    except pl.exceptions.PolarsError:
        return None
    whole = len(cells) == len(numbers) and (cells[str(width)] == "\0").all()
    return cells.with_columns(pl.lit("").alias(str(width)), numbers) if whole else None


def _named(cells: pl.DataFrame, names: list[str], source: Source, dialect: Dialect) -> pl.DataFrame:
    *columns, beyond, lines = cells.get_columns()
    if len(long := lines.filter(beyond.str.strip_chars(dialect.separator + " ") != "")):
        raise InputError(
            f"Line {long[0]} of {source.name} has more cells than the header's {len(names)}. "
            f"Put quotes around any cell that holds {dialect.separator!r}."
        )
    for column in columns:
        large = column.estimated_size() > MAX_CELL_CHARACTERS
        if large and len(long := lines.filter(column.str.len_chars() > MAX_CELL_CHARACTERS)):
            raise _oversized(source, long[0])
    frame = pl.DataFrame(dict(zip([*names, LINE], [*columns, lines], strict=True)))
    return _without_notes(frame, source) if columns[-1].has_nulls() else frame


def _without_notes(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """A line with no separator is a note. Any other short line is a row whose last cells are missing."""
    written = frame.to_series(0).str.strip_chars().fill_null("") != ""
    notes = frame.to_series(1).is_null() & (frame.width > 3)
    last_named = next((column for column in frame[:, -2::-1] if not column.name.startswith(UNNAMED)), written)
    for lines, verdict in [
        (frame[LINE].filter(written & notes), "is not a row of the table, and is left out"),
        (
            frame[LINE].filter(written & ~notes & last_named.is_null()),
            "stops short: its last cells count as missing",
        ),
    ]:
        if len(lines):
            others = f", like {len(lines) - 1:,} more," if len(lines) > 1 else ""
            warnings.warn(f"Line {lines[0]} of {source.name}{others} {verdict}.", stacklevel=2)
    return frame.filter(~notes)


def _oversized(source: Source, line: int) -> InputError:
    return InputError(
        f"Line {line} of {source.name} has a cell over the limit of {MAX_CELL_CHARACTERS:,} characters, "
        "or a quote that is never closed."
    )
