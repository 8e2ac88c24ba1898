"""A linear model on every row of a table: its pieces become the partitions of Dask arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.noise import Annotations
from steadfit.partitioned.census import Census, strata
from steadfit.partitioned.pieces import Piece
from steadfit.tables import Design, Encoder
from steadfit.tables.features import DenseOrSparse
from steadfit.tables.files.dataset import row_weights
from steadfit.tables.files.targets import class_codes_of, target_numbers
from steadfit.tables.files.votes import label_cells


def fit_linear(model: Any, census: Census, answers: Annotations, classes: Array | None) -> None:
    """Fit on all rows, read as the sample suggests. `answers` hold positions in the sample, and codes.

    A regression has no `classes`.
    """
    data = census.sample
    assert data.features.encoder
    design = Design.fit(data.features, weights=data.sampling_weights)
    corrected = dict(zip(data.positions[answers.row].tolist(), answers.label, strict=True))
    reader = _Reader(data.features.encoder, design, classes, corrected)
    X = _lazy(census, reader.matrix, np.dtype(float), design.matrix(data.features[:1]).shape[1])
    weights = _lazy(census, reader.weights, np.dtype(float)) if data.roles.weights else None
    model.fit(
        X, _lazy(census, reader.target, np.dtype(float if classes is None else int)), sample_weight=weights
    )
    if classes is not None:
        model.classes_ = classes[model.classes_]
    model.encoder_, model.design_ = reader.encoder, design
    model.feature_names_in_ = np.array([column.name for column in reader.encoder.columns], dtype=object)
    model.n_features_in_ = len(model.feature_names_in_)


def _lazy(census: Census, read: Callable[[Piece, int], Any], dtype: np.dtype, *width: int) -> Any:
    import dask
    import dask.array as da

    shared = dask.delayed([read], traverse=False)[0]
    blocks = [
        da.from_delayed(shared(dask.delayed(piece, traverse=False), start), (count.labelled, *width), dtype)
        for piece, start, count in zip(census.pieces, census.starts, census.counts, strict=False)
        if count.labelled
    ]
    return da.concatenate(blocks)


@dataclass(frozen=True)
class _Reader:
    """Each method reads the labelled rows of a piece."""

    encoder: Encoder
    design: Design
    classes: Array | None
    corrected: dict[int, Any]

    def matrix(self, piece: Piece, start: int) -> DenseOrSparse:
        blocks = [
            self.design.matrix(self.encoder.transform(batch, piece.layout.conventions))
            for _, batch in self._labelled(piece, [])
        ]
        return sp.vstack(blocks, format="csr") if sp.issparse(blocks[0]) else np.vstack(blocks)

    def target(self, piece: Piece, start: int) -> Array:
        roles, parts = piece.layout.roles, []
        for rows, batch in self._labelled(piece, roles.label_columns):
            column = label_cells(batch, roles, piece.layout.conventions)
            if self.classes is None:
                parts.append(target_numbers(column, piece.layout.conventions).to_numpy())
                continue
            parts.append(y := class_codes_of(self.classes, column).copy())
            for row in np.flatnonzero(np.isin(start + rows, list(self.corrected))):
                y[row] = self.corrected[start + rows[row]]
        return np.concatenate(parts)

    def weights(self, piece: Piece, start: int) -> Array:
        labels, weights = piece.layout.roles.label_columns, str(piece.layout.roles.weights)
        batches = self._labelled(piece, [*labels, weights])
        return np.concatenate([row_weights(batch[weights], piece.layout.conventions) for _, batch in batches])

    def _labelled(self, piece: Piece, only: list[str]) -> Iterator[tuple[Array, pl.DataFrame]]:
        for done, batch in piece.batches(only):
            if (kept := strata(batch, piece.layout) != "").any():
                yield done + np.flatnonzero(kept), batch.filter(kept)
