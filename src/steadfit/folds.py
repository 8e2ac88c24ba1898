"""The one splitter: stratified folds that keep each group whole."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit.arrays import Array


@dataclass(frozen=True)
class Folds:
    """`ids` numbers each row's group, one stratum after another, so that dealing them in turn stratifies."""

    ids: Array

    @classmethod
    def of(cls, groups: Array, strata: Array) -> Self:
        """A group counts in the stratum of its first row. Within one, groups are dealt in sorted order."""
        _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
        return cls(np.argsort(np.argsort(strata[firsts], kind="stable"))[group_of])

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(np.unique(self.ids[rows], return_inverse=True)[1])

    def split(self, count: int) -> list[tuple[Array, Array]]:
        """For each of `count` folds that has any rows: the other rows, and its own."""
        masks = (self.ids % count == fold for fold in range(count))
        return [(np.flatnonzero(~held), np.flatnonzero(held)) for held in masks if held.any()]
