"""The matrix that a linear model sees: [X − centre, 1], never formed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steadfit.arrays import Array
from steadfit.matrix.matrix import Dense, Matrix


@dataclass(frozen=True)
class Centred:
    """Weights have one row a column of X, then one for the intercept unless `centre` is None."""

    matrix: Matrix
    centre: Array | None
    scale: Array  # 1 / each column's spread: Gram matrices are of scaled columns, so that float32 holds them
    outputs: int = 1
    subtract_first: bool = False  # an offset that dwarfs the spread would cancel the scores' digits

    def columns(self, which: Array) -> "Centred":
        centre = None if self.centre is None else self.centre[which]
        return replace(self, matrix=self.matrix.columns(which), centre=centre, scale=self.scale[which])

    def matvec(self, W: Array) -> Array:
        coef, offset = self._uncentred(W)
        if not self.subtract_first and W.ndim == 1:
            return self.matrix.matvec(coef) + offset
        scores = self.new_scores()
        for rows, block in self._blocks:
            scores[rows] = self._centred(block).matvec(coef) + offset
        return scores

    def sweep(self, W: Array | None, scores: Array, respond: Callable[[slice, Array], Array]) -> Array:
        """Aᵀ respond(rows, scores[rows]), first filling `scores` with A W unless W is None.

        It goes block by block, so that both products share one trip to memory.
        """
        coef, offset = (None, 0.0) if W is None else self._uncentred(W)
        product, total = None, 0.0
        for rows, block in self._blocks:
            block = self._centred(block)
            if coef is not None:
                np.add(block.matvec(coef), offset, out=scores[rows])
            response = respond(rows, scores[rows])
            part = block.rmatvec(response)
            product = part if product is None else np.add(product, part, out=product)
            if self.centre is not None:
                total += response.sum(axis=0)
        assert product is not None
        if self.centre is None:
            return product
        if not self.subtract_first:
            product -= np.multiply.outer(self.centre, total)
        return np.concatenate([product, [total]])

    def gram(self, weights: Array, dtype: type = float) -> Array:
        """Aᵀ diag(weights) A, on scaled columns."""
        return self.matrix.gram(weights, self.centre, self.scale, dtype)

    def dense_rows(self, rows: Array, dtype: type = float) -> Array:
        """Those rows of A, on scaled columns."""
        out: Array = np.ones((len(rows), len(self.scale) + (self.centre is not None)), dtype)
        self.matrix.gather(rows, np.ones(len(rows)), self._origin, self.scale, out)
        return out

    def new_scores(self) -> Array:
        n = self.matrix.shape[0]
        # Class by class in memory: NumPy sums along a short axis slowly.
        return np.empty(n) if self.outputs == 1 else np.empty((n, self.outputs), order="F")

    @cached_property
    def row_norms(self) -> Array:
        """The squared length of each row, on scaled columns."""
        return self.matrix.row_norms(self._origin, self.scale) + (self.centre is not None)

    @property
    def _origin(self) -> Array:
        return np.zeros_like(self.scale) if self.centre is None else self.centre

    @cached_property
    def _blocks(self) -> list[tuple[slice, Matrix]]:
        return [(rows, self.matrix.rows(rows)) for rows in self.matrix.blocks(self.outputs)]

    def _centred(self, block: Matrix) -> Matrix:
        return block.minus(self._origin) if self.subtract_first and isinstance(block, Dense) else block

    def _uncentred(self, W: Array) -> tuple[Array, Array | float]:
        if self.centre is None:
            return W, 0.0
        return W[:-1], W[-1] if self.subtract_first else W[-1] - self.centre @ W[:-1]
