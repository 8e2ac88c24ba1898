"""Rows as numbers, before a learner has said in which form it wants them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array

if TYPE_CHECKING:
    from steadfit.tables.encoder import Encoder

DenseOrSparse: TypeAlias = Any

UNKNOWN = -1


@dataclass(frozen=True)
class Features:
    """Three blocks with the same rows.

    `numbers` is dense, with NaN for a missing cell. `codes` has a column for each category column:
    the position of the cell's level, commonest first, or -1 for a rare or unseen one. `sparse` is
    TF-IDF of the text columns, or a sparse matrix as it was given. `ids` has a key for each row
    under the name of each column that may name an item, and `pixels` a miniature of each image;
    only fitting reads them.
    """

    numbers: Array
    codes: Array
    sparse: sp.csr_array | None = None
    encoder: Encoder | None = None
    ids: dict[str, Array] = field(default_factory=dict)
    pixels: tuple[Array, ...] = ()

    @classmethod
    def of(cls, X: DenseOrSparse) -> Features:
        """Wrap a float array or a CSR matrix, without a copy."""
        no_codes = np.empty((X.shape[0], 0), np.int32)
        if isinstance(X, np.ndarray):
            return cls(X, no_codes)
        return cls(np.empty((X.shape[0], 0), X.dtype), no_codes, X)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Array | slice) -> Features:
        sparse = None if self.sparse is None else self.sparse[rows]
        ids = {name: keys[rows] for name, keys in self.ids.items()}
        pixels = tuple(own[rows] for own in self.pixels)
        return replace(
            self, numbers=self.numbers[rows], codes=self.codes[rows], sparse=sparse, ids=ids, pixels=pixels
        )

    @property
    def level_counts(self) -> list[int]:
        """How many levels each column of `codes` has."""
        return [len(column.levels) for column in self.encoder.categories] if self.encoder else []

    @property
    def width(self) -> int:
        """The number of columns in all three blocks."""
        return (
            self.numbers.shape[1] + self.codes.shape[1] + (0 if self.sparse is None else self.sparse.shape[1])
        )

    @property
    def unread(self) -> Array:
        """Marks the rows of a table of images whose image is missing or broken."""
        if self.encoder and self.encoder.images and self.encoder.images == self.encoder.used:
            return np.isnan(self.numbers).min(axis=1)
        return np.zeros(len(self), bool)

    def sparse_columns_in_use(self) -> Array | None:
        """If a matrix has more columns than entries, as a hashed one has, those that hold any."""
        is_hashed = self.sparse is not None and not self.encoder and 0 < self.sparse.nnz < self.width
        return np.unique(self.sparse.indices) if is_hashed else None  # type: ignore[union-attr]

    def with_sparse_columns(self, columns: Array | None) -> Features:
        return self if columns is None else Features.of(sp.csr_array(self.for_trees())[:, columns])

    def for_trees(self) -> DenseOrSparse:
        """The blocks side by side, with NaN for what is missing or unknown; CSR if a block is."""
        dense = self.numbers
        if self.codes.shape[1]:
            dense = np.hstack([dense, np.where(self.codes == UNKNOWN, np.nan, self.codes)])
        return side_by_side([dense] if self.sparse is None else [dense, self.sparse])


def side_by_side(blocks: list[DenseOrSparse]) -> DenseOrSparse:
    """Join blocks of columns: dense if all of them are, else CSR. A lone block is not copied."""
    filled = [block for block in blocks if block.shape[1]] or blocks[:1]
    if len(filled) == 1:
        return filled[0]
    if all(isinstance(block, np.ndarray) for block in filled):
        return np.hstack(filled)
    return sp.hstack([sp.csr_array(block) for block in filled], format="csr")
