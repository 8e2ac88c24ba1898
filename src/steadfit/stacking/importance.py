"""The features that matter to a fitted ensemble."""

import numpy as np

from steadfit.arrays import Array
from steadfit.stacking.ensemble import Ensemble, LinearPart, TreePart
from steadfit.stacking.views import Views

_MOST_NAMED = 20
_ROWS = 5000


def important_features(
    ensemble: Ensemble, shares: list[float], views: Views, names: Array | None
) -> dict[str, float]:
    """Each feature's share of the score: |coef| × spread in linear parts, and its splits' gain in trees.

    Kernel parts have no such measure, and are taken to agree with the others. `names` are an array's columns.
    """
    X, design, encoder = views.matrix[:_ROWS], ensemble.reader.design, views.features.encoder
    even = np.full(len(X), 1 / len(X))
    spreads = np.sqrt(np.abs(X.squared().rmatvec(even) - X.rmatvec(even) ** 2))
    by_column, by_split = np.zeros(len(spreads)), np.zeros(views.table.shape[1])
    for part, share in zip(ensemble.parts, shares, strict=True):
        if isinstance(part, LinearPart):
            by_column += share * _normalised(np.linalg.norm(part.coef, axis=1) * spreads)
        elif isinstance(part, TreePart):
            by_split += share * _normalised(part.forest.gains)
    if encoder:
        words = len(spreads) - (0 if views.features.sparse is None else views.features.sparse.shape[1])
        of_columns = [*encoder.sources(design.gaps)[:words], *encoder.feature_names(design.gaps)[words:]]
        keys = np.array([*of_columns, *encoder.feature_names()[: len(by_split)]], dtype=object)
    else:
        keys = np.concatenate(
            [np.arange(len(spreads) - len(design.gaps)), design.gaps, np.arange(len(by_split))]
        )
    sizes, totals = _normalised(np.append(by_column, by_split)), dict[str, float]()
    for place in np.argsort(-sizes)[: min(_ROWS, np.count_nonzero(sizes))]:
        key = keys[place]
        name = key if encoder else f"column {key}" if names is None else names[key]
        totals[name] = totals.get(name, 0) + float(sizes[place])
    return dict(sorted(totals.items(), key=lambda item: -item[1])[:_MOST_NAMED])


def _normalised(sizes: Array) -> Array:
    return sizes / (sizes.sum() or 1)
