"""One matrix whose dense and sparse columns stay apart, so that each kind is multiplied at its own speed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array


@dataclass(frozen=True)
class Blocks:
    """[dense, sparse]. The dense block may have no columns."""

    dense: Array
    sparse: sp.csr_array | None = None

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.dense[rows], None if self.sparse is None else self.sparse[rows])

    def __matmul__(self, W: Array) -> Array:
        product = self.dense @ W[: self.dense.shape[1]]
        return product if self.sparse is None else product + self.sparse @ W[self.dense.shape[1] :]

    def rmatvec(self, U: Array) -> Array:
        """Xᵀ @ U."""
        return (
            self.dense.T @ U if self.sparse is None else np.concatenate([self.dense.T @ U, self.sparse.T @ U])
        )

    def squared(self) -> Self:
        return type(self)(self.dense**2, None if self.sparse is None else self.sparse**2)
