"""The corrected table: the user's own, with each row's best label, its confidence and its basis."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.noise.row_findings import BASES, ClassRows, RowFindings
from steadfit.noise.task import Classification, Task
from steadfit.review.sheet import EXPLAINING, ROW, as_texts, header_for
from steadfit.tables import amounts
from steadfit.tables.columns import Number
from steadfit.tables.files.dataset import Dataset
from steadfit.tables.files.header import LINE
from steadfit.tables.files.items import Items
from steadfit.tables.files.table import Table
from steadfit.tables.files.write import is_delimited, write_table
from steadfit.tables.names import bookkeeping

BEST, CONFIDENCE, BASIS = OWN_COLUMNS = "best_label", "confidence", "basis"


def best_labels(rows: RowFindings, task: Task, verified: Array) -> pl.DataFrame:
    """By `ROW`. Classes come as codes, which are small enough to send. `verified` holds row positions."""
    shared = {
        ROW: rows.row,
        CONFIDENCE: pl.Series(rows.confidence).fill_nan(None),
        BASIS: rows.bases(verified),
    }
    if isinstance(rows, ClassRows):
        return pl.DataFrame(shared | {BEST: rows.likeliest[:, 0]})
    changes = as_texts(pl.DataFrame(rows.changes(task))).drop("expected", strict=False)
    return pl.DataFrame(shared).hstack(changes.rename(EXPLAINING | {"suggested": BEST}, strict=False))


def write_corrected(data: Dataset, best: Iterable[pl.DataFrame], task: Task, path: Path) -> None:
    """`best` has the `best_labels` of all rows, in order and in parts of any size."""
    bases = pl.Series(BASES)
    table = data.table.lines if isinstance(data.table, Items) else data.table

    def batches() -> Iterator[pl.DataFrame]:
        parts, waiting = iter(best), pl.DataFrame()
        if isinstance(data.table, Items):
            parts = iter([pl.concat(parts)[data.table.of_line]])
        for batch in _as_it_came(data, table, typed=not is_delimited(path)):
            while len(waiting) < len(batch):
                waiting = pl.concat([waiting, next(parts)], how="diagonal_relaxed")
            own, waiting = waiting.head(len(batch)), waiting.slice(len(batch))
            yield batch.with_columns(
                (task.named(own[BEST].to_numpy()) if isinstance(task, Classification) else own[BEST]).alias(
                    BEST
                ),
                # Only an answer is certain.
                (own[CONFIDENCE].cast(pl.Float64).round(4))
                .clip(0, 1 - 1e-4 * (own[BASIS] > 0))
                .alias(CONFIDENCE),
                bases.gather(own[BASIS]).alias(BASIS),
                *own.drop(ROW, *OWN_COLUMNS),
            )

    if table is None or table.separator is None:
        write_table(batches(), path, for_people=table is not None and table.source.format == "excel")
        return
    keeps_dialect = table.separator != "\t"
    write_table(
        batches(),
        path,
        for_people=table.source.encoding.lower() != "utf-8",
        separator=table.separator if keeps_dialect else ",",
        decimal_comma=keeps_dialect and amounts.mark_in(table.first.get_columns()) == "comma",
    )


def _as_it_came(data: Dataset, table: Table | None, typed: bool) -> Iterator[pl.DataFrame]:
    """For a `typed` format, the numbers of a text file become numbers. LIBSVM text gives its labels alone."""
    if table is None or data.features.encoder is None:
        yield pl.DataFrame({ROW: np.arange(data.n_rows) + 1, "label": pl.Series(data.y.tolist())})
        return
    numbers = [column.name for column in data.features.encoder.columns if isinstance(column, Number)]
    numbers += data.roles.label_columns * (not isinstance(data.classes[0], str))
    columns = list(dict.fromkeys([*table.columns, *data.columns]))
    earlier = bookkeeping(columns) & set(taken := (*OWN_COLUMNS, *EXPLAINING.values()))
    for batch in table.batches(numbers if typed else ()):
        batch = batch.with_columns(pl.lit(None).alias(name) for name in columns if name not in batch.columns)
        if len(batch):
            names = [
                name for name in dict.fromkeys([*columns, *batch.columns]) if name not in {LINE, *earlier}
            ]
            yield batch.select(pl.selectors.by_name(name).alias(header_for(name, taken)) for name in names)
