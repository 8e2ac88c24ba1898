"""LIBSVM text: a label, then `index:value` pairs.

Index i is always column i. Guessing whether a file counts from 0 or from 1 would shift the
columns of any file that happens to leave index 0 out.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse as sp

from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.files.source import Source
from steadfit.tables.limits import MAX_SPARSE_COLUMNS

FEATURES = "features"

_PAIRS_SHOWN = 60


def read_libsvm(source: Source, width: int | None = None) -> Iterator[tuple[pl.Series, sp.csr_array]]:
    """Batches of labels and rows. Given a `width`, indices past it are dropped."""
    for part in source.parts():
        yield from _batches(part, width)


def _batches(source: Source, width: int | None) -> Iterator[tuple[pl.Series, sp.csr_array]]:
    done = 0
    for block in source.blocks():
        text = pl.col("text")
        lines = pl.DataFrame({"text": block}).with_row_index("line", done + 1)
        lines = lines.with_columns(text.str.replace(r"#.*", "").str.strip_chars()).filter(text != "")
        done += len(block)
        if len(lines):
            labels = lines["text"].str.extract(r"^([^\s:]+)(?:\s|$)").rename("label")
            yield labels, _matrix(_pairs(lines, source), len(lines), width)


def read_whole_libsvm(source: Source, width: int | None = None) -> tuple[pl.Series, sp.csr_array]:
    labels, blocks = zip(*read_libsvm(source, width), strict=True)
    widest = max(block.shape[1] for block in blocks)
    for block in blocks:
        block.resize(block.shape[0], widest)
    return pl.concat(labels), sp.vstack(blocks, format="csr")


def _pairs(lines: pl.DataFrame, source: Source) -> pl.DataFrame:
    pair = pl.col("text").str.replace(r"^([^\s:]+(\s+|$))?(qid:\d+)?", "").str.extract_all(r"\S+")
    halves = pl.col("pair").str.splitn(":", 2).struct
    pairs = (
        lines.lazy()
        .with_row_index("row")
        .select("row", "line", pair=pair)
        .explode("pair")
        .drop_nulls()
        .with_columns(
            index=halves[0].cast(pl.Int64, strict=False), value=halves[1].cast(pl.Float64, strict=False)
        )
        .collect()
    )
    sound = pl.col("index").is_between(0, MAX_SPARSE_COLUMNS) & pl.col("value").is_finite()
    if len(bad := pairs.filter(~sound.fill_null(False))):
        raise InputError(
            f"Line {bad['line'][0]} of {source.name} has {bad['pair'][0][:40]!r} where LIBSVM text needs "
            f"index:number, with an index from 0 to {MAX_SPARSE_COLUMNS:,}."
        )
    row, index = pl.col("row"), pl.col("index")
    unsorted = pairs.select(((row == row.shift()) & (index <= index.shift())).any()).item()
    if unsorted and len(bad := pairs.filter(pl.struct(row, index).is_duplicated())):
        raise InputError(f"Line {bad['line'][0]} of {source.name} has the index {bad['index'][0]} twice.")
    return pairs


def _matrix(pairs: pl.DataFrame, n_rows: int, width: int | None) -> sp.csr_array:
    if width is not None:
        pairs = pairs.filter(pl.col("index") < width)
    rows, columns = (pairs[name].to_numpy().astype(np.int32) for name in ("row", "index"))
    shape = (n_rows, width or int(columns.max(initial=0)) + 1)
    return sp.csr_array((pairs["value"].to_numpy(), (rows, columns)), shape=shape)


def as_cells(X: sp.csr_array) -> pl.DataFrame:
    """Each row's first pairs as text, by which a person can judge it and an answer can find it."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    kept = np.arange(X.nnz) - X.indptr[rows] < _PAIRS_SHOWN
    pairs = pl.DataFrame(
        {"row": rows[kept], "index": X.indices[kept], "value": cells.as_text(pl.Series(X.data[kept]))}
    )
    texts = pairs.group_by("row").agg(pl.format("{}:{}", "index", "value").str.join(" ").alias(FEATURES))
    return (
        pl.DataFrame({"row": np.arange(X.shape[0])})
        .join(texts, "row", "left", maintain_order="left")
        .drop("row")
    )
