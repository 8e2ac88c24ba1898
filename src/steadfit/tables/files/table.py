"""A table in a file of any format, read in batches or whole."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.cells import UNSETTLED, Spelling
from steadfit.tables.files.delimited import Dialect, read_delimited
from steadfit.tables.files.header import LINE
from steadfit.tables.files.source import Source
from steadfit.tables.files.typed import read_excel, read_json, read_parquet
from steadfit.tables.kinds import kind_of
from steadfit.tables.names import find_columns
from steadfit.threads import parallel_map

_TOTAL = r"(?i)^\s*((grand )?totals?|sum)\s*:?\s*$"


class Table:
    """The `wanted` names tell which row is the header. Text files give text cells, exactly as written."""

    def __init__(self, source: Source, wanted: Sequence[str], spelling: Spelling = UNSETTLED) -> None:
        self.source = source
        self._wanted = wanted
        self._separator: str | None = None
        self.columns: list[str] = []
        self._reading: Iterator[pl.DataFrame] | None = self._read()
        self.first = next(self._reading)
        while self.first.is_empty() and (following := next(self._reading, None)) is not None:
            self.first = following
        self.spelling = spelling if spelling.decimal_comma is not None else self._with_decimal_mark(spelling)

    def find(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        return self.columns[find_columns([name], self.columns)[0]]

    def batches(self) -> Iterator[pl.DataFrame]:
        """The data rows, with their line numbers in the column `LINE`."""
        batches = chain([self.first], self._reading) if self._reading else self._read()
        self._reading = None
        return batches

    def whole(self, verbatim: Collection[str] = ()) -> pl.DataFrame:
        """All rows. To save memory, numbers outside the `verbatim` columns are parsed as they come."""
        batches = self.batches()
        done = [next(batches)]
        amounts: list[str] = []
        for batch in filter(len, batches):
            if len(done) == 1:
                texts = done[0].select(pl.selectors.string())
                amounts = [
                    text.name for text in texts if text.name not in verbatim and kind_of(text) == "number"
                ]
                done = [self._parsed(done[0], amounts)]
            done.append(self._parsed(batch, amounts))
        if not any(map(len, done)):
            raise InputError(f"{self.source.name} has a header but no rows.")
        return pl.concat(done, how="diagonal_relaxed", rechunk=False).drop(LINE)

    def rows(self, positions: Array) -> pl.DataFrame:
        """The data rows at `positions`, counted from 0, in that order."""
        wanted = pl.DataFrame({LINE: positions}, {LINE: pl.Int64})
        found, done = [], 0
        for batch in self.batches():
            numbered = batch.with_columns(pl.int_range(done, done + len(batch)).alias(LINE))
            found.append(numbered.join(wanted, LINE, how="semi").rows(named=True))
            done += len(batch)
        frame = pl.DataFrame(list(chain(*found)), infer_schema_length=None, strict=False)
        return wanted.join(frame, LINE, maintain_order="left").drop(LINE)

    def _parsed(self, batch: pl.DataFrame, amounts: list[str]) -> pl.DataFrame:
        numbers = parallel_map(lambda name: cells.as_numbers(batch[name], self.spelling), amounts)
        return batch.with_columns(numbers).rechunk()  # else joining the batches would copy them all

    def _read(self) -> Iterator[pl.DataFrame]:
        for part in self.source.parts():
            for batch in self._read_part(part):
                self.columns = self.columns or [name for name in batch.columns if name != LINE]
                yield with_columns(batch, self.columns, part)

    def _read_part(self, part: Source) -> Iterator[pl.DataFrame]:
        match part.format:
            case "csv":
                dialect = Dialect.of(part, self._wanted)
                self._separator = dialect.separator
                return _data_rows(read_delimited(part, dialect, self._wanted))
            case "excel":
                return _data_rows(read_excel(part, self._wanted))
            case "parquet":
                return read_parquet(part)
            case "json":
                return read_json(part)
        raise InputError(f"{part.name} is LIBSVM text, but a table with named columns is needed here.")

    def _with_decimal_mark(self, spelling: Spelling) -> Spelling:
        """What the clear cases in the first rows say, for cells such as 1,234 that allow both marks."""
        texts = self.first.select(pl.selectors.string()).head(1 + 20_000 // self.first.width)
        marks = cells.decimal_marks(pl.concat(texts.get_columns())) if texts.width else set()
        if not marks and self._separator == ",":
            marks = {"."}
        return replace(spelling, decimal_comma=marks == {","}) if len(marks) == 1 else spelling


def with_columns(batch: pl.DataFrame, names: Sequence[str], part: Source) -> pl.DataFrame:
    """The batch with the columns of the table's first rows, under the same spellings."""
    if not (absent := set(names).difference(batch.columns)):
        return batch
    if part.format == "json" or batch.is_empty():  # JSON leaves empty cells out
        return batch.with_columns(pl.lit(None).alias(name) for name in absent)
    try:
        positions = find_columns(names, present := [name for name in batch.columns if name != LINE])
    except InputError as error:
        raise InputError(f"{part.name} differs from the first file. {error}") from None
    return batch.rename({present[place]: name for place, name in zip(positions, names, strict=True)})


def _data_rows(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Without what a sheet holds beside its data: empty rows, repeats of the header and a row of totals."""
    for batch, following in pairwise(chain(map(_without_filler, batches), [None])):
        assert batch is not None
        yield _without_total(batch) if following is None else batch


def _without_filler(batch: pl.DataFrame) -> pl.DataFrame:
    # Each column narrows the suspects, so few rows are ever looked at in full.
    suspects = batch
    for name in batch.columns:
        if name != LINE and len(suspects):
            text = cells.as_text(suspects[name]).fill_null("").str.strip_chars(" \t\xa0\ufeff")
            suspects = suspects.filter(text.is_in(["", name] if batch.width > 2 else [""]))
    return batch.join(suspects, LINE, how="anti", maintain_order="left") if len(suspects) else batch


def _without_total(batch: pl.DataFrame) -> pl.DataFrame:
    lead = next((column for column in batch.drop(LINE) if len(column) and column[-1] not in (None, "")), None)
    if lead is None or lead.dtype != pl.String or batch.width < 4:
        return batch
    if lead.str.contains(_TOTAL).arg_true().to_list() != [len(batch) - 1]:
        return batch
    warnings.warn(f"Line {batch[LINE][-1]} is taken for a row of totals, and left out.", stacklevel=2)
    return batch.head(-1)
