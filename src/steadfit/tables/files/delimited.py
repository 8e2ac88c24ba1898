"""CSV and its kin, as batches of text cells."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, islice
from typing import Any

import polars as pl

from steadfit.errors import InputError
from steadfit.tables.files.header import (
    ABOVE,
    EMPTY,
    LINE,
    NOTES,
    ROWS_SEARCHED,
    UNNAMED,
    column_names,
    find_header,
    matches,
)
from steadfit.tables.files.source import Source
from steadfit.tables.limits import MAX_CELL_CHARACTERS

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_SPACED_QUOTE = re.compile(' +"')
_LONG_RUN = re.compile(r'[^,;\t|"\\\n]{40,}')


def find_separator(source: Source, wanted: Sequence[str]) -> str:
    """Sniffed from the header down, among the separators that the header holds."""
    lines = (source.start.rpartition("\n")[0] or source.start).split("\n")[:ROWS_SEARCHED]
    named = [matches(re.split(f'[{_SEPARATORS}"]', line), wanted) for line in lines]
    headers = "".join(line for line, count in zip(lines, named, strict=True) if count == max(named))
    if len(separators := [mark for mark in _SEPARATORS if mark in headers]) < 2:
        return "".join(separators) or _NO_SEPARATOR
    import clevercsv  # slow to load, and most headers leave no doubt

    # The sniffer's time is quadratic in a cell's length.
    sample = _LONG_RUN.sub("text", "\n".join(lines[named.index(max(named)) :]))
    found = clevercsv.Sniffer().sniff(sample, delimiters=separators)
    return (found and found.delimiter) or separators[0]


def read_delimited(
    source: Source, separator: str, wanted: Sequence[str], skipped: Counter[str]
) -> Iterator[pl.DataFrame]:
    csv.field_size_limit(max(MAX_CELL_CHARACTERS, csv.field_size_limit()))
    blocks = source.blocks()
    top = _Block(source, separator, next(blocks), blocks, 0)
    reader, records = top.reader(0, skipinitialspace=True), []
    with suppress(csv.Error):  # it is met again below, and named
        for cells in islice(reader, ROWS_SEARCHED):
            records.append((reader.line_num, cells))
    if not records:
        raise _oversized(source, 1)
    done, header = records[index := find_header([cells for _, cells in records], wanted)]
    skipped[ABOVE] += index
    names = column_names(header, wanted)
    for lines in chain([top.lines[done:]], blocks):
        if (cells := _regular(lines, separator, done, len(names))) is None:
            cells = _parsed(
                list(_Block(source, separator, lines, blocks, done).records(len(names))), len(names)
            )
        done += len(lines)
        yield _named(cells, names, source, separator, skipped)


@dataclass
class _Block:
    """Some lines of a file, after `done` others. They grow by the `following` while a quoted cell is open."""

    source: Source
    separator: str
    lines: list[str]
    following: Iterator[list[str]]
    done: int

    def records(self, width: int) -> Iterator[tuple[int, list[str]]]:
        """Each record with the number of its last line. Quotes go by RFC 4180, where that fits."""
        start = 0
        while start < len(self.lines):
            first, reader = start, self.reader(start, strict=True)
            with suppress(csv.Error):
                for cells in reader:
                    end, line = first + reader.line_num, self.lines[start]
                    if ('"' in line or "\\" in line) and (
                        any(map(_SPACED_QUOTE.match, cells)) or not self._fits(cells, start, end, width)
                    ):
                        break
                    yield self.done + end, cells
                    if (start := end) == len(self.lines):
                        return
            start, cells = self._reread(start, width)
            yield self.done + start, cells

    def reader(self, start: int, **dialect: Any) -> Any:
        def feed() -> Iterator[str]:
            for index in count(start):
                if index == len(self.lines):
                    self.lines += next(self.following, [])
                    if index == len(self.lines):
                        return
                yield self.lines[index] + "\n"

        return csv.reader(feed(), delimiter=self.separator, **dialect)

    def _fits(self, cells: list[str], start: int, end: int, width: int) -> bool:
        """A quote in unquoted text would swallow lines that are each a whole row."""
        is_tabs = self.separator == "\t"
        are_rows = end - start > (1 if is_tabs else 2 if width > 2 else 3) and width > 1
        are_rows = are_rows and all(
            line.count(self.separator) == width - 1 for line in self.lines[start:end] if line
        )
        if are_rows and not is_tabs:
            where = f"lines {self.done + start + 1} to {self.done + end} of {self.source.name}"
            warnings.warn(f"Quotes make one row of {where}, though each looks like a row.", stacklevel=2)
        return len(cells) == width and not (are_rows and is_tabs)

    def _reread(self, start: int, width: int) -> tuple[int, list[str]]:
        """With spaces before quotes; with backslash escapes; unquoted, as tabs often are; or as it is."""
        spaced = partial(self.reader, start, strict=True, skipinitialspace=True)
        for escape in None, "\\":
            with suppress(csv.Error):
                cells = next(reader := spaced(escapechar=escape))
                if self._fits(cells, start, start + reader.line_num, width):
                    return start + reader.line_num, cells
        cells = self.lines[start].split(self.separator)
        if self.separator in ("\t", _NO_SEPARATOR) and len(cells) == width:
            return start + 1, cells
        try:
            cells = next(reader := spaced())
        except csv.Error as error:
            if "field limit" in str(error):
                raise _oversized(self.source, self.done + start + 1) from None
            raise InputError(
                f"Line {self.done + start + 1} of {self.source.name} has a quote that does not end with its "
                'cell. Put the whole cell in quotes, and write each quote inside it as "".'
            ) from None
        return start + reader.line_num, cells


def _parsed(records: list[tuple[int, list[str]]], width: int) -> pl.DataFrame:
    """`width` columns, then one for whatever stands beyond them, then the line numbers."""
    rows = [[*cells[:width], *[None] * (width - len(cells)), "".join(cells[width:])] for _, cells in records]
    frame = pl.DataFrame(rows, {str(index): pl.String for index in range(width + 1)}, orient="row")
    return frame.with_columns(pl.Series(LINE, [line for line, _ in records], pl.Int64))


def _regular(lines: list[str], separator: str, done: int, width: int) -> pl.DataFrame | None:
    """The same at five times the speed, if each line is empty or a whole row, plainly quoted."""
    numbers = pl.Series(LINE, [number for number, line in enumerate(lines, done + 1) if line], pl.Int64)
    # polars pads a short line. A mark after each line's last cell shows whether it did.
    text = f"{separator}\0\n".join([*filter(None, lines), ""])
    if '"' in text:
        mark = rf"\x{ord(separator):02x}"
        cell = rf'(("[^"]*")+|[^"{mark}]*)'
        if not pl.Series(lines).str.contains(f"^{cell}({mark}{cell})*$").all():
            return None
    try:
        cells = pl.read_csv(
            f"\n{text}".encode(),  # a first cell such as x^2 would pass for the start of compressed data
            skip_lines=1,
            has_header=False,
            schema={str(index): pl.String for index in range(width + 1)},
            separator=separator,
            empty_string_is_null=False,
        )
    except pl.exceptions.PolarsError:
        return None
    whole = len(cells) == len(numbers) and (cells[str(width)] == "\0").all()
    if not whole:
        return None
    cells = cells.with_columns(pl.lit("").alias(str(width)), numbers)
    blank: list[tuple[int, list[str]]] = (
        [(number, []) for number, line in enumerate(lines, done + 1) if not line]
        if len(cells) < len(lines)
        else []
    )
    return pl.concat([cells, _parsed(blank, width)]).sort(LINE) if blank else cells


def _named(
    cells: pl.DataFrame, names: list[str], source: Source, separator: str, skipped: Counter[str]
) -> pl.DataFrame:
    *columns, beyond, lines = cells.get_columns()
    if len(long := lines.filter(beyond.str.strip_chars(separator + " ") != "")):
        raise InputError(
            f"Line {long[0]} of {source.name} has more cells than the header's {len(names)}. "
            f"Put quotes around any cell that holds {separator!r}."
        )
    for column in columns:
        large = column.estimated_size() > MAX_CELL_CHARACTERS
        if large and len(long := lines.filter(column.str.len_chars() > MAX_CELL_CHARACTERS)):
            raise _oversized(source, long[0])
    frame = pl.DataFrame(dict(zip([*names, LINE], [*columns, lines], strict=True)))
    return _without_notes(frame, source, skipped) if columns[-1].has_nulls() and len(names) > 1 else frame


def _without_notes(frame: pl.DataFrame, source: Source, skipped: Counter[str]) -> pl.DataFrame:
    """A line with no separator is a note. Any other short line is a row whose last cells are missing."""
    written = frame.to_series(0).str.strip_chars().fill_null("") != ""
    notes = frame.to_series(1).is_null() & (~written | (frame.width > 3))
    skipped.update({NOTES: int((notes & written).sum()), EMPTY: int((notes & ~written).sum())})
    last_named = next((column for column in frame[:, -2::-1] if not column.name.startswith(UNNAMED)), written)
    # Mechanical Turk ends each line at its last answer.
    is_short = last_named.is_null() & (not {"HITId", "AssignmentId"} <= set(frame.columns))
    for lines, verdict in [
        (frame[LINE].filter(written & notes), "is not a row of the table, and is left out"),
        (frame[LINE].filter(written & ~notes & is_short), "stops short: its last cells count as missing"),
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
