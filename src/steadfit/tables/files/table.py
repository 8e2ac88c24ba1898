"""A table in a file of any format, read in batches or whole."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, pairwise
from pathlib import Path
from typing import Any

import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import amounts, cells
from steadfit.tables.cells import UNSTATED, Conventions
from steadfit.tables.files.columnar import read_columnar
from steadfit.tables.files.delimited import find_separator, read_delimited
from steadfit.tables.files.exports import with_task_data
from steadfit.tables.files.header import EMPTY, LINE, REPEATS, TOTALS
from steadfit.tables.files.image_folder import read_images
from steadfit.tables.files.json_lines import read_json
from steadfit.tables.files.source import Source
from steadfit.tables.files.workbook import read_workbook
from steadfit.tables.names import find_columns, folded
from steadfit.threads import parallel_map
from steadfit.wording import counted

_TOTAL = r"(?i)^\s*((grand )?totals?|sum)\s*:?\s*$"


class Table:
    """The `wanted` names tell which row is the header. Text files give text cells, exactly as written.

    A row of empty cells is passed over, unless `keep_empty`. `skipped` counts the lines that were no rows.
    `part` names the file that the latest batch came from.
    """

    def __init__(
        self,
        source: Source,
        wanted: Sequence[str],
        conventions: Conventions = UNSTATED,
        keep_empty: bool = False,
    ) -> None:
        self.source, self._wanted, self._keep_empty = source, wanted, keep_empty
        self.separator: str | None = None
        self.columns: list[str] = []
        self.notes: list[str] = []
        self.part = source.name
        self.skipped: Counter[str] = Counter()
        self._reading: Iterator[pl.DataFrame] | None = self._read(self.skipped)
        self.first = next(self._reading)
        while self.first.is_empty() and (following := next(self._reading, None)) is not None:
            self.first = following
        mark = "point" if self.separator == "," else amounts.mark_in(self.first.get_columns())
        folder = None if source.images else str(Path(source.name).absolute().parent)
        self.conventions = replace(conventions, suggested_decimal=mark, folder=folder)

    def find(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        return self.columns[find_columns([name], self.columns)[0]]

    def batches(self, numbers: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
        """The data rows, with their line numbers in the column `LINE`, and plain `numbers` parsed."""
        batches = chain([self.first], self._reading) if self._reading else self._read(Counter())
        self._reading = None
        # Under a decimal comma, a column of whole numbers must stay text to learn that mark.
        if not numbers or amounts.mark_in(self.first.get_columns()) == "comma":
            return batches
        return (_parsed(batch, numbers) for batch in batches if len(batch))

    def whole(self, verbatim: Collection[str] = ()) -> pl.DataFrame:
        """All rows. To save memory, plain numbers outside the `verbatim` columns are parsed as they come."""
        first_cells = self.first.head(20).select(
            (pl.selectors.string() | pl.selectors.numeric()).cast(pl.Float64, strict=False).count()
        )
        names = [column.name for column in first_cells if column[0] and column.name not in verbatim]
        done = [batch for batch in self.batches(names) if len(batch)]
        if not done:
            raise InputError(f"{self.source.name} has a header but no rows.")
        try:
            return pl.concat(done, how="diagonal_relaxed", rechunk=False).drop(LINE)
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"A column changes its type within {self.source.name}: {reason}.") from None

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

    def _read(self, skipped: Counter[str]) -> Iterator[pl.DataFrame]:
        for part in self.source.parts():
            for batch in self._read_part(part, skipped):
                batch, self.part = with_partition(batch, part), part.name
                self.columns = self.columns or [name for name in batch.columns if name != LINE]
                yield with_columns(batch, self.columns, part)

    def _read_part(self, part: Source, skipped: Counter[str]) -> Iterator[pl.DataFrame]:
        match part.format:
            case "csv":
                self.separator = find_separator(part, self._wanted)
                return self._data_rows(read_delimited(part, self.separator, self._wanted, skipped), skipped)
            case "excel":
                return self._data_rows(read_workbook(part, self._wanted, skipped), skipped)
            case "parquet" | "feather":
                return read_columnar(part)
            case "images":
                return iter([read_images(Path(part.name), part.images)])
            case "json":
                return map(with_task_data, read_json(part, skipped))
        raise InputError(f"{part.name} is LIBSVM text, but a table with named columns is needed here.")

    def _data_rows(self, batches: Iterator[pl.DataFrame], skipped: Counter[str]) -> Iterator[pl.DataFrame]:
        """Without empty rows, repeats of the header and a row of totals."""
        filtered = (_without_filler(batch, self._keep_empty, skipped) for batch in batches)
        for batch, following in pairwise(chain(filtered, [None])):
            assert batch is not None
            yield _without_total(batch, skipped) if following is None else batch


def lines_skipped(skipped: Counter[str]) -> str:
    """In a sentence, or "" if there were none."""
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in (+skipped).items())
    return f"Skipped {counted(skipped.total(), 'line')}: {reasons}." * bool(reasons)


def with_partition(batch: pl.DataFrame, part: Source) -> pl.DataFrame:
    cells = [pl.lit(value).alias(name) for name, value in part.partition.items() if name not in batch.columns]
    return batch.with_columns(cells) if cells else batch


def with_columns(batch: pl.DataFrame, names: Sequence[str], part: Source) -> pl.DataFrame:
    """The batch with the columns of the table's first rows, under the same spellings."""
    if not (absent := set(names).difference(batch.columns)):
        return batch
    if part.format == "json" or batch.is_empty():  # JSON leaves empty cells out
        others = {folded(name): batch[name] for name in batch.columns if name not in names}
        return batch.with_columns(pl.lit(others.get(folded(name))).alias(name) for name in absent)
    try:
        positions = find_columns(names, present := [name for name in batch.columns if name != LINE])
    except InputError as error:
        raise InputError(f"{part.name} differs from the first file. {error}") from None
    return batch.rename({present[index]: name for index, name in zip(positions, names, strict=True)})


def _parsed(batch: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Only where nothing is lost. If another batch keeps a column as text, joining makes text of it all."""
    texts = batch.select(pl.selectors.by_name(names, require_all=False) & pl.selectors.string())
    tops = texts.head(1000).select(pl.all().str.contains(amounts.SURELY_DECIMAL.pattern).any())
    types: dict[Any, Any] = {column.name: pl.Float64 if column[0] else pl.Int64 for column in tops}
    numbers = texts.cast(types, strict=False)

    def is_faithful(text: pl.Series, parsed: pl.Series) -> bool:
        if parsed.dtype == pl.Int64:
            return parsed.cast(pl.String).equals(text.replace("", None) if parsed.has_nulls() else text)
        return not parsed.has_nulls() or cells.is_missing(text.filter(parsed.is_null())).all()

    faithful = parallel_map(lambda pair: is_faithful(*pair), zip(texts, numbers, strict=True))
    # Without rechunking, joining the batches would copy them all.
    return pl.DataFrame(
        batch.to_dict() | {column.name: column for column in compress(numbers, faithful)}
    ).rechunk()


def _without_filler(batch: pl.DataFrame, keep_empty: bool, skipped: Counter[str]) -> pl.DataFrame:
    # Each column narrows the suspects, so few rows are ever looked at in full.
    suspects, names = batch, [name for name in batch.columns if name != LINE]
    for name in names:
        if len(suspects):
            text = cells.as_text(suspects[name]).fill_null("").str.strip_chars(" \t\xa0\ufeff")
            suspects = suspects.with_columns(text).filter(text.is_in(["", name] if len(names) > 1 else [""]))
    if suspects.is_empty():
        return batch
    # Where every row must be answered, a cell or two that spell their column's name make no header.
    named = suspects.select(pl.sum_horizontal(pl.selectors.by_name(names) != "")).to_series()
    repeats, empty = named > keep_empty * len(names) / 2, (named == 0) & (not keep_empty)
    if keep_empty and len(lines := suspects[LINE].filter(named == 0)):
        others = f", like {len(lines) - 1:,} more," * (len(lines) > 1)
        warnings.warn(
            f"Line {lines[0]}{others} has only empty cells, and is predicted all the same.", stacklevel=2
        )
    skipped.update({REPEATS: int(repeats.sum()), EMPTY: int(empty.sum())})
    return batch.join(suspects.filter(repeats | empty), LINE, how="anti", maintain_order="left")


def _without_total(batch: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    lead = next((column for column in batch.drop(LINE) if len(column) and column[-1] not in (None, "")), None)
    if lead is None or lead.dtype != pl.String:
        return batch
    if batch.width < 4 and not (batch.width == 3 and lead.tail(2).head(1).str.contains(r"^[-\d.,]+$").any()):
        return batch  # it may be the text or the label of a real row
    if lead.str.contains(_TOTAL).arg_true().to_list() != [len(batch) - 1]:
        return batch
    warnings.warn(f"Line {batch[LINE][-1]} is taken for a row of totals, and left out.", stacklevel=2)
    skipped[TOTALS] += 1
    return batch.head(-1)
