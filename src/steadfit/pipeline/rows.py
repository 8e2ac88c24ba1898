"""Rows of a table with all that is known of them."""

from dataclasses import dataclass
from typing import Self

from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.tables import Features


@dataclass(frozen=True)
class Rows:
    """`positions` count the whole table's rows. Rows with equal `groups` must not vouch for each other."""

    features: Features
    labels: Labels
    positions: Array
    groups: Array | None = None

    def __getitem__(self, rows: Array) -> Self:
        """`rows` is a mask."""
        if rows.all():
            return self
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.features[rows], self.labels[rows], self.positions[rows], groups)
