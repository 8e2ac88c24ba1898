"""Rows in the forms that members want."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse as sp

from steadfit import settings
from steadfit.arrays import Array
from steadfit.matrix import Blocks
from steadfit.tables import Design, Features


class Views(NamedTuple):
    """`matrix` is standardised, and `table` is dense with NaN for a missing cell."""

    features: Features
    matrix: Blocks
    table: Array

    def take(self, rows: Array | slice) -> "Views":
        table, others = self.table[rows], replace(self.features, numbers=self.table[:, :0])[rows]
        numbers = table[:, : self.features.numbers.shape[1]]
        return Views(replace(others, numbers=numbers), self.matrix[rows], table)


@dataclass(frozen=True)
class Reader:
    """Makes `Views`. Standardised numbers are cut off at ±`clip`, and those in `hidden` are read as 0."""

    design: Design
    dense_levels: bool
    clip: float
    hidden: Array

    @classmethod
    def fit(cls, features: Features) -> Self:
        if (
            features.sparse is not None
            and not features.encoder
            and features.width <= settings.WIDEST_DENSIFIED
        ):
            features = Features.of(features.sparse.toarray())
        design = Design.fit(features, standardise=True)
        rows = int(np.clip(settings.SCALING_CELLS // (1 + features.numbers.shape[1]), *settings.SCALING_ROWS))
        design = _robustly_scaled(design, features.numbers[:rows], max(len(features) / rows, 1))
        return cls(design, design.has_few_levels(features), settings.CLIP, np.empty(0, int))

    def hiding(self, columns: Array, from_trees: bool) -> Self:
        scale = np.where(
            np.isin(np.arange(len(self.design.mean)), columns), np.inf, np.asarray(self.design.scale)
        )
        return replace(
            self, design=replace(self.design, scale=scale), hidden=columns if from_trees else self.hidden
        )

    def keeping(self, terms: Array) -> Self:
        """Of the sparse columns, only those that `terms` marks are read."""
        scale = 1.0 if self.design.sparse_scale is None else self.design.sparse_scale
        return replace(self, design=replace(self.design, sparse_scale=np.where(terms, scale, np.inf)))

    def views(self, features: Features) -> Views:
        if len(self.hidden):
            features = replace(features, numbers=features.numbers.copy())
            features.numbers[:, self.hidden] = 0
        # An array or a sparse matrix takes the form that the model was fitted on.
        if not features.encoder and bool(len(self.design.mean)) != (features.sparse is None):
            X = features.for_trees()
            features = Features.of(sp.csr_array(X) if features.sparse is None else X.toarray())
        matrix = self.design.blocks(features, np.dtype(np.float32), self.dense_levels)
        matrix.dense.clip(-self.clip, self.clip, out=matrix.dense)
        table = replace(features, sparse=None).for_trees()
        # The numbers are the table's first columns, and need not be held twice.
        return Views(replace(features, numbers=table[:, : features.numbers.shape[1]]), matrix, table)


def _robustly_scaled(design: Design, numbers: Array, stride: float) -> Design:
    """Centres and scales that ignore the outer 1% of a column. Two values are scaled by their step."""
    if not numbers.shape[1]:
        return design
    ordered = np.sort(numbers.T.astype(float), axis=1)
    filled = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]
    tail = (filled + 98) // 100 * (filled > 20)
    low, high = (np.take_along_axis(ordered, ends, axis=1) for ends in (tail, filled - 1 - tail))
    inner = Design.fit(Features.of(ordered.clip(low, high).T), standardise=True)
    steps = np.diff(ordered, axis=1)
    count, widest = np.count_nonzero(steps > 0, axis=1), np.fmax.reduce(steps, axis=1, initial=0)
    varies = (high > low)[:, 0]
    scale = np.where(count == 1, widest, np.where(varies, np.asarray(inner.scale), np.asarray(design.scale)))
    # Rows that share the median are no exceptions. Columns with few exceptions have little to go on.
    exceptions = np.count_nonzero(
        np.abs(ordered - np.take_along_axis(ordered, filled // 2 - (filled == 0), 1)) > 0, axis=1
    )
    with np.errstate(divide="ignore"):
        scale = scale * (1 + settings.FLAG_ROWS / np.maximum(exceptions * stride - 1, 0))
    return replace(design, mean=np.where(varies, inner.mean, design.mean), scale=scale)
