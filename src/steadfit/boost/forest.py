"""A fitted sum of trees, as flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from steadfit.arrays import Array
from steadfit.boost.bins import dense
from steadfit.compiled import compiled
from steadfit.errors import InputError
from steadfit.threads import parallel_map

_BLOCK_ROWS = 256
_TASK_ROWS = 8192


@dataclass(frozen=True)
class Forest:
    """score(x) = base + sum over trees t of steps[t] * values[leaf of x in t].

    Tree t starts at node `roots[t]`. A row goes to node `left` if `x[column] <= threshold`, or if the cell is
    missing and `missing_left`; otherwise to `left + 1`. A leaf is its own `left`, with an infinite threshold,
    and the n-th leaf among all nodes owns the n-th row of `values`. `gains` sums the splits by column.
    """

    base: Array
    steps: Array
    roots: Array
    column: Array
    threshold: Array
    missing_left: Array
    left: Array
    values: Array
    gains: Array

    def __post_init__(self) -> None:
        # The compiled walk checks no bounds, and these arrays may come from a file.
        if not self._is_sound():
            raise InputError("The trees of this model are damaged. Fit it again, or restore the file.")

    def _is_sound(self) -> bool:
        count = len(self.left)
        return bool(
            all(
                part.shape == (count,) for part in (self.left, self.column, self.threshold, self.missing_left)
            )
            and all(part.dtype == np.int32 for part in (self.left, self.column, self.roots))
            and self.roots.shape == self.steps.shape
            and self.values.shape == (self.is_leaf.sum(), *self.base.shape)
            and np.all((self.roots >= 0) & (self.roots < count))
            and np.all((self.column >= 0) & (self.column < len(self.gains)))
            and np.all(
                np.where(
                    self.is_leaf,
                    (self.threshold == np.inf) & (self.missing_left == 1),
                    (self.left > np.arange(count)) & (self.left < count - 1),
                )
            )
        )

    @property
    def is_leaf(self) -> Array:
        return self.left == np.arange(len(self.left))

    @property
    def l1_norm(self) -> float:
        """The sum of the weights, once each tree is scaled to outputs within ±1."""
        peaks = np.zeros(len(self.left))
        peaks[self.is_leaf] = np.abs(self.values).max(axis=1)
        return float(np.abs(self.base).max() + self.steps @ np.maximum.reduceat(peaks, self.roots))

    @classmethod
    def average(cls, forests: Sequence[Self]) -> Self:
        """The forest whose scores are the mean of the scores of `forests`."""
        firsts = np.cumsum([0, *(len(forest.left) for forest in forests[:-1])], dtype=np.int32)
        return cls(
            base=np.mean([forest.base for forest in forests], axis=0),
            steps=np.concatenate([forest.steps for forest in forests]) / len(forests),
            roots=np.concatenate(
                [forest.roots + first for forest, first in zip(forests, firsts, strict=True)]
            ),
            column=np.concatenate([forest.column for forest in forests]),
            threshold=np.concatenate([forest.threshold for forest in forests]),
            missing_left=np.concatenate([forest.missing_left for forest in forests]),
            left=np.concatenate([forest.left + first for forest, first in zip(forests, firsts, strict=True)]),
            values=np.concatenate([forest.values for forest in forests]),
            gains=np.mean([forest.gains for forest in forests], axis=0),
        )

    def scores(self, X: Any) -> Array:
        """The scores of a dense or CSR X, shaped (rows, outputs)."""
        return self._add_trees(X, slice(None), np.tile(self.base, (X.shape[0], 1)))

    def staged_scores(self, X: Any) -> Iterator[Array]:
        """The scores after each tree."""
        scores = np.tile(self.base, (X.shape[0], 1))
        for tree in range(len(self.roots)):
            yield self._add_trees(X, slice(tree, tree + 1), scores).copy()

    def _add_trees(self, X: Any, trees: slice, scores: Array) -> Array:
        if X.shape[1] != len(self.gains):
            raise InputError(f"X has {X.shape[1]} columns, but the trees were grown on {len(self.gains)}.")
        own = self.roots[trees], self._depths[trees], self.steps[trees]

        def walk(begin: int) -> None:
            rows = slice(begin, begin + _TASK_ROWS)
            _walk(dense(X[rows]), *own, self.threshold, self._links, self.values, scores[rows])

        parallel_map(walk, range(0, X.shape[0], _TASK_ROWS))
        return scores

    @cached_property
    def _links(self) -> Array:
        """For each node: its left child, its column, whether NaN goes right, and its row of `values`."""
        fields = self.left, self.column, self.missing_left == 0, np.cumsum(self.is_leaf).clip(1) - 1
        return np.stack(fields, axis=1, dtype=np.uint32, casting="unsafe")

    @cached_property
    def _depths(self) -> Array:
        depths, trees, nodes = np.zeros(len(self.roots), np.int64), np.arange(len(self.roots)), self.roots
        while len(nodes):
            splits = self.left[nodes] != nodes
            depths[trees[splits]] += 1
            nodes, first = np.unique(self.left[nodes[splits], None] + [0, 1], return_index=True)
            trees = trees[splits].repeat(2)[first]
        return depths


@compiled
def _walk(
    X: Array,
    roots: Array,
    depths: Array,
    steps: Array,
    threshold: Array,
    links: Array,
    values: Array,
    scores: Array,
) -> None:
    """A block of rows goes down a tree level by level: the rows do not wait for each other's loads."""
    at = np.empty((1, _BLOCK_ROWS), np.uint32)[0]
    for begin in range(0, len(X), _BLOCK_ROWS):
        block, out = X[begin : begin + _BLOCK_ROWS], scores[begin : begin + _BLOCK_ROWS]
        has_missing = False
        for x in block.flat:
            has_missing |= x != x
        for tree in range(len(roots)):
            for i in range(len(block)):
                at[i] = roots[tree]
            for _ in range(depths[tree]):
                for i in range(len(block)):
                    node = at[i]
                    x = block[i, links[node, 1]]
                    right = x > threshold[node]
                    if has_missing:
                        right |= (x != x) & (links[node, 2] != 0)
                    at[i] = links[node, 0] + right
            step = steps[tree]
            if values.shape[1] == 1:
                for i in range(len(block)):
                    out[i, 0] += step * values[links[at[i], 3], 0]
                continue
            for i in range(len(block)):
                leaf = links[at[i], 3]
                for output in range(values.shape[1]):
                    out[i, output] += step * values[leaf, output]
