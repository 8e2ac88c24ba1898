"""Random numbers that depend on a key alone: the same on any worker, and however a table is cut."""

import numpy as np

from steadfit.arrays import Array


def mix(keys: Array) -> Array:
    """SplitMix64's finaliser: every bit of the result depends on every bit of the key. Zero stays zero."""
    keys = keys.astype(np.uint64, copy=False)
    keys = (keys ^ keys >> 30) * 0xBF58476D1CE4E5B9
    keys = (keys ^ keys >> 27) * 0x94D049BB133111EB
    return keys ^ keys >> 31


def uniform(keys: Array, seed: int) -> Array:
    """A number in [0, 1) for each whole number in `keys`."""
    return (mix(mix(keys) + np.uint64(seed + 1)) >> 11) / 2**53
