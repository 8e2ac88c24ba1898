"""From a sample to training rows: copies are merged, unless chance explains them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.hashing import mix
from steadfit.noise.labels import Labels
from steadfit.pipeline.dependence.groups import frequencies, joined
from steadfit.pipeline.rows import Rows
from steadfit.tables import Features
from steadfit.threads import even_slices, parallel_map


@dataclass(frozen=True)
class Merged:
    """`rows` of the sample with their `labels`, which weigh as much as all their copies; `index` leads back.

    Equal `groups` must share a fold. Equal `items` are copies that chance does not explain. The order depends
    on the rows' contents alone, so shuffling a table, or repeating rows for whole weights, changes nothing.
    """

    rows: Array
    labels: Labels
    groups: Array
    items: Array
    index: Array

    @classmethod
    def of(cls, sample: Rows, merge: bool) -> Self:
        """Unless told to `merge`, each row is separate evidence."""
        labels, contents = sample.labels, content_keys(sample.features)
        copies = labels.weights if (labels.weights % 1 == 0).all() else np.ones(len(labels))
        allowed = _separate_copies(sample.features, contents, copies)
        allowed = np.maximum(allowed, 1 if merge else frequencies(contents)).astype(np.uint64)
        keys = mix(mix(contents + mix(labels.keys)) + mix(labels.truth + 1))
        keys += mix(sample.groups) if sample.groups is not None else 0
        keys, firsts, cell_of = np.unique(keys, return_index=True, return_inverse=True)
        # Equal rows with equal labels become as many training rows as are separate evidence.
        counts = np.bincount(cell_of, copies)
        room = np.maximum(np.bincount(cell_of), settings.MOST_ROWS * counts // counts.sum())
        sizes = np.minimum(np.minimum(counts, room), allowed[firsts]).astype(int)
        starts, cells = sizes.cumsum() - sizes, np.arange(len(keys)).repeat(sizes)
        rows, turns = firsts[cells], (np.arange(len(cells)) - starts[cells]).astype(np.uint64)
        groups = contents[rows] + (turns + (keys[cells] >> 1)) % allowed[rows]
        items = np.where(allowed[rows] == 1, contents[rows], mix(keys[cells]) + turns)
        weights = (np.bincount(cell_of, labels.weights) / sizes)[cells]
        merged = replace(labels[rows], weights=weights / weights.mean()).trusting_rare()
        if sample.groups is not None:
            groups = joined(sample.groups[rows], items, merged.strata)
        index = starts[cell_of] + np.argsort(np.argsort(cell_of, kind="stable")) % sizes[cell_of]
        return cls(rows, merged, groups, items, index)


def content_keys(features: Features) -> Array:
    """A hash of each row's cells."""

    def of_block(rows: slice) -> Array:
        block = features[rows]
        dense = replace(block, sparse=None).for_trees()
        keys = _cell_keys(dense, np.arange(dense.shape[1])).sum(axis=1)
        if block.sparse is not None:
            running = np.cumsum(_cell_keys(block.sparse.data, block.sparse.indices + dense.shape[1]))
            keys += np.diff(np.append(np.uint64(0), running)[block.sparse.indptr])
        return keys

    return np.concatenate(parallel_map(of_block, even_slices(len(features), 1 + len(features) // 4096)))


def _separate_copies(features: Features, contents: Array, copies: Array) -> Array:
    """For each row, how many of its like are separate evidence: one, unless chance explains more.

    Chance is the product of how common its cells are among the different rows. Columns may go together, so
    a row that fills much of the table needs only its rarest cell to be common.
    """
    _, firsts, content_of = np.unique(contents, return_index=True, return_inverse=True)
    counts = np.bincount(content_of, copies)
    chance, rarest, allowed = (counts > 1) * 1.0, (counts > 1) * 1.0, np.ones(len(counts))
    for product, least in _cell_shares(features, firsts) if chance.any() else ():
        chance, rarest = chance * product, np.minimum(rarest, least)
        allowed = settings.CHANCE_MARGIN * np.maximum(
            counts.sum() * chance, 10 * rarest * counts / counts.sum()
        )
        if allowed.max() <= 1:
            break
    return np.ceil(allowed).clip(1, 2**32)[content_of]


def _cell_shares(features: Features, rows: Array) -> Iterator[tuple[Array, Array]]:
    """Of `rows`, the share that have the same cell, a column at a time; and the least in a sparse block.

    A category that splits no rows that the finer ones left together, such as a city's country, is left out.
    """
    known, n_known = np.zeros(len(rows), np.uint64), 0
    for column in np.argsort(features.level_counts)[::-1]:
        known = mix(known + mix(codes := features.codes[rows, column] + 2))
        if n_known < (n_known := len(np.unique(known))):
            yield (share := frequencies(codes) / len(rows)), share
    for column in features.numbers.T:
        yield (share := frequencies(column[rows]) / len(rows)), share
    if features.sparse is not None:
        block = features.sparse[rows]
        present = np.bincount(block.indices, minlength=block.shape[1]) / len(rows)
        for column in np.flatnonzero(present > 0.9)[:10]:
            yield (share := frequencies(block[:, column].toarray()) / len(rows)), share
        # A word's weight follows from the other words, so only its presence counts.
        block.data = np.log(present[block.indices])
        yield np.exp(block.sum(axis=1)), np.exp(block.min(axis=1).toarray().ravel())


def _cell_keys(values: Array, columns: Array) -> Array:
    """Zero for a zero, so that sparse and dense rows agree."""
    bits = np.add(values, 0.0, dtype=float).view(np.uint64)  # adding turns -0.0 into 0.0
    return mix(bits) * (mix(columns + 1) | 1)
