"""Items that stand in several rows: some columns repeat together, and the others are unrelated to that.

Probe rows find a match by Fellegi and Sunter's weights, under which a rare agreement counts most.
"""

import numpy as np

from steadfit import settings
from steadfit.arrays import Array

_PROBES, _MOST_CELLS, _MOST_COLUMNS = 64, 1_000_000, 200


def item_columns(table: Array) -> Array:
    """The columns that describe the item, if there are such; `table` has its rows in random order."""
    columns = np.arange(table.shape[1])[-_MOST_COLUMNS:]
    cells = np.nan_to_num(table[: _MOST_CELLS // max(len(columns), 1), columns], nan=-np.pi).T.copy()
    matches, expected = [], []
    for probe in range(min(_PROBES, cells.shape[1])):
        same = cells == cells[:, [probe]]
        shares = same.mean(axis=1, dtype=np.float32)
        weights = -np.log(shares) @ same
        weights[same.all(axis=0)] = 0
        if (mates := weights > max(np.log(settings.MATCH_ODDS * len(weights)), 0.6 * weights.max())).any():
            matches.append(same[:, mates.argmax()])
            expected.append(shares)
    if len(matches) < 5:
        return columns[:0]
    chance = np.mean(expected, axis=0)
    excess = (np.mean(matches, axis=0) - chance + 1e-6) / (1 - chance + 1e-6)
    repeats = excess > 0.9
    unrelated = excess < 0.25 + 2 * np.sqrt(chance / (1 - chance + 1e-6) / len(matches))
    identifies = -np.log(chance[repeats]).sum() > np.log(settings.MATCH_ODDS * cells.shape[1])
    return columns[repeats] if identifies and (repeats | unrelated).all() else columns[:0]
