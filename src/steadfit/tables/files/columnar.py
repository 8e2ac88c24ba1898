"""Parquet and Feather."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from steadfit.errors import InputError
from steadfit.tables.files.header import LINE
from steadfit.tables.files.source import Source
from steadfit.tables.frames import as_polars

COLUMNAR = ("parquet", "feather")

_CELLS_IN_A_BATCH = 2**22


def read_columnar(source: Source) -> Iterator[pl.DataFrame]:
    # One scan of the whole file would read far ahead, and keep all that it had mapped.
    return (read_rows(source, rows) for rows in row_ranges(source))


def row_ranges(source: Source) -> list[range]:
    """The rows of the file, cut into batches. A file with no rows has one empty batch."""
    with _scan(source) as scan:
        n_rows = scan.select(pl.len()).collect().item()
        step = max(1_000, _CELLS_IN_A_BATCH // max(1, len(scan.collect_schema())))
    return [range(start, min(start + step, n_rows)) for start in range(0, max(n_rows, 1), step)]


def read_rows(source: Source, rows: range, only: Sequence[str] = ()) -> pl.DataFrame:
    with _scan(source) as scan:
        scan = scan.slice(rows.start, len(rows)).with_row_index(LINE, rows.start + 1)
        scan = scan.select(pl.selectors.by_name(LINE, *only, require_all=False)) if only else scan
        batch = scan.collect()
        # Whoever reads moments goes by their local clock, but a table that is written again keeps its zones.
        # polars cannot write one that is a bare offset.
        zoned = batch.select(pl.selectors.datetime(time_zone="*"))
        return as_polars(batch).with_columns(own for own in zoned if own.dtype.time_zone[0].isalpha())  # type: ignore[attr-defined]


@contextmanager
def _scan(source: Source) -> Iterator[pl.LazyFrame]:
    scan = pl.scan_parquet if source.format == "parquet" else pl.scan_ipc
    with source.binary() as file:
        try:
            yield scan(file)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(
                f"{source.name} is a {source.format.title()} file that is cut short or damaged."
            ) from error
