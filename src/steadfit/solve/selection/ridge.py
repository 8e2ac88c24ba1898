"""Ridge regression on many targets, with the scores of every fold and a penalty chosen by them.

Squared loss is linear in the labels, so even noise only scales the fit, and the folds and targets can
share their work, which makes this several times as fast as a `Problem` for each.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import linalg
from scipy.linalg import blas

from steadfit.arrays import Array
from steadfit.solve.selection.row_products import DenseRowProducts, SparseRowProducts
from steadfit.solve.selection.shifted import Replayed, Step, solution, steps_of
from steadfit.threads import parallel_map

Judge = TypeVar("Judge")

_MOST_STEPS = 6
_ROWS_TO_CHOOSE, _TARGETS_TO_CHOOSE = 3000, 16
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

        alpha = _best_alpha(loss, _judges(self.folds), first)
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
    """The same for sparse or very wide X, by conjugate gradients on the dual. It averages the folds.

    Each pair of a target and a fold is a lane, and one pass over X serves a batch of lanes.
    """

    def __init__(self, X: Any, weights: Array, folds: list[Array]) -> None:
        self.X, self.weights, self.folds = X, weights, folds
        self.products = DenseRowProducts(X) if isinstance(X, np.ndarray) else SparseRowProducts(X)
        self.roots, self.fold_of = np.sqrt(weights, dtype=np.float32), np.full(len(weights), -1)
        for fold, rows in enumerate(folds):
            self.fold_of[rows] = fold

    def fit(self, targets: Array, first: float) -> RidgeFit:
        mean = self.weights @ targets / self.weights.sum()
        centred = np.subtract(targets, mean, out=np.empty(targets.shape, np.float32)).T
        alpha = self._alpha(centred, first)
        held_out, dual = np.empty(targets.shape, np.float32), np.zeros(targets.shape, np.float32)

        def solve(lanes: Array) -> tuple[Array, Array]:
            columns, folds = lanes
            solved = solution(self._steps(centred[columns], folds, alpha), 0, _ACCURACY)
            for lane, column, fold in zip(solved, columns, folds, strict=True):
                rows = self.folds[fold]
                held_out[rows, column], lane[rows] = lane[rows] + mean[column], 0
            own = np.unique(columns)
            return own, solved.T @ (columns[:, None] == own).astype(np.float32)

        for columns, sums in parallel_map(solve, self._batches(len(centred), len(self.folds))):
            dual[:, columns] += sums / len(self.folds)
        return RidgeFit(self.X.T @ dual, mean, held_out)

    def _alpha(self, targets: Array, first: float) -> float:
        """All penalties share their steps, so the search costs what the weakest that it tries does."""
        if len(targets) > _TARGETS_TO_CHOOSE:  # on average, random mixtures rank penalties as the targets do
            mixing = np.random.default_rng(0).standard_normal((len(targets), _TARGETS_TO_CHOOSE))
            targets = np.linalg.qr(mixing)[0].astype(np.float32).T @ targets
        judges, least = _judges(self.folds), first * 4.0**-_MOST_STEPS
        # The scores of these rows are kept for every step.
        rows = np.concatenate([self.folds[fold][: 4 * _ROWS_TO_CHOOSE] for fold in judges])

        def judge(lanes: Array) -> Callable[[float], float]:
            own, folds = targets[lanes[0]], lanes[1]
            wanted, weights = own[:, rows], self.weights[rows] * (self.fold_of[rows] == folds[:, None])
            steps = Replayed(self._steps(own, folds, least, rows))
            return lambda alpha: np.vdot(weights, (solution(steps, alpha - least, _ACCURACY) - wanted) ** 2)

        losses = [judge(lanes) for lanes in self._batches(len(targets), len(judges))]
        return _best_alpha(lambda loss, alpha: loss(alpha), losses, first)

    def _batches(self, n_targets: int, n_folds: int) -> list[Array]:
        """The target and the fold of each lane."""
        lanes = np.indices((n_targets, n_folds)).reshape(2, -1)
        return np.array_split(lanes, -(-lanes.shape[1] // self.products.width), axis=1)

    def _steps(
        self, targets: Array, folds: Array, alpha: float, rows: Array | slice = slice(None)
    ) -> Iterator[Step]:
        """For (R X X' R + alpha) u = R·targets, where R holds the roots of the weights outside a lane's fold.

        Of `rows`, a solution has the dual R·u for those outside the fold, and the scores for those in it.
        """
        held = self.fold_of == folds[:, None]
        roots, held = self.roots * ~held, held[:, rows]

        def times(vectors: Array) -> tuple[Array, Array]:
            product = self.products(duals := roots * vectors)
            image = duals[:, rows] + held * product[:, rows]
            product *= roots
            product += np.float32(alpha) * vectors
            return product, image

        return steps_of(times, roots * targets)


def _judges(folds: list[Array]) -> range:
    """As many folds as hold enough rows to choose by."""
    return range(1 + np.searchsorted(np.cumsum([len(rows) for rows in folds[:-1]]), _ROWS_TO_CHOOSE))


def _best_alpha(loss: Callable[[Judge, float], float], judges: Sequence[Judge], first: float) -> float:
    """Walk downhill from `first` in steps of 4."""

    @cache
    def total(step: int) -> float:
        return sum(parallel_map(lambda judge: loss(judge, first * 4.0**step), judges))

    step, way = 0, 1 if total(1) < total(0) else -1
    while abs(step) < _MOST_STEPS and total(step + way) < total(step):
        step += way
    return first * 4.0**step
