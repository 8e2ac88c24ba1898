"""Dask arrays and frames as the solvers' batches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, Future, get_client

from steadfit.arrays import Array
from steadfit.cluster.rows import ClusterRows, Partition
from steadfit.errors import InputError
from steadfit.solve.data.batches import Batch

_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Partitioned:
    """X, y and the weights, cut at the same rows. Empty partitions are left out."""

    client: Client
    lengths: list[int]
    blocks: list[Any]  # of X; these and the two below are lazy, so that a lost one can be computed again
    labels: list[Any]
    weights: list[Any]

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any) -> "Partitioned":
        try:
            client = get_client()
        except ValueError:
            raise InputError(
                "Dask data is fitted on a cluster. Start one first: dask.distributed.Client()."
            ) from None
        if isinstance(X, da.Array) and X.ndim != 2:
            raise InputError(f"X must have rows and columns, but its shape is {X.shape}.")
        X = X.rechunk({1: -1}) if isinstance(X, da.Array) else X
        lengths = _lengths(client, X)
        if not any(lengths):
            raise InputError("X has no rows.")
        cut = [
            _blocks(X),
            _aligned(client, y, lengths, "y"),
            _aligned(client, weights, lengths, "sample_weight"),
        ]
        return cls(
            client, *([item for item, n in zip(each, lengths, strict=True) if n] for each in [lengths, *cut])
        )

    def head(self) -> Any:
        """One row of X."""
        return self.client.compute(dask.delayed(_rows)(self.blocks[0], np.arange(1))).result()

    def sample(self) -> Any:
        """Rows from all over X, for what must be learned in one place: an encoding, or landmarks."""
        rng, share = np.random.default_rng(0), min(_SAMPLE_ROWS / sum(self.lengths), 1)
        picks = [np.sort(rng.choice(n, int(np.ceil(share * n)), replace=False)) for n in self.lengths]
        pieces = [dask.delayed(_rows)(block, rows) for block, rows in zip(self.blocks, picks, strict=True)]
        return self.client.compute(dask.delayed(_stacked)(pieces)).result()

    def distinct_labels(self) -> Array:
        distinct = [dask.delayed(_distinct)(labels) for labels in self.labels]
        return self.client.compute(dask.delayed(_distinct)(dask.delayed(np.concatenate)(distinct))).result()

    def batches(self, convert: Callable[[Any, Any, Any], Batch]) -> ClusterRows:
        """`convert(X, y, weights)` of each partition, kept on the workers."""
        parts = zip(self.blocks, self.labels, self.weights, strict=True)
        futures: list[Future] = self.client.compute(
            [dask.delayed(_partition, pure=False)(convert, *part) for part in parts]
        )
        return ClusterRows(self.client, futures)


def by_partition(method: Callable[[Any], Array], X: Any, example: Array) -> da.Array:
    """`method` of each partition of X, as a lazy array whose rows are like those of `example`."""
    X = X.rechunk({1: -1}) if isinstance(X, da.Array) else X
    results = [dask.delayed(_unless_empty)(method, block, example[:0]) for block in _blocks(X, alone=True)]
    lengths = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(results)
    pieces = [
        da.from_delayed(r, (n, *example.shape[1:]), example.dtype)
        for r, n in zip(results, lengths, strict=True)
    ]
    return da.concatenate(pieces, allow_unknown_chunksizes=True)


def _partition(convert: Callable[[Any, Any, Any], Batch], X: Any, y: Any, weights: Any) -> Partition:
    batch = convert(X, y, weights)
    return Partition(batch, len(batch.y), 8 * batch.matrix.size)


def _unless_empty(method: Callable[[Any], Array], block: Any, empty: Array) -> Array:
    return method(block) if block.shape[0] else empty


def _blocks(collection: Any, alone: bool = False) -> list[Any]:
    """Optimised apart, X and y would each run a shuffle that they share, and might differ in row order."""
    blocks = collection.to_delayed(optimize_graph=alone)
    return list(blocks.ravel() if isinstance(blocks, np.ndarray) else blocks)


def _lengths(client: Client, collection: Any) -> list[int]:
    if isinstance(collection, da.Array) and not np.isnan(collection.shape[0]):
        return list(collection.chunks[0])
    return client.gather(client.compute([block.shape[0] for block in _blocks(collection)]))


def _aligned(client: Client, values: Any, lengths: list[int], name: str) -> list[Any]:
    """One lazy piece of `values` for each partition of X, however `values` is cut."""
    if values is None:
        return [None] * len(lengths)
    if dask.is_dask_collection(values):
        pieces, sizes = _blocks(values), _lengths(client, values)
    else:
        pieces, sizes = [dask.delayed(np.asarray(values))], [len(values)]
    if sum(sizes) != sum(lengths):
        raise InputError(f"X has {sum(lengths)} rows but {name} has {sum(sizes)}. Give one for each row.")
    starts, ends, aligned = np.cumsum([0, *sizes]), np.cumsum(lengths), []
    for end, length in zip(ends, lengths, strict=True):
        overlapping = np.flatnonzero((starts[1:] > end - length) & (starts[:-1] < end))
        first = end - length - starts[overlapping[0]] if length else 0
        aligned.append(dask.delayed(_joined)([pieces[i] for i in overlapping], int(first), length))
    return aligned


def _joined(pieces: list[Any], first: int, length: int) -> Array:
    return np.concatenate([np.asarray(piece) for piece in pieces])[first : first + length].copy()


def _rows(block: Any, rows: Array) -> Any:
    return block.iloc[rows] if hasattr(block, "iloc") else block[rows]


def _stacked(pieces: list[Any]) -> Any:
    if hasattr(pieces[0], "iloc"):
        import pandas as pd

        return pd.concat(pieces)
    from scipy import sparse

    return sparse.vstack(pieces, "csr") if sparse.issparse(pieces[0]) else np.vstack(pieces)


def _distinct(labels: Array) -> Array:
    """Blank and mixed labels are kept as they are, for the estimator to refuse."""
    return (
        np.array(list(dict.fromkeys(labels.ravel().tolist())), object)
        if labels.dtype == object
        else np.unique(labels)
    )
