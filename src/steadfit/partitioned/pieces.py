"""A table cut into pieces that a worker can read by itself, in bounded memory."""

import io
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from steadfit.errors import InputError
from steadfit.tables.cells import Conventions
from steadfit.tables.files.columnar import COLUMNAR, read_rows, row_ranges
from steadfit.tables.files.source import Source, files_matching, partition_of
from steadfit.tables.files.table import Table, with_columns, with_partition
from steadfit.tables.roles import Roles

_MEMORY_FOR_A_BYTE = 5
_COMPRESSION_RATIO = 4
_SURELY_FITS = 2**29


@dataclass(frozen=True)
class Layout:
    """What the first file has told about the table."""

    columns: list[str]
    roles: Roles
    conventions: Conventions
    encoding: str | None


@dataclass(frozen=True)
class Piece:
    """Some `rows` of a Parquet or Feather file, or the whole of a file in another format."""

    path: Path
    rows: range | None
    layout: Layout
    partition: dict[str, str]

    def batches(
        self, only: Sequence[str] = (), skipped: Counter[str] | None = None
    ) -> Iterator[tuple[int, pl.DataFrame]]:
        """Each batch with the number of rows before it. It may lack the columns that are not in `only`."""
        done = 0
        with Source(self.path, self.layout.encoding) as source:
            source.partition = self.partition
            table = Table(source, self.layout.roles.columns) if self.rows is None else None
            for batch in (
                table.batches()
                if table
                else [with_partition(read_rows(source, self.rows or range(0), only), source)]
            ):
                if len(batch):
                    yield done, with_columns(batch, only or self.layout.columns, source)
                    done += len(batch)
        if table and skipped is not None:
            skipped.update(table.skipped)


def pieces_of(pattern: Path, layout: Layout) -> list[Piece]:
    pieces = []
    for path in files_matching(pattern):
        if not path.is_file():
            raise InputError("Workers cannot read a pipe. Save the table to a file that they can all reach.")
        with Source(path, "latin-1") as source:
            spans = row_ranges(source) if source.format in COLUMNAR else [None]
        pieces += [Piece(path.resolve(), rows, layout, partition_of(path, str(pattern))) for rows in spans]
    return pieces


def exceeds_memory(pattern: Path) -> bool:
    """Whether fitting these files in one process would take more memory than there is."""
    need = _MEMORY_FOR_A_BYTE * sum(_table_bytes(path) for path in files_matching(pattern) if path.is_file())
    return need > _SURELY_FITS and need > _memory()


def _table_bytes(path: Path) -> int:
    """Roughly. LIBSVM text and workbooks count for nothing, as workers could not stream them."""
    with Source(path, "latin-1") as source, source.binary() as file:
        size = path.stat().st_size * (1 if isinstance(file, io.BufferedReader) else _COMPRESSION_RATIO)
        if source.format not in COLUMNAR:
            return size if source.format in ("csv", "json") else 0
        n_rows, top = row_ranges(source)[-1].stop, read_rows(source, range(1_000))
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
