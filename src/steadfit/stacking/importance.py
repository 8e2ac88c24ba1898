"""The features that matter to a fitted ensemble."""

import numpy as np

from steadfit.arrays import Array
from steadfit.stacking.ensemble import Ensemble, LinearPart, TreePart
from steadfit.stacking.views import Views

_MOST_NAMED = 20
_ROWS = 5000


def importances(
    ensemble: Ensemble, shares: list[float], views: Views, sources: Array
) -> tuple[dict[str, float], dict[str, float]]:
    """Each share of the score: of the features that matter most, with words one by one, and of all columns.

    That is |coef| × spread in linear parts, and the splits' gain in trees. Kernel parts have no such measure,
    and are taken to agree with the others. `sources` names the column behind each of `Features.for_trees`.
    """
    X, gaps, encoder = views.matrix[:_ROWS], ensemble.reader.design.gaps, views.features.encoder
    even, width = np.full(len(X), 1 / len(X)), views.table.shape[1]
    spreads = np.sqrt(np.abs(X.squared().rmatvec(even) - X.rmatvec(even) ** 2))
    numbers = np.arange(views.features.numbers.shape[1])
    levels = np.arange(len(numbers), width).repeat(views.features.level_counts)
    feature_of = np.concatenate([numbers, gaps, levels, np.arange(width, len(sources))])
    sizes = np.zeros(len(sources))
    for part, share in zip(ensemble.parts, shares, strict=True):
        if isinstance(part, LinearPart):
            sizes += share * _normalised(
                np.bincount(feature_of, np.linalg.norm(part.coef, axis=1) * spreads, len(sizes))
            )
        elif isinstance(part, TreePart):
            sizes[:width] += share * _normalised(part.forest.gains)
    sizes, by_feature, by_column = _normalised(sizes), dict[str, float](), dict.fromkeys(sources[:width], 0.0)
    names = encoder.feature_names() if encoder and encoder.texts else sources
    for index in np.argsort(-sizes)[: min(_ROWS, np.count_nonzero(sizes))]:
        name = sources[index] if index < width else names[index]
        by_feature[name] = by_feature.get(name, 0) + float(sizes[index])
        by_column[sources[index]] = by_column.get(sources[index], 0) + float(sizes[index])
    return dict(sorted(by_feature.items(), key=lambda item: -item[1])[:_MOST_NAMED]), by_column


def _normalised(sizes: Array) -> Array:
    return sizes / (sizes.sum() or 1)
