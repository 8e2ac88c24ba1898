"""Ridge regression on many targets, with the scores of every fold and a penalty chosen by them.

Squared loss is linear in the labels, so even noise only scales the fit, and the folds and targets can
share their work, which makes this several times as fast as a `Problem` for each.
"""

from collections.abc import Callable, Iterator
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas

from steadfit.arrays import Array
from steadfit.solve.steps.iterative import conjugate_gradient
from steadfit.threads import parallel_map

_MOST_STEPS = 6
_ROWS_TO_CHOOSE = 3000
_ROWS_AT_ONCE = 1024
_ACCURACY = 0.03  # of the residual; labels are far rougher


class RidgeFit(NamedTuple):
    coef: Array
    intercept: Array
    held_out: Array


class GramRidge:
    """Minimises Σ w (x·coef + intercept - target)² + alpha · coef' penalty coef, from Gram matrices."""

    def __init__(self, X: Array, weights: Array, folds: list[Array], penalty: Array | None = None) -> None:
        self.X, self.weights, self.folds, self.mean = X, weights, folds, X[:1000].mean(axis=0, dtype=float)
        self.grams = parallel_map(self._gram, folds)
        self.total = reduce(np.add, self.grams, np.zeros(()))
        jitter = 1e-11 * self.total.diagonal() + 1e-9
        self.total[np.diag_indices_from(self.total)] += jitter
        self.penalty = np.pad(np.eye(X.shape[1]) if penalty is None else penalty, (0, 1))

    def fit(self, targets: Array, first: float) -> RidgeFit:
        """The search for alpha starts at `first`."""
        weighted = self.weights[:, None] * targets
        moments = parallel_map(lambda fold: self._moment(fold, weighted), self.folds)
        moment = reduce(np.add, moments)

        @cache
        def without(fold: int, alpha: float) -> Array:
            return self._solve(self.total - self.grams[fold], moment - moments[fold], alpha)

        def loss(fold: int, alpha: float) -> float:
            coef = without(fold, alpha)
            return float(np.vdot(coef, self.grams[fold] @ coef - 2 * moments[fold]))

        alpha = _best_alpha(loss, self.folds, first)
        held_out = np.empty(targets.shape, np.float32)

        def score(fold: int) -> None:
            for rows, block in self._blocks(self.folds[fold]):
                held_out[rows] = block @ without(fold, alpha)

        parallel_map(score, range(len(self.folds)))
        coef = self._solve(self.total.copy(), moment, alpha)
        return RidgeFit(coef[:-1], coef[-1] - self.mean @ coef[:-1], held_out)

    def _blocks(self, fold: Array) -> Iterator[tuple[Array, Array]]:
        """A few of its rows at a time, centred and with the intercept's 1."""
        for rows in np.array_split(fold, 1 + len(fold) // _ROWS_AT_ONCE):
            block = np.ones((len(rows), self.X.shape[1] + 1))
            np.subtract(self.X[rows], self.mean, out=block[:, :-1])
            yield rows, block

    def _gram(self, fold: Array) -> Array:
        gram = np.zeros((self.X.shape[1] + 1,) * 2)
        for rows, block in self._blocks(fold):
            block *= np.sqrt(self.weights[rows, None])
            gram += block.T @ block
        return gram

    def _moment(self, fold: Array, weighted: Array) -> Array:
        return reduce(np.add, (block.T @ weighted[rows] for rows, block in self._blocks(fold)))

    def _solve(self, gram: Array, moment: Array, alpha: float) -> Array:
        blas.daxpy(self.penalty.ravel(), gram.ravel(), a=alpha)
        factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        return linalg.cho_solve(factor, moment, check_finite=False)


class WideRidge:
    """The same for sparse or very wide X, by conjugate gradients on the dual. It averages the folds."""

    def __init__(self, X: Any, weights: Array, folds: list[Array]) -> None:
        self.X, self.weights, self.folds = X, weights, folds

    def fit(self, targets: Array, first: float) -> RidgeFit:
        mean = np.average(targets, axis=0, weights=self.weights)
        centred = (targets - mean).astype(np.float32)

        @cache
        def without(fold: int, alpha: float) -> tuple[Array, Array]:
            dual = self._dual(centred, self.folds[fold], alpha)
            return dual, self.X[self.folds[fold]] @ (self.X.T @ dual)

        def loss(fold: int, alpha: float) -> float:
            rows = self.folds[fold]
            return float(self.weights[rows] @ np.square(without(fold, alpha)[1] - centred[rows]).sum(axis=1))

        alpha = _best_alpha(loss, self.folds, first)
        duals, scores = zip(
            *parallel_map(lambda fold: without(fold, alpha), range(len(self.folds))), strict=True
        )
        held_out = np.empty_like(centred)
        held_out[np.concatenate(self.folds)] = np.concatenate(scores) + mean
        return RidgeFit(self.X.T @ np.mean(duals, axis=0), mean, held_out)

    def _dual(self, targets: Array, left_out: Array, alpha: float) -> Array:
        """R·u for (R X X' R + alpha) u = R·targets, where R holds the roots of the weights."""
        roots = np.sqrt(self.weights, dtype=np.float32)[:, None]
        roots[left_out] = 0

        def times(flat: Array) -> Array:
            dual = flat.reshape(targets.shape)
            return (roots * (self.X @ (self.X.T @ (roots * dual))) + np.float32(alpha) * dual).ravel()

        dual = conjugate_gradient(
            times, (roots * targets).ravel(), np.ones(1, np.float32), _ACCURACY, len(roots)
        )
        return roots * dual.reshape(targets.shape)


def _best_alpha(loss: Callable[[int, float], float], folds: list[Array], first: float) -> float:
    """Walk downhill from `first` in steps of 4, judging by as many folds as hold enough rows."""
    judges = range(1 + np.searchsorted(np.cumsum([len(rows) for rows in folds[:-1]]), _ROWS_TO_CHOOSE))

    @cache
    def total(step: int) -> float:
        return sum(parallel_map(lambda fold: loss(fold, first * 4.0**step), judges))

    step, way = 0, 1 if total(1) < total(0) else -1
    while abs(step) < _MOST_STEPS and total(step + way) < total(step):
        step += way
    return first * 4.0**step
