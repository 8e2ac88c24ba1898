"""A table cut into pieces that a worker can read by itself, in bounded memory."""

import gzip
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from steadfit.errors import InputError
from steadfit.tables.cells import Spelling
from steadfit.tables.files.source import Source, files_matching
from steadfit.tables.files.table import Table, with_columns
from steadfit.tables.files.typed import parquet_batches, read_parquet_rows
from steadfit.tables.roles import Roles

_MEMORY_FOR_A_BYTE = 5
_GZIP_RATIO = 4
_SURELY_FITS = 2**29


@dataclass(frozen=True)
class Layout:
    """What the first file has told about the table."""

    columns: list[str]
    roles: Roles
    spelling: Spelling
    encoding: str | None


@dataclass(frozen=True)
class Piece:
    """Some `rows` of a Parquet file, or the whole of a file in another format."""

    path: Path
    rows: range | None
    layout: Layout

    def batches(self, only: Sequence[str] = ()) -> Iterator[tuple[int, pl.DataFrame]]:
        """Each batch with the number of rows before it. It may lack the columns that are not in `only`."""
        done = 0
        with Source(self.path, self.layout.encoding) as source:
            for batch in self._read(source, only):
                if len(batch):
                    yield done, with_columns(batch, only or self.layout.columns, source)
                    done += len(batch)

    def _read(self, source: Source, only: Sequence[str]) -> Iterator[pl.DataFrame]:
        if self.rows is None:
            return Table(source, self.layout.roles.columns, self.layout.spelling).batches()
        return iter([read_parquet_rows(source, self.rows, only)])


def pieces_of(pattern: Path, layout: Layout) -> list[Piece]:
    pieces = []
    for path in files_matching(pattern):
        if not path.is_file():
            raise InputError("Workers cannot read a pipe. Save the table to a file that they can all reach.")
        with Source(path) as source:
            spans = parquet_batches(source) if source.format == "parquet" else [None]
        pieces += [Piece(path.resolve(), rows, layout) for rows in spans]
    return pieces


def exceeds_memory(pattern: Path) -> bool:
    """Whether fitting these files in one process would take more memory than there is."""
    need = _MEMORY_FOR_A_BYTE * sum(_table_bytes(path) for path in files_matching(pattern) if path.is_file())
    return need > _SURELY_FITS and need > _memory()


def _table_bytes(path: Path) -> int:
    """Roughly. LIBSVM text and workbooks count for nothing, as workers could not stream them."""
    with Source(path, "latin-1") as source, source.binary() as file:
        size = path.stat().st_size * (_GZIP_RATIO if isinstance(file, gzip.GzipFile) else 1)
        if source.format != "parquet":
            return size if source.format in ("csv", "json") else 0
        n_rows, top = parquet_batches(source)[-1].stop, read_parquet_rows(source, range(1_000))
    return n_rows * int(top.estimated_size()) // max(len(top), 1)


def _memory() -> float:
    """Dask also knows a container's limit."""
    try:
        from distributed.system import MEMORY_LIMIT
    except ModuleNotFoundError:
        return (
            os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
            if hasattr(os, "sysconf")
            else float("inf")
        )
    return MEMORY_LIMIT
