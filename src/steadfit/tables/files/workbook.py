"""Excel and OpenDocument workbooks."""

import io
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.files.header import ABOVE, LINE, NOTES, ROWS_SEARCHED, column_names, find_header, matches
from steadfit.tables.files.source import Source
from steadfit.tables.frames import from_objects
from steadfit.wording import listed

_FAR_BELOW = 1_000


def read_workbook(source: Source, wanted: Sequence[str], skipped: Counter[str]) -> Iterator[pl.DataFrame]:
    sheet, index, header = _find_sheet(source, wanted)
    rows = sheet.to_python(preserve_errors=True, empty_as_none=True)[index + 1 :]
    first_line = (sheet.start or (0, 0))[0] + index + 2
    skipped[ABOVE] += first_line - 2
    columns = [_column(values) for values in zip(*rows, strict=True)] or [_column(()) for _ in header]
    used = _table_columns(header, columns)
    if any(column.count() for column in compress(columns, ~used)):
        warnings.warn(
            f"Cells beside the table in {source.name} have no header, and are left out.", stacklevel=2
        )
    frame = pl.DataFrame(
        dict(zip(column_names([*compress(header, used)], wanted), compress(columns, used), strict=True))
    )
    counts = frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    filled = np.flatnonzero(counts)
    # Lone cells below the last empty line are notes, and so is anything far below.
    steps, is_lone = np.diff(filled, prepend=-1), (counts[filled] == 1) & (frame.width > 2)
    are_notes = np.logical_and.accumulate(is_lone[::-1])[::-1]
    apart = np.cumsum((steps > _FAR_BELOW) | ((steps > 1) & are_notes)) > 0
    if apart.any():
        where = f"From line {first_line + filled[apart][0]} on, the cells of {source.name}"
        warnings.warn(f"{where} stand apart from the table, and are left out.", stacklevel=2)
        skipped[NOTES] += int(apart.sum())
    yield frame.head(filled[~apart].max(initial=-1) + 1).with_row_index(LINE, first_line)


def _find_sheet(source: Source, wanted: Sequence[str]) -> tuple[CalamineSheet, int, list[str | None]]:
    """The visible sheet that names the most `wanted` columns, or else the widest; and its header."""
    found, problems = [], []
    try:
        with source.binary() as file:
            book = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
    except CalamineError:
        raise InputError(
            f"{source.name} is not a workbook that can be read. If it is a zip archive, unpack it first."
        ) from None
    for name in [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        except CalamineError as error:
            mend = " Delete the cells far from its table." * ("limit" in str(error))
            problems.append(f"Sheet {name!r} of {source.name} cannot be read: {error}.{mend}")
            continue
        if top := [cells.as_text(_column(row)).to_list() for row in sheet.to_python(nrows=ROWS_SEARCHED)]:
            found.append((sheet, index := find_header(top, wanted), top[index]))
    best = max(found, key=lambda each: _fitness(each[2], wanted), default=None)
    if best is None or (problems and not matches(best[2], wanted)):
        raise InputError(problems[0] if problems else f"{source.name} is empty.")
    if twins := [each[0].name for each in found if each is not best and each[2] == best[2]]:
        problems.append(f"Only sheet {best[0].name!r} of {source.name} is read, and not {listed(twins)}.")
    for problem in problems:
        warnings.warn(problem, stacklevel=2)
    return best


def _fitness(header: Sequence[str | None], wanted: Sequence[str]) -> tuple[int, int]:
    named, width = matches(header, wanted), sum(map(bool, header))
    return named, min(width, 2) if named else width


def _column(values: Sequence[Any]) -> pl.Series:
    """A sheet holds every number as a float, and an error such as #N/A is what its CSV would show."""
    if len(set(map(type, values)) - {type(None)}) > 1 or isinstance(
        next(filter(None, values), None), CellError
    ):
        values = [
            value.value if isinstance(value, CellError) else None if value == "" else value
            for value in values
        ]
    column = from_objects(values)
    is_whole = column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 2**53)).all()
    return column.cast(pl.Int64) if is_whole else column


def _table_columns(header: Sequence[str | None], columns: list[pl.Series]) -> Any:
    """Those with a name, and filled ones without that touch them, as the index that pandas writes does."""
    named = np.array([bool(name and name.strip()) for name in header])
    filled = np.array([column.count() > 0 for column in columns])
    runs = np.cumsum(~(named | filled))
    return named | (filled & np.isin(runs, runs[named]))
