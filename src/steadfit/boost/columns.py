"""The columns of X themselves as base classifiers, which makes boosting plain coordinate descent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.boost.bins import dense


@dataclass(frozen=True)
class ColumnSum:
    """score(x) = base + sum over rounds t of x[column[t]] * moves[t]."""

    base: Array
    column: Array
    moves: Array
    n_columns: int

    @property
    def steps(self) -> Array:
        return np.abs(self.moves[:, 0])

    @property
    def coef(self) -> Array:
        """The weights after the last round, shaped (columns, outputs)."""
        coef = np.zeros((self.n_columns, len(self.base)))
        np.add.at(coef, self.column, self.moves)
        return coef

    @property
    def gains(self) -> Array:
        return np.abs(self.coef).sum(axis=1)

    @property
    def l1_norm(self) -> float:
        return float(np.abs(self.coef).sum(axis=0).max())

    def scores(self, X: Any) -> Array:
        """The scores of a dense or CSR X, shaped (rows, outputs)."""
        return X @ self.coef + self.base

    def staged_scores(self, X: Any) -> Iterator[Array]:
        """The scores after each round."""
        scores = self.base
        for column, move in zip(self.column, self.moves, strict=True):
            scores = scores + np.outer(dense(X[:, column]), move)
            yield scores


class _SignedColumn(NamedTuple):
    column: int
    signs: Array


@dataclass(frozen=True)
class GivenColumns:
    """Base classifiers x[j] for the columns j of a dense or CSR X, and, with `negations`, -x[j] too."""

    negations: bool = True
    exact: bool = True

    def propose(
        self, data: Any, gradient: Array, curvature: Array, rng: np.random.Generator
    ) -> tuple[_SignedColumn, Callable[[Array, float], None]]:
        correlations = -gradient @ data
        signs = np.sign(correlations) if self.negations else (correlations > 0) * 1.0
        column = int(np.argmax((signs * correlations).sum(axis=0)))
        member = _SignedColumn(column, signs[:, column].copy())
        return member, partial(self.add, member, data)

    def add(self, member: _SignedColumn, data: Any, scores: Array, step: float) -> None:
        scores += np.outer(step * member.signs, dense(data[:, member.column]))

    def assemble(self, data: Any, start: Array, members: list[_SignedColumn], steps: Array) -> ColumnSum:
        signs = np.reshape([member.signs for member in members], (-1, len(start)))
        columns = np.array([member.column for member in members], np.int64)
        return ColumnSum(start, columns, steps[:, None] * signs, data.shape[1])
