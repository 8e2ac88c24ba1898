"""Cross-validation by reweighting, which copies no data and treats integer weights as repeated rows."""

from dataclasses import replace

import numpy as np

from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.matrix import Matrix
from steadfit.solve.data.shard import Shard
from steadfit.solve.problem import Problem

N_FOLDS = 5
_ENOUGH_HELD_OUT = 4000  # rows; past this, more folds cost more than they tell


def folds(problem: Problem) -> list[tuple[Problem, Problem]]:
    """Pairs of a problem to train on and one to test on."""
    dealt = problem.rows.map(_deal)
    pairs = []
    for fold in range(min(N_FOLDS, -(-N_FOLDS * _ENOUGH_HELD_OUT // problem.survey.n_rows))):
        held = dealt.total(_held_share, fold)
        if 0 < held < 1 - 1e-12:
            pairs.append((problem.on(dealt.map(_train, fold, 1 - held)), problem.on(dealt.map(_test, fold))))
    return pairs or [(problem, problem)]


def deal(matrix: Matrix, y: Array, weights: Array, scale: Array) -> Array:
    """Fold ids, stratified by label. Equal rows with equal labels are one group. Weight 0 goes last."""
    probe = matrix.matvec(np.random.default_rng(0).standard_normal(matrix.shape[1]) * scale)
    label = np.where(weights > 0, y if y.ndim == 1 else y.argmax(axis=1), 1e300)
    return Folds.of(probe.astype(np.float32) + 1j * label, label).ids


def _deal(shard: Shard) -> tuple[Shard, Array, Array]:
    """Each row's group has copies with the numbers from one array up to the other."""
    ids = deal(shard.centred.matrix, shard.y, shard.weights, shard.centred.scale)
    counts = np.bincount(ids, shard.copies)
    return shard, (counts.cumsum() - counts)[ids], counts.cumsum()[ids]


def _held_weights(dealt: tuple[Shard, Array, Array], fold: int) -> Array:
    """Copy number c goes to fold c mod `N_FOLDS`: a table of few different rows needs each in every fit."""
    shard, starts, ends = dealt
    held = np.ceil((ends - fold) / N_FOLDS) - np.ceil((starts - fold) / N_FOLDS)
    return shard.weights * (held / np.maximum(ends - starts, 1))


def _held_share(dealt: tuple[Shard, Array, Array], fold: int) -> float:
    return float(_held_weights(dealt, fold).sum())


def _train(dealt: tuple[Shard, Array, Array], fold: int, total: float) -> Shard:
    shard = dealt[0]
    return replace(shard, weights=(shard.weights - _held_weights(dealt, fold)) / total)


def _test(dealt: tuple[Shard, Array, Array], fold: int) -> Shard:
    return replace(dealt[0], weights=_held_weights(dealt, fold))
