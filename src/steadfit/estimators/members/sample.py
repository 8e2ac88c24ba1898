"""Which rows the members train on, in what order, and which of them must share a fold."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steadfit.arrays import Array
from steadfit.estimators.members.training import whole_groups
from steadfit.noise.labels import Labels
from steadfit.tables import Features
from steadfit.threads import even_slices, parallel_map

OUTSIDE = -1
_MOST_ROWS = 400_000
_MOST_CELLS = 25_000_000
_MOST_COPIES = 20


@dataclass(frozen=True)
class Sample:
    """`rows` of the table, with their `labels`. Copies of a row are merged into one that has their weight.

    `places` gives each row of the table its place in the sample, or -1. The order depends on the rows'
    contents and the seed alone, so shuffling a table or repeating rows for weights changes nothing.
    """

    rows: Array
    labels: Labels
    slots: Array
    places: Array

    @classmethod
    def of(cls, features: Features, labels: Labels, groups: Array | None, seed: int) -> Self:
        counted = np.flatnonzero(labels.weights)
        contents = _copy_keys(features, counted)
        _, originals, content_of = np.unique(contents, return_index=True, return_inverse=True)
        teams = contents if groups is None else groups[counted][originals][content_of].astype(np.uint64)
        answers = labels.given * (labels.n_classes + 1) + labels.truth + 1
        _, firsts, merged = np.unique(
            _mixed(contents + _mixed(answers[counted].astype(np.uint64))),
            return_index=True,
            return_inverse=True,
        )
        teams = _mixed(_mixed(teams[firsts]) + np.uint64(seed))
        order = np.argsort(teams, kind="stable")
        count = whole_groups(teams[order], min(_MOST_ROWS, _MOST_CELLS // labels.n_classes))
        order = order[(np.arange(len(order)) < count) | labels.verified[counted[firsts[order]]]]
        rows, weights = counted[firsts[order]], np.bincount(merged, labels.weights[counted])[order]
        place_of_merged, places = np.full(len(firsts), OUTSIDE), np.full(len(labels), OUTSIDE)
        place_of_merged[order] = np.arange(len(order))
        places[counted] = place_of_merged[merged]
        sampled = replace(labels[rows], weights=weights / weights.mean()).trusting_rare()
        return cls(rows, sampled, _slots(teams[order], sampled.given), places)


def _slots(teams: Array, given: Array) -> Array:
    """Number the teams, those that start with the first class first."""
    _, firsts, team_of = np.unique(teams, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(given[firsts], kind="stable"))[team_of]


def _copy_keys(features: Features, rows: Array) -> Array:
    """A key for each of `rows`, shared by copies.

    Equal rows are not copies where chance explains them: in a table whose columns allow few different rows,
    or when there are very many of one. They are separate evidence, and the only evidence about that row.
    """
    blocks = even_slices(len(features), 1 + len(features) // 4096)
    keys = np.concatenate(parallel_map(lambda block: _hashes(features[block]), blocks))[rows]
    _, firsts, key_of, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    by_chance = counts > _MOST_COPIES
    if len(firsts) < len(keys) and features.sparse is None:
        columns = features[rows[firsts[:2000]]].for_trees().T
        if sum(np.log(len(np.unique(column))) for column in columns) < np.log(10 * len(keys)):
            by_chance = counts > 1
    return np.where(by_chance[key_of], keys + rows.astype(np.uint64), keys)


def _hashes(features: Features) -> Array:
    dense = replace(features, sparse=None).for_trees()
    keys = _cell_hashes(dense, np.arange(dense.shape[1])).sum(axis=1)
    if (block := features.sparse) is not None:
        running = np.cumsum(_cell_hashes(block.data, block.indices + dense.shape[1]))
        keys += np.diff(np.append(np.uint64(0), running)[block.indptr])
    return keys


def _cell_hashes(values: Array, columns: Array) -> Array:
    """Zero for a zero, so that sparse and dense rows agree."""
    bits = np.add(values, 0.0, dtype=float).view(np.uint64)  # adding turns -0.0 into 0.0
    return _mixed(bits) * (_mixed(columns.astype(np.uint64) + 1) | 1)


def _mixed(keys: Array) -> Array:
    """SplitMix64's finaliser: every bit of the result depends on every bit of the key."""
    keys = (keys ^ keys >> 30) * 0xBF58476D1CE4E5B9
    keys = (keys ^ keys >> 27) * 0x94D049BB133111EB
    return keys ^ keys >> 31
