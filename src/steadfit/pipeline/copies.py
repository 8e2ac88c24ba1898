"""From a sample to training rows: copies are merged, and rows that belong together share a fold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse as sp
from scipy.sparse.csgraph import connected_components

from steadfit import settings
from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.hashing import mix
from steadfit.noise.labels import Labels
from steadfit.pipeline.rows import Rows
from steadfit.tables import Features
from steadfit.threads import even_slices, parallel_map


@dataclass(frozen=True)
class Merged:
    """`rows` of the sample with their `labels`, which weigh as much as all their copies; `index` leads back.

    The order depends on the rows' contents and the seed alone, so shuffling a table, or repeating rows in
    place of whole-number weights, changes nothing.
    """

    rows: Array
    labels: Labels
    folds: Folds
    index: Array

    @classmethod
    def of(cls, sample: Rows, seed: int) -> Self:
        labels, contents = sample.labels, content_keys(sample.features)
        copies = labels.weights if (labels.weights % 1 == 0).all() else np.ones(len(labels))
        allowed = _separate_copies(sample.features, contents, copies)
        keys = mix(mix(contents + mix(labels.observed.pattern + 1)) + mix(labels.truth + 1))
        keys += mix(sample.groups) if sample.groups is not None else 0
        keys, firsts, cell_of, n_rows = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        # Equal rows with equal labels become as many training rows as are separate evidence.
        counts = np.bincount(cell_of, copies)
        room = np.maximum(n_rows, settings.MOST_ROWS * counts // counts.sum())
        sizes = np.minimum(np.minimum(counts, room), allowed[firsts]).astype(int)
        starts, cells = sizes.cumsum() - sizes, np.arange(len(keys)).repeat(sizes)
        rows, turns = firsts[cells], (np.arange(len(cells)) - starts[cells]).astype(np.uint64)
        groups = contents[rows] + (turns + (keys[cells] >> 1)) % allowed[rows].astype(np.uint64)
        if sample.groups is not None:
            groups = _joined(
                sample.groups[rows], np.where(allowed[rows] == 1, groups, mix(keys[cells]) + turns)
            )
        order = np.argsort(groups := mix(mix(groups) + np.uint64(seed)), kind="stable")
        weights = (np.bincount(cell_of, labels.weights) / sizes)[cells[order]]
        merged = replace(labels[rows[order]], weights=weights / weights.mean()).trusting_rare()
        turn = np.argsort(np.argsort(cell_of, kind="stable")) % sizes[cell_of]
        return cls(
            rows[order],
            merged,
            Folds.of(groups[order], merged.given),
            np.argsort(order)[starts[cell_of] + turn],
        )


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
            yield (share := _frequencies(codes) / len(rows)), share
    for column in features.numbers.T:
        yield (share := _frequencies(column[rows]) / len(rows)), share
    if features.sparse is not None:
        block = features.sparse[rows]
        # A word's weight follows from the other words, so only its presence counts.
        present, same = _frequencies(block.indices), _frequencies(_cell_keys(block.data, block.indices))
        block.data = np.log(np.where(present < 0.9 * len(rows), present, same) / len(rows))
        yield np.exp(block.sum(axis=1)), np.exp(block.min(axis=1).toarray().ravel())


def _frequencies(values: Array) -> Array:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]


def _joined(groups: Array, links: Array) -> Array:
    """`groups`, with those joined that share a value of `links`, unless they would then outgrow a fold."""
    one, other = (np.unique(keys, return_inverse=True)[1] for keys in (groups, links))
    graph = sp.coo_array((np.ones(len(one), bool), (one, len(one) + other)), (2 * len(one),) * 2)
    component = connected_components(graph, directed=False)[1][one]
    least = np.full(component.max() + 1, one.max())
    np.minimum.at(least, component, one)
    return np.where(_frequencies(component) <= len(one) / settings.FOLDS, least[component], one)


def _cell_keys(values: Array, columns: Array) -> Array:
    """Zero for a zero, so that sparse and dense rows agree."""
    bits = np.add(values, 0.0, dtype=float).view(np.uint64)  # adding turns -0.0 into 0.0
    return mix(bits) * (mix(columns + 1) | 1)
