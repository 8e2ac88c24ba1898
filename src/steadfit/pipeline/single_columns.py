"""Columns that give the label away."""

import numpy as np

from steadfit.arrays import Array
from steadfit.tables.features import Features
from steadfit.tables.names import folded

_ROWS_LOOKED_AT = 5_000
_FEWEST_ROWS = 50


def leaking_columns(
    features: Features, y: Array, labelled: Array, label: str, *, continuous: bool
) -> list[str]:
    """The columns that alone all but fix `y`, or that are named after it and go far to fix it.

    Sort the rows by a column. The measure is how much neighbours differ in y, as a share of how much
    two random rows do.
    """
    if not features.encoder or not features.width or labelled.sum() < _FEWEST_ROWS:
        return []
    # Shuffling breaks ties at random, for the file may be sorted by its label.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labelled))[:_ROWS_LOOKED_AT]
    target = np.unique(y[rows], return_inverse=True)[1]  # ranks, which no stray number rules
    columns = [*features.numbers[rows].T, *features.codes[rows].T]

    def difference(order: Array | slice) -> float:
        steps = np.diff(target[order])
        return float(np.mean(steps**2 if continuous else steps != 0))

    by_chance = difference(slice(None))
    found = [
        name
        for name, column in zip(features.encoder.sources(), columns, strict=False)
        if difference(column.argsort(kind="stable"))
        < by_chance * (0.8 if _named_after(name, label) else 0.05)
    ]
    return list(dict.fromkeys(found))


def _named_after(name: str, label: str) -> bool:
    return len(label) > 2 and f" {folded(label)} " in f" {folded(name)} "
