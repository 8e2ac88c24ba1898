"""The corrected table: the user's own, with each row's best label, its confidence and its basis."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.noise.row_findings import BASES, RowFindings
from steadfit.review.sheet import ROW, header_for
from steadfit.tables import amounts
from steadfit.tables.columns import Number
from steadfit.tables.files.dataset import Dataset
from steadfit.tables.files.header import LINE
from steadfit.tables.files.items import Items
from steadfit.tables.files.table import Table
from steadfit.tables.files.write import is_delimited, write_table
from steadfit.tables.names import bookkeeping

BEST, CONFIDENCE, BASIS = OWN_COLUMNS = "best_label", "confidence", "basis"


def best_labels(rows: RowFindings, verified: Array) -> pl.DataFrame:
    """By `ROW`, and as codes, which are small enough to send. `verified` holds row positions."""
    return pl.DataFrame(
        {
            ROW: rows.row,
            BEST: rows.likeliest[:, 0],
            CONFIDENCE: rows.chances[:, 0],
            BASIS: rows.bases(verified),
        }
    )


def write_corrected(data: Dataset, best: Iterable[pl.DataFrame], classes: Array, path: Path) -> None:
    """`best` has the `best_labels` of all rows, in order and in parts of any size."""
    names, bases = pl.Series(classes.tolist()), pl.Series(BASES)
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
                names.gather(own[BEST]).alias(BEST),
                # Only an answer is certain.
                (own[CONFIDENCE].cast(pl.Float64).round(4))
                .clip(0, 1 - 1e-4 * (own[BASIS] > 0))
                .alias(CONFIDENCE),
                bases.gather(own[BASIS]).alias(BASIS),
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
    earlier = bookkeeping(columns) & set(OWN_COLUMNS)
    for batch in table.batches(numbers if typed else ()):
        batch = batch.with_columns(pl.lit(None).alias(name) for name in columns if name not in batch.columns)
        if len(batch):
            names = [
                name for name in dict.fromkeys([*columns, *batch.columns]) if name not in {LINE, *earlier}
            ]
            yield batch.select(
                pl.selectors.by_name(name).alias(header_for(name, OWN_COLUMNS)) for name in names
            )
