"""What members learn from, and what they hand back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.noise.labels import Labels
from steadfit.stacking.ensemble import Part, by_blocks
from steadfit.stacking.views import Reader, Views

Splits = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Training:
    """Rows in random order with each group together, so that the first rows are a fair sample."""

    reader: Reader
    views: Views
    labels: Labels
    folds: Folds
    seed: int

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.reader, self.views.take(rows), self.labels[rows], self.folds[rows], self.seed)

    def hiding(self, columns: Array, from_trees: bool = True) -> Self:
        reader = self.reader.hiding(columns, from_trees)
        return replace(self, reader=reader, views=reader.views(self.views.features))


class Fitted(NamedTuple):
    """A part, and each row's scores from a model that saw neither the row nor its group."""

    part: Part
    out_of_fold: Array


# A member has done its work on X, and can be fitted to any distribution, shaped (rows, classes).
Member = Callable[[Array], Fitted]


def in_row_order(splits: Splits, scores: list[Array]) -> Array:
    """Join the scores of each fold."""
    return np.concatenate(scores, dtype=np.float32)[np.argsort(np.concatenate([held for _, held in splits]))]


def on_first_rows(training: Training, most: int, prepare: Callable[[Training], Member]) -> Member:
    """A member that learns from about `most` rows, in whole groups. It never sees the others."""
    ends = np.append(np.flatnonzero(np.diff(training.folds.ids)) + 1, len(training))
    count = ends[min(max(int(np.searchsorted(ends, most)), settings.FEWEST_GROUPS - 1), len(ends) - 1)]
    if count == len(training):
        return prepare(training)
    member = prepare(training[:count])

    def fit(targets: Array) -> Fitted:
        part, scores = member(targets[:count])
        return Fitted(part, np.vstack([scores, scores_of(part, training.views.take(slice(count, None)))]))

    return fit


def scores_of(part: Part, views: Views) -> Array:
    return by_blocks(lambda rows: part.scores(views.take(rows)).astype(np.float32), len(views.table))
