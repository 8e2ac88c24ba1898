"""Near copies: rows that are far closer to each other than the rows around them would lead one to expect.

A few probe rows show whether there are any, and how near. Locality-sensitive hashing then finds them all.
"""

import numpy as np
from scipy import sparse as sp

from steadfit import settings
from steadfit.arrays import Array
from steadfit.hashing import mix
from steadfit.pipeline.dependence.copies import content_keys
from steadfit.pipeline.dependence.groups import components
from steadfit.tables import Features

_DIMENSIONS = 128
_PROBE_CELLS, _PROBES = 20_000_000, (64, 256)
_ROUNDS, _DIGITS = 16, 16


def near_numbers(X: Array, n_numbers: int) -> Array:
    """A key for each row, shared by near copies but not by merely equal rows. X starts with its numbers."""
    points, own = _distinct(X)
    clusters = _clusters(points, radius := _radius(points, *settings.NEAR_NUMBERS))
    if radius and (found := len(points) - len(np.unique(clusters))):
        # Rows of a few coarse columns lie near each other by chance, as they do with the numbers shuffled.
        shuffled = np.hstack([np.random.default_rng(0).permuted(X[:, :n_numbers], axis=0), X[:, n_numbers:]])
        by_chance = _clusters(_distinct(shuffled)[0], radius)
        if 2 * (len(by_chance) - len(np.unique(by_chance))) > found:
            return np.arange(len(X))
    return np.where(np.bincount(clusters)[clusters[own]] > 1, clusters[own], len(X) + np.arange(len(X)))


def near_texts(X: sp.csr_array) -> Array:
    """The same for sparse rows, by their angle. Equal ones count too, and short ones never."""
    keys, long = X.shape[0] + np.arange(X.shape[0]), np.flatnonzero(np.diff(X.indptr) >= settings.LONG_TEXT)
    bits = mix(np.arange(1, X.shape[1] + 1)).astype(np.uint32)
    signs, places = (bits >> 31).astype(np.float32) * 2 - 1, (bits % _DIMENSIONS).astype(X.indices.dtype)
    entries = X.data * signs[X.indices], places[X.indices], X.indptr  # those in one place are summed
    sketch = sp.csr_array(entries, (X.shape[0], _DIMENSIONS))[long].toarray().astype(np.float32)
    sketch /= np.linalg.norm(sketch, axis=1, keepdims=True) + 1e-30
    points, own = _distinct(sketch)
    keys[long] = _clusters(points, _radius(points, *settings.NEAR_TEXTS))[own]
    return keys


def near_images(X: Array, share: float) -> Array:
    """The same for the vectors of images. All pairs are compared, which costs little beside encoding them."""
    from sklearn.neighbors import NearestNeighbors

    rank = settings.NEAR_IMAGE_RANK
    keys, known = len(X) + np.arange(len(X)), np.flatnonzero(~np.isnan(X[:, 0]))
    if len(known) <= 2 * rank:
        return keys
    points = ((X[known] - X[known].mean(axis=0)) / (X[known].std(axis=0) + 1e-9)).astype(np.float32)
    distances, neighbours = NearestNeighbors(n_neighbors=rank, algorithm="brute").fit(points).kneighbors()
    usual = np.minimum(distances[:, -1:], distances[neighbours, -1])
    rows, places = np.nonzero(distances <= share * usual)
    keys[known] = components(len(known), rows, neighbours[rows, places])
    return keys


def _distinct(X: Array) -> tuple[Array, Array]:
    """The different rows, in few dimensions, and each row's place among them."""
    if X.shape[1] > _DIMENSIONS:
        X = X @ np.random.default_rng(0).standard_normal((X.shape[1], _DIMENSIONS), np.float32)
    _, firsts, own = np.unique(content_keys(Features.of(X)), return_index=True, return_inverse=True)
    return X[firsts], own


def _clusters(points: Array, radius: float) -> Array:
    rng = np.random.default_rng(0)
    pairs = [np.empty((2, 0), int)]
    for _ in range(_ROUNDS if radius else 0):
        # Sorted by their cells in a few random directions, near rows tend to be neighbours.
        shadows = points @ rng.standard_normal((points.shape[1], _DIGITS), np.float32)
        cells = np.floor(shadows / (2.5 * radius) + rng.random(_DIGITS)).astype(np.int64) % 16
        order = np.argsort(cells @ 16 ** np.arange(_DIGITS), kind="stable")
        ordered = points[order]
        for lag in (1, 2, 3):
            near = np.linalg.norm(ordered[lag:] - ordered[:-lag], axis=1) < radius
            pairs.append(np.array([order[lag:][near], order[:-lag][near]]))
    return components(len(points), *np.hstack(pairs))


def _radius(points: Array, farthest: float, least_ratio: float) -> float:
    """The middle of the gap between copies and other neighbours, or 0 if probes show none.

    In d dimensions, the distance to neighbour j + 1 exceeds r times that to neighbour j with chance r^(-jd).
    """
    count, most = len(points), int(np.clip(len(points) // settings.FEWEST_ITEMS, 5, 200))
    if count <= 4 * most or not points.shape[1]:
        return 0.0
    chosen = np.random.default_rng(0).permutation(count)[: np.clip(_PROBE_CELLS // count, *_PROBES)]
    lengths, usual = np.einsum("nd,nd->n", points, points), np.sqrt(2 * points[chosen].var(axis=0).sum())
    nearest = np.vstack(
        [
            np.sort(np.partition(lengths - 2 * probes @ points.T, 2 * most)[:, : 2 * most + 1])[:, 1:]
            for probes in np.array_split(points[chosen], 8)
        ]
    )
    logs = np.log(np.maximum(nearest + lengths[chosen, None], (1e-3 * usual) ** 2 + 1e-30)) / 2
    dimension = np.log(2) / (np.median(logs[:, -1] - logs[:, most - 1]) + 1e-9)
    gaps = np.diff(logs[:, : most + 1])
    gaps *= (logs[:, :most] < np.log(farthest * usual + 1e-30)) & (
        np.arange(1, most + 1) * dimension * gaps > 10
    )
    found = gaps.max(axis=1) > np.log(least_ratio)
    middles = (logs[:, :most] + np.minimum(gaps / 2, 1))[found, gaps[found].argmax(axis=1)]
    # Where rows crowd together with no gap around them, a radius that wide would chain them.
    for middle in np.quantile(middles, [0.7, 0.3, 0.1]) if found.sum() > 1 else ():
        if found[logs[:, 0] < middle].mean() > 2 / 3:
            return float(np.exp(middle))
    return 0.0
