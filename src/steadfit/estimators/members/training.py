"""What members learn from, and what they hand back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from steadfit.arrays import Array
from steadfit.estimators.members.ensemble import Part, Views, by_blocks

_FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Training:
    """Rows in random order with each group together, so that the first rows are a fair sample.

    `slots` numbers the groups within each class: taken modulo a number of folds, it gives stratified ones.
    """

    views: Views
    weights: Array
    slots: Array
    seed: int

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.views.take(rows), self.weights[rows], self.slots[rows], self.seed)

    def folds(self, count: int) -> list[Array]:
        """The rows of each fold that has any."""
        fold_of_row = self.slots % count
        return [rows for fold in range(count) if len(rows := np.flatnonzero(fold_of_row == fold))]

    def outside(self, fold: Array) -> Array:
        return np.delete(np.arange(len(self)), fold)


class Fitted(NamedTuple):
    """A part, and each row's scores from a model that saw neither the row nor its group."""

    part: Part
    held_out: Array


# A member has done its work on X, and can be fitted to any soft labels, shaped (rows, classes).
Member = Callable[[Array], Fitted]


def in_row_order(folds: list[Array], scores: list[Array]) -> Array:
    """Join the scores of each fold."""
    joined = np.empty((sum(map(len, folds)), scores[0].shape[1]), np.float32)
    for rows, own in zip(folds, scores, strict=True):
        joined[rows] = own
    return joined


def whole_groups(groups: Array, most: int) -> int:
    """How many rows to take from the top: about `most`, but whole groups, and enough of them for folds."""
    ends = np.append(np.flatnonzero(groups[1:] != groups[:-1]) + 1, len(groups))
    return int(ends[min(max(int(np.searchsorted(ends, most)), _FEWEST_GROUPS - 1), len(ends) - 1)])


def on_first_rows(training: Training, most: int, prepare: Callable[[Training], Member]) -> Member:
    """A member that learns from about `most` rows. The others are held out from all of it."""
    count = whole_groups(training.slots, most)
    if count == len(training):
        return prepare(training)
    member = prepare(training[:count])

    def fit(targets: Array) -> Fitted:
        part, held_out = member(targets[:count])
        return Fitted(part, np.vstack([held_out, scores_of(part, training.views.take(slice(count, None)))]))

    return fit


def scores_of(part: Part, views: Views) -> Array:
    return by_blocks(lambda rows: part.scores(views.take(rows)), len(views.table))
