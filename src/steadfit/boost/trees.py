"""Histogram trees as base classifiers. A stump is a tree of depth 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array, aligned
from steadfit.boost.bins import Binned
from steadfit.boost.forest import Forest
from steadfit.boost.grow import (
    COLUMN,
    COPIES,
    HIGH,
    LEFT,
    LOW,
    add_leaves,
    fill,
    fill_four,
    grow,
    route,
    sum_by_leaf,
)
from steadfit.threads import parallel_map

_MAX_NODES = 65_535
_LONGEST_NEWTON_STEP = 4.0
_ROWS_FOR_THREADS = 50_000
_SKETCH = 3
_FEWEST_COLUMNS = 5  # with fewer, a tree could not find their interactions


class _Tree(NamedTuple):
    nodes: Array
    gains: Array
    values: Array


@dataclass(frozen=True)
class Trees:
    """Trees with one value per output in each leaf, so that one tree a round serves any number of classes.

    A leaf holds the Newton step -G / (H + ridge) for the sums G and H of its rows' gradients and curvatures.
    If `exact`, it holds a vote, the sign of -G, as in AdaBoost. No split leaves a side with H below
    `min_curvature`; a row of weight 1 brings at most 1/4 under the logistic loss. Each tree's splits are
    chosen on a random `row_share` and `column_share` of the table, and its leaves are valued on all rows.
    With a `max_depth` of 5.25, a quarter of the trees have depth 6.
    """

    max_depth: float = 6
    ridge: float = 1.0
    min_curvature: float = 1.0
    row_share: float = 1.0
    column_share: float = 1.0
    exact: bool = False

    def propose(
        self, data: Binned, gradient: Array, curvature: Array, rng: np.random.Generator
    ) -> tuple[_Tree, Callable[[Array, float], None]]:
        nodes, gains = self._grow(data, *self._lanes(gradient, curvature, rng), rng)
        reached = _route(nodes, data)
        sums = np.zeros((len(gradient), COPIES, len(nodes), 2))
        sum_by_leaf(reached, gradient, curvature, sums)
        sums = sums.sum(axis=1)
        residual, hessian = -sums[..., 0], sums[..., 1]
        if self.exact:
            values = np.where(residual > 0, 1.0, -1.0)
        else:
            values = residual / np.maximum(
                hessian + self.ridge, np.abs(residual) / _LONGEST_NEWTON_STEP + 1e-300
            )
        tree = _Tree(nodes, gains, values.astype(np.float32))
        return tree, partial(add_leaves, tree.values, reached)

    def _columns(self, count: int, rng: np.random.Generator) -> Array:
        return _sample_columns(count, self.column_share, rng)

    def _lanes(self, gradient: Array, curvature: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """One curvature and one or three gradients a row: what the splits are chosen on."""
        if len(gradient) == 1:
            return curvature[0], gradient
        mixing = np.eye(len(gradient), _SKETCH)
        if len(gradient) > _SKETCH:
            # A random projection keeps the gains in expectation, and its cost is the same for any classes.
            mixing = rng.standard_normal(mixing.shape)
            mixing = np.linalg.qr(mixing - mixing.mean(axis=0))[0]
        sketch = mixing.T.astype(gradient.dtype) @ gradient
        return curvature.sum(axis=0).astype(float, copy=False), sketch.astype(float, copy=False)

    def _grow(
        self, data: Binned, curvature: Array, gradient: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        rows = _sample_rows(data.shape[0], self.row_share, rng)
        columns = self._columns(data.shape[1], rng)
        depth = int(self.max_depth + (rng.random() if self.max_depth % 1 else 0))
        room = min(2 ** min(depth + 1, 16), 2 * len(rows) + 1, _MAX_NODES)
        nodes, gains = np.zeros((room, 4), np.int32), np.zeros(room)
        ridge, least = (0.0, 0.0) if self.exact else (float(self.ridge), float(self.min_curvature))
        # No bin straddles two cache lines, and pages that a shallow tree never touches cost nothing.
        histograms = aligned(min(depth, 32) + 1, data.rare.shape[1] * (1 + len(gradient)))
        cells, rule = data.cells(columns), (depth, ridge, least, self.exact)
        if len(gradient) == 1 and len(rows) == data.shape[0] >= _ROWS_FOR_THREADS:
            _fill_whole(histograms[0], data, columns, curvature, gradient, rows)
        else:
            fill(histograms[0], cells, curvature, gradient, rows)
        count = grow(
            histograms, cells, data.by_column, columns, curvature, gradient, rows, *rule, nodes, gains
        )
        return nodes[:count].copy(), gains[:count].copy()

    def add(self, member: _Tree, data: Binned, scores: Array, step: float) -> None:
        add_leaves(member.values, _route(member.nodes, data), scores, step)

    def assemble(self, data: Binned, start: Array, members: list[_Tree], steps: Array) -> Forest:
        sizes = [len(tree.nodes) for tree in members]
        roots = np.cumsum([0, *sizes], dtype=np.int32)[:-1]
        nodes = np.concatenate([np.zeros((0, 4), np.int32), *(tree.nodes for tree in members)])
        gains = np.concatenate([[], *(tree.gains for tree in members)])
        values = np.hstack([np.zeros((len(start), 0), np.float32), *(tree.values for tree in members)])
        leaf, column = nodes[:, LEFT] == 0, nodes[:, COLUMN].copy()
        if self.exact:
            gains = np.repeat(steps, sizes) * ~leaf
        return Forest(
            base=start,
            steps=steps,
            roots=roots,
            column=column,
            threshold=np.where(leaf, np.inf, data.edges[data.offsets[column] + nodes[:, HIGH]]),
            missing_left=nodes[:, LOW] == 0,
            left=np.where(
                leaf, np.arange(len(nodes), dtype=np.int32), nodes[:, LEFT] + np.repeat(roots, sizes)
            ),
            values=np.ascontiguousarray(values.T[leaf]),
            gains=np.bincount(column, gains, data.shape[1]).astype(np.float64),
        )


@dataclass(frozen=True)
class FocusedTrees(Trees):
    """For a few useful columns among many, in one fit. Most trees see the columns that have gained the most
    so far, beside a random share. Ever more rarely, one sees all of them."""

    _gains: list[Array] = field(default_factory=list, init=False)

    def propose(
        self, data: Binned, gradient: Array, curvature: Array, rng: np.random.Generator
    ) -> tuple[_Tree, Callable[[Array, float], None]]:
        tree, add = super().propose(data, gradient, curvature, rng)
        gains = np.bincount(tree.nodes[:, COLUMN], tree.gains, data.shape[1])
        self._gains.append(gains + 0.9 * self._gains[-1] if self._gains else gains)
        return tree, add

    def _columns(self, count: int, rng: np.random.Generator) -> Array:
        if (done := len(self._gains)) & (done - 1) == 0:
            return np.arange(count, dtype=np.uint32)
        drawn = _sample_columns(count, self.column_share / 2, rng)
        return np.union1d(drawn, np.argsort(-self._gains[-1])[: len(drawn)]).astype(np.uint32)


def _fill_whole(
    histogram: Array, data: Binned, columns: Array, curvature: Array, gradient: Array, rows: Array
) -> None:
    """`fill` for all rows of a long table, which is most of what a stump costs: by column, on threads."""
    fill(histogram, data.cells(columns[:0]), curvature, gradient, rows if data.rare.nnz else rows[:0])
    plain, starts = columns[data.usual[columns] < 0], 2 * data.offsets

    def count(first: int) -> None:
        four = np.resize(plain[first : first + 4], 4)  # the last group repeats some columns
        sizes = starts[four + 1] - starts[four]
        sums = np.zeros((4, sizes.max()))
        fill_four(sums, data.by_column, four, curvature, gradient[0])
        for start, size, own in zip(starts[four], sizes, sums, strict=True):
            histogram[start : start + size] = own[:size]

    parallel_map(count, range(0, len(plain), 4))


def _route(nodes: Array, data: Binned) -> Array:
    reached = np.empty(data.shape[0], np.uint16)
    route(nodes, data.by_column, reached)
    return reached


def _sample_rows(count: int, share: float, rng: np.random.Generator) -> Array:
    if share >= 1:
        return np.arange(count, dtype=np.uint32)
    draws = rng.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count]  # four rows a random word
    return np.flatnonzero(draws <= int(share * 65_535)).astype(np.uint32)


def _sample_columns(count: int, share: float, rng: np.random.Generator) -> Array:
    if share >= 1:
        return np.arange(count, dtype=np.uint32)
    return np.sort(rng.permutation(count)[: max(math.ceil(share * count), _FEWEST_COLUMNS)]).astype(np.uint32)
