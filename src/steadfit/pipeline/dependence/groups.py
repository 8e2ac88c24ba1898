"""Groups as an array of keys, one a row."""

import numpy as np
from scipy import sparse as sp
from scipy.sparse.csgraph import connected_components

from steadfit import settings
from steadfit.arrays import Array


def codes(keys: Array) -> Array:
    return np.unique(keys, return_inverse=True)[1]


def frequencies(keys: Array) -> Array:
    """For each row, how many rows have its key."""
    return np.bincount(own := codes(keys))[own]


def components(count: int, one: Array, other: Array) -> Array:
    """Keys for `count` nodes, of which each in `one` is linked to its partner in `other`."""
    return connected_components(sp.coo_array((np.ones(len(one), bool), (one, other)), (count, count)), False)[
        1
    ]


def joined(groups: Array, links: Array, given: Array) -> Array:
    """`groups`, with those joined that share a key in `links`.

    A group that outgrew a fold, or held most of a class, could not be judged by the other rows. Such a one
    is left in its pieces.
    """
    own, count = codes(groups), len(groups)
    component = components(2 * count, own, count + codes(links))[own]
    least = np.full(2 * count, count)
    sizes = frequencies(component)
    alike = frequencies(component + 2 * count * given)
    np.minimum.at(least, component, own)
    swallows = np.bincount(component, 2 * alike > np.maximum(sizes, frequencies(given)))[component] > 0
    fits = (sizes <= count / settings.FOLDS) & ~swallows
    return np.where(fits, least[component], own)


def likeness(groups: Array, given: Array) -> float:
    """Cohen's kappa between the labels of neighbours in a group: 0 by chance, and 1 if all agree."""
    order = np.argsort(groups, kind="stable")
    mates = groups[order][1:] == groups[order][:-1]
    agree, chance = (np.diff(given[order]) == 0)[mates], np.mean(frequencies(given)) / len(given)
    return float((agree.mean() - chance) / (1 - chance + 1e-9)) if mates.any() else 0.0


def in_several(groups: Array, X: sp.csr_array) -> Array:
    """For each column, whether rows of two groups or more have it."""
    members = sp.csr_array((np.ones(len(groups), bool), (codes(groups), np.arange(len(groups)))))
    return np.bincount((members @ (X != 0)).indices, minlength=X.shape[1]) > 1
