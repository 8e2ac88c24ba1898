"""The formats whose cells have types: Parquet, Excel and JSON Lines."""

import io
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import fastexcel
import polars as pl

from steadfit.errors import InputError
from steadfit.tables.files.header import LINE, ROWS_SEARCHED, column_names, find_header, matches
from steadfit.tables.files.source import Source

_CELLS_IN_A_BATCH = 2**22

# It logs each empty column, which Python would print for want of a handler.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_parquet(source: Source) -> Iterator[pl.DataFrame]:
    # One scan of the whole file would read far ahead, and keep all that it had mapped.
    return (read_parquet_rows(source, rows) for rows in parquet_batches(source))


def parquet_batches(source: Source) -> list[range]:
    """The rows of the file, cut into batches. A file with no rows has one empty batch."""
    with _scan(source) as scan:
        n_rows = scan.select(pl.len()).collect().item()
        step = max(1_000, _CELLS_IN_A_BATCH // max(1, len(scan.collect_schema())))
    return [range(start, min(start + step, n_rows)) for start in range(0, max(n_rows, 1), step)]


def read_parquet_rows(source: Source, rows: range, only: Sequence[str] = ()) -> pl.DataFrame:
    with _scan(source) as scan:
        scan = scan.select(pl.selectors.by_name(only, require_all=False)) if only else scan
        return scan.slice(rows.start, len(rows)).collect().with_row_index(LINE, rows.start + 1)


@contextmanager
def _scan(source: Source) -> Iterator[pl.LazyFrame]:
    with source.binary() as file:
        try:
            yield pl.scan_parquet(file)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(f"{source.name} is a Parquet file that is cut short or damaged.") from error


def read_excel(source: Source, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
    """The sheet that names the most `wanted` columns, or else the widest."""
    try:
        with source.binary() as file:
            book = fastexcel.read_excel(file.read())
        tops = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            .to_polars()
            .head(ROWS_SEARCHED)
            .rows()
            for name in book.sheet_names
        ]
        headers = [(sheet, find_header(top, wanted)) for sheet, top in enumerate(tops) if top]
        if not headers:
            raise InputError(f"{source.name} is empty.")
        sheet, place = max(headers, key=lambda at: _fitness(tops[at[0]][at[1]], wanted))
        frame = book.load_sheet(sheet, header_row=place, schema_sample_rows=None).to_polars()
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{source.name} is not a workbook that can be read. If it is a zip archive, unpack it first."
        ) from error
    frame.columns = column_names(tops[sheet][place], wanted)
    yield frame.with_row_index(LINE, place + 2)


def _fitness(header: Sequence[str | None], wanted: Sequence[str]) -> tuple[int, int]:
    named = matches(header, wanted)
    return named, min(len(header), 2) if named else len(header)


def read_json(source: Source) -> Iterator[pl.DataFrame]:
    """One object a line, or one array of objects."""
    blocks = source.blocks()
    if source.start.lstrip().startswith("["):
        whole = "\n".join(line for block in blocks for line in block)
        blocks = iter([[json.dumps(record) for record in _decoded(whole, source, 0)]])
    done = 0
    for block in blocks:
        numbered = {line: text for line, text in enumerate(block, done + 1) if text.strip()}
        done += len(block)
        if numbered:
            yield _objects(numbered, source)


def _objects(numbered: dict[int, str], source: Source) -> pl.DataFrame:
    texts = list(numbered.values())
    for place, (line, text) in enumerate(numbered.items()):
        if "NaN" in text or "Infinity" in text:  # Python writes these, though JSON has neither
            texts[place] = json.dumps(_decoded(text, source, line - 1))
    try:
        frame = pl.read_ndjson(io.StringIO("\n".join(texts)), infer_schema_length=None)
        return frame.with_columns(pl.Series(LINE, list(numbered)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        for line, text in numbered.items():
            _decoded(text, source, line - 1)
        reason = str(error).partition("\n")[0]
        raise InputError(f"{source.name} must hold one JSON object a line, all alike ({reason}).") from None


def _decoded(text: str, source: Source, done: int) -> list[object]:
    try:
        return json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)
    except json.JSONDecodeError as error:
        where = f"Line {done + error.lineno} of {source.name}"
        raise InputError(f"{where} is not valid JSON: {error.msg}.") from None
