"""Writing tables in the format that the file's name asks for. Text never becomes a formula."""

import gzip
import io
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import date, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from steadfit.atomic import replacing
from steadfit.errors import InputError
from steadfit.tables.cells import as_text

# A spreadsheet takes all of these for formulas, "-ve" too. A signed number is none.
_FORMULA = r"^\s*([=@]|[-+].)"
_SIGNED_NUMBER = r"^\s*[-+][\d.,\s]+([eE][-+]?\d+)?%?$"

_MOST_SHEET_ROWS, _MOST_CELL_CHARACTERS = 1_048_575, 32_767


def write_table(
    batches: Iterable[pl.DataFrame],
    path: Path | None,
    *,
    for_people: bool = False,
    as_json: bool = False,
    lay_out: Callable[[Any, Any], None] | None = None,
    **dialect: Any,
) -> None:
    """Write one batch at a time: to standard output, as CSV in that `dialect`, if there is no `path`.

    A file `for_people` says to Excel that it is UTF-8, with a mark that some programs trip over.
    `lay_out` is given a workbook and its filled sheet.
    """
    suffixes = [suffix.lower() for suffix in path.suffixes] if path else []
    with ExitStack() as stack:
        file: Any = stack.enter_context(replacing(path)) if path else sys.stdout.buffer
        if isinstance(file, io.RawIOBase):  # under `python -u`, where a write may silently stop short
            file = stack.enter_context(open(file.fileno(), "wb", closefd=False))
        if suffixes[-1:] == [".gz"]:
            file = stack.enter_context(gzip.GzipFile("", "wb", 3, file, mtime=0))
            suffixes.pop()
        match [".jsonl"] if as_json else suffixes[-1:]:
            case [".parquet"]:
                _write_parquet(batches, file)
            case [".xlsx"]:
                _write_excel(batches, file, lay_out)
            case [".jsonl" | ".ndjson"]:
                for batch in batches:
                    texts = map(as_text, batch.select(pl.selectors.binary()))
                    file.write(batch.with_columns(texts).write_ndjson().encode())
            case other:
                _write_delimited(
                    batches, file, {"separator": "\t"} if other == [".tsv"] else dialect, for_people
                )
        file.flush()


def is_delimited(path: Path) -> bool:
    return not path.name.lower().removesuffix(".gz").endswith((".parquet", ".xlsx", ".jsonl", ".ndjson"))


def unguarded(cells: pl.Series) -> pl.Series:
    """Cells without the apostrophe that kept them from being formulas."""
    return cells.str.replace(r"^'(\s*[-+=@])", "$1")


def _guarded(cells: pl.Series) -> pl.Series:
    runs = cells.str.contains(f"(?s){_FORMULA}") & ~cells.str.contains(_SIGNED_NUMBER)
    return ("'" + cells).zip_with(runs.fill_null(False), cells).alias(cells.name)


def _write_delimited(
    batches: Iterable[pl.DataFrame], file: Any, dialect: dict[str, Any], for_people: bool
) -> None:
    for count, batch in enumerate(batches):
        safe = pl.DataFrame(
            [_guarded(column) if column.dtype == pl.String else column for column in _flat(batch)]
        )
        safe = safe.with_columns(pl.selectors.string().replace("", None))  # or it would be written as ""
        safe.columns = _guarded(pl.Series(batch.columns)).to_list()
        text = safe.write_csv(include_header=not count, **dialect)
        # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
        file.write(text.encode("utf-8-sig" if for_people and not count and not text.isascii() else "utf-8"))


def _flat(batch: pl.DataFrame) -> pl.DataFrame:
    """With text for the types that a cell cannot hold, and for categories, which must be guarded as text."""
    plain = pl.selectors.numeric() | pl.selectors.string() | pl.selectors.boolean() | pl.selectors.date()
    return batch.with_columns(map(as_text, batch.select(~plain - pl.selectors.datetime(time_zone=None))))


def _write_parquet(batches: Iterable[pl.DataFrame], file: Any) -> None:
    """polars cannot append to a Parquet file, but it joins files without holding them."""
    with TemporaryDirectory() as folder:
        parts: list[Path] = []
        for batch in batches:
            parts.append(Path(folder, str(len(parts))))
            # Parquet has no type for an object without keys.
            keyless = [column for column in batch if "Struct({})" in str(column.dtype)]
            batch.with_columns(map(as_text, keyless)).write_ipc(parts[-1])
        pl.concat(map(pl.scan_ipc, parts), how="diagonal_relaxed").sink_parquet(file)


def _write_excel(
    batches: Iterable[pl.DataFrame], file: Any, lay_out: Callable[[Any, Any], None] | None
) -> None:
    import xlsxwriter

    options = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "in_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with xlsxwriter.Workbook(content := io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        # The general `write` would still take {=...} for a formula.
        sheet.add_write_handler(str, _write_text)
        sheet.add_write_handler(int, _write_long_integer)
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.add_write_handler(date, partial(_write_date, day))
        sheet.add_write_handler(datetime, partial(_write_date, None))
        done = 0
        for batch in batches:
            if done + len(batch) > _MOST_SHEET_ROWS:
                raise InputError(
                    f"A sheet holds {_MOST_SHEET_ROWS:,} rows at most. Write CSV or Parquet instead."
                )
            sheet.write_row(0, 0, batch.columns, book.add_format({"bold": True}))
            for index, row in enumerate(_flat(batch).fill_nan(None).iter_rows(), done + 1):
                sheet.write_row(index, 0, row)
            done += len(batch)
        if lay_out:
            lay_out(book, sheet)
    file.write(content.getbuffer())


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int:
    # A longer text would be reported as a failure, and the rest of its row left out.
    return sheet.write_string(row, column, text[:_MOST_CELL_CHARACTERS], *style)


def _write_date(style: Any, sheet: Any, row: int, column: int, day: date, *_: Any) -> int:
    """Spreadsheets have no dates before 1900, and miscount in that year."""
    return (
        sheet.write_datetime(row, column, day, style)
        if day.year > 1900
        else _write_text(sheet, row, column, str(day))
    )


def _write_long_integer(sheet: Any, row: int, column: int, number: int, *style: Any) -> int | None:
    """A spreadsheet keeps 15 digits of a number. None leaves a shorter one to the usual way."""
    return sheet.write_string(row, column, str(number), *style) if abs(number) >= 10**15 else None
