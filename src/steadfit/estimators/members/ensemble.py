"""What a fitted `RobustClassifier` predicts with. Parts have one output for two classes, else one a class."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.boost import Forest
from steadfit.matrix import Nystroem
from steadfit.objective.softmax import class_probabilities
from steadfit.tables import Design, Features
from steadfit.tables.features import DenseOrSparse
from steadfit.threads import even_slices, parallel_map

FAR = 8.0
_WIDEST_DENSIFIED = 300
_SCALE_CELLS, _SCALE_ROWS = 1_000_000, (3000, 20_000)
_BLOCK_ROWS = 1024


class Views(NamedTuple):
    """The same rows for each kind of part: `matrix` is standardised, and `table` is dense with its gaps."""

    features: Features
    matrix: DenseOrSparse
    table: Array

    def take(self, rows: Array | slice) -> "Views":
        return Views(self.features[rows], self.matrix[rows], self.table[rows])


@dataclass(frozen=True)
class Reader:
    """Makes `Views`. Standardised numbers are cut off at ±8, so that no stray cell rules a score."""

    design: Design
    densify: bool

    @classmethod
    def fit(cls, features: Features) -> Self:
        """A narrow sparse matrix is an ordinary table, and is read as one."""
        block = features.sparse
        densify = block is not None and not features.encoder and block.shape[1] <= _WIDEST_DENSIFIED
        features = _densified(features) if densify else features
        design = Design.fit(features, standardise=True)
        rows = int(np.clip(_SCALE_CELLS // (1 + features.numbers.shape[1]), *_SCALE_ROWS))
        return cls(_robustly_scaled(design, features.numbers[:rows]), densify)

    def views(self, features: Features) -> Views:
        features = self._in_blocks(features)
        matrix = self.design.matrix(features, np.float32)
        if isinstance(matrix, np.ndarray):
            matrix.clip(-FAR, FAR, out=matrix)
        elif features.numbers.shape[1]:
            matrix.data.clip(-FAR, FAR, out=matrix.data)
        table = replace(features, sparse=None).for_trees()
        # The numbers are the table's first columns, and need not be held twice.
        return Views(replace(features, numbers=table[:, : features.numbers.shape[1]]), matrix, table)

    def _in_blocks(self, features: Features) -> Features:
        """An array or a sparse matrix in the form that the model was fitted on."""
        if features.encoder:
            return features
        if len(self.design.mean):
            return features if features.sparse is None else _densified(features)
        return Features.of(sp.csr_array(features.numbers)) if features.sparse is None else features


class Part(Protocol):
    def scores(self, views: Views) -> Array:
        """Shaped (rows, outputs)."""


@dataclass(frozen=True)
class LinearPart:
    """matrix @ coef + intercept."""

    coef: Array
    intercept: Array

    def scores(self, views: Views) -> Array:
        return views.matrix @ self.coef + self.intercept


@dataclass(frozen=True)
class KernelPart:
    """kernel(asinh(dense columns) @ metric, landmarks) @ coef + intercept. No metric means the identity."""

    metric: Array | None
    nystroem: Nystroem
    coef: Array
    intercept: Array

    def scores(self, views: Views) -> Array:
        return self.nystroem.weighted_sums(kernel_points(views, self.metric), self.coef) + self.intercept


@dataclass(frozen=True)
class TreePart:
    forest: Forest

    def scores(self, views: Views) -> Array:
        return self.forest.scores(views.table)


@dataclass(frozen=True)
class Ensemble:
    """P(true label) = softmax(bias + Σ weight · part), or its sigmoid where there is one output."""

    reader: Reader
    parts: tuple[Part, ...]
    weights: Array
    bias: Array

    def probabilities(self, features: Features) -> Array:
        def block(rows: slice) -> Array:
            views = self.reader.views(features[rows])
            scores = np.tile(self.bias, (len(views.table), 1))
            for weight, part in zip(self.weights, self.parts, strict=True):
                scores += weight * part.scores(views)
            return class_probabilities(scores)

        return by_blocks(block, len(features))


def by_blocks(compute: Callable[[slice], Array], n_rows: int) -> Array:
    """`compute` for all rows, in blocks that keep its temporary arrays small."""
    return np.concatenate(parallel_map(compute, even_slices(n_rows, 1 + n_rows // _BLOCK_ROWS)))


def per_output(targets: Array) -> Array:
    """One column an output, from one a class."""
    return targets[:, 1:] if targets.shape[1] == 2 else targets


def kernel_points(views: Views, metric: Array | None) -> Array:
    """asinh pulls in long tails, which would otherwise decide every distance."""
    points = np.arcsinh(dense_columns(views))
    return points if metric is None else points @ metric


def dense_columns(views: Views) -> Array:
    """All of `matrix` or, if that is sparse, its numbers."""
    if isinstance(views.matrix, np.ndarray):
        return views.matrix
    return views.matrix[:, : views.features.numbers.shape[1]].toarray()


def _densified(features: Features) -> Features:
    return Features.of(features.for_trees().toarray())


def _robustly_scaled(design: Design, numbers: Array) -> Design:
    """Centres and scales that ignore the outer 1% of a column. One with two values is scaled by their gap."""
    if not numbers.shape[1]:
        return design
    ordered = np.sort(numbers.T.astype(float), axis=1)
    filled = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]
    tail = (filled + 98) // 100 * (filled > 20)
    low, high = (np.take_along_axis(ordered, ends, axis=1) for ends in (tail, filled - 1 - tail))
    inner = Design.fit(Features.of(ordered.clip(low, high).T), standardise=True)
    gaps = np.diff(ordered, axis=1)
    steps, widest = np.count_nonzero(gaps > 0, axis=1), np.fmax.reduce(gaps, axis=1, initial=0)
    varies = (high > low)[:, 0]
    scale = np.where(steps == 1, widest, np.where(varies, np.asarray(inner.scale), np.asarray(design.scale)))
    return replace(design, mean=np.where(varies, inner.mean, design.mean), scale=scale)
