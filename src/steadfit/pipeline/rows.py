"""Rows of a table with all that is known of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.tables import Features


@dataclass(frozen=True)
class Rows:
    """`positions` count the whole table's rows. Rows with equal `groups` must not vouch for each other.

    `closed` marks those that a review must not ask about again.
    """

    features: Features
    labels: Labels
    positions: Array
    groups: Array | None = None
    closed: Array | None = None

    def __getitem__(self, rows: Array) -> Self:
        """`rows` is a mask."""
        if rows.all():
            return self
        return self.take(np.flatnonzero(rows))

    def take(self, rows: Array) -> Self:
        return type(self)(*(None if column is None else column[rows] for column in vars(self).values()))  # type: ignore[arg-type]
