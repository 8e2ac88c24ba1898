"""P(true value | x), for values that may be skewed, counted, capped or many-peaked.

A mixture of two Student's t distributions stands around the members' estimate. A histogram reweights it,
so that over all rows it has the shape of the values themselves. Without that, a label model would explain
every misfit of that shape by errors.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array

SHAPE = 8  # parameters: two of the location, three of the log-scale, and the second t's offset, scale, share


class Cells(NamedTuple):
    """For each row, some values as the `middle` and `half` the width of what rounds to them."""

    middle: Array
    half: Array


class Masses(NamedTuple):
    """Each of `cells`' probability. With `weights` on them, `gradient` gives that of their sum."""

    of_cells: Array
    heights: Array
    bins: Array
    normaliser: Array
    by_bin: Array
    parts: list[tuple[Array, Array]]


@dataclass(frozen=True)
class Density:
    """`heights` are those of the bins between the `edges`. No scale is below `least`."""

    shape: Array
    edges: Array
    heights: Array
    least: float

    def masses(self, location: Array, log_scale: Array, cells: Cells) -> Masses:
        bins, steps = np.searchsorted(self.edges, cells.middle), np.diff(self.heights)
        parts, above = [], np.zeros((len(location), len(self.edges)))
        for centre, scale, share in self._components(location, log_scale):
            tail, density, ends = _student((self.edges - centre) / scale)
            above += share * tail
            whole = [self.heights[0] + tail @ steps, density @ steps / scale[:, 0], (density * ends) @ steps]
            parts.append((_between(cells, centre, scale), np.array(whole)))
        shares = np.array([1 - self.shape[-1], self.shape[-1]])
        own, normaliser = (np.tensordot(shares, [part[side][0] for part in parts], 1) for side in (0, 1))
        heights = self.heights[bins] / (normaliser := np.maximum(normaliser, 1e-100))[:, None]
        by_bin = -np.diff(above, prepend=1, append=0)
        return Masses(heights * own, heights, bins, normaliser, by_bin, parts)

    def gradient(
        self, location: Array, log_scale: Array, masses: Masses, weights: Array
    ) -> tuple[Array, Array]:
        """Of Σ weights · masses: each row's in the shape, and their sum in the logs of the heights."""
        weighted, reach = weights * masses.of_cells, weights * masses.heights
        pull = weighted.sum(axis=1) / masses.normaliser
        (first, *one), (second, *other) = (
            np.einsum("nk,dnk->dn", reach, own) - pull * whole for own, whole in masses.parts
        )
        share, scale = self.shape[-1], self._components(location, log_scale)[0][1][:, 0]
        by_centre, by_scale = (1 - share) * np.array(one) + share * np.array(other)
        by_scale = by_scale * (1 - self.least / scale)
        by_shape = [by_centre, by_centre * location, by_scale, by_scale * log_scale, by_scale * location]
        by_shape += [share * other[0], share * other[1], second - first]
        by_heights = np.bincount(masses.bins.ravel(), weighted.ravel(), len(self.heights))
        return np.column_stack(by_shape), by_heights - self.heights * (pull @ masses.by_bin)

    def _components(self, location: Array, log_scale: Array) -> list[tuple[Array, Array, float]]:
        shift, slope, level, by_spread, by_location, offset, log_ratio, share = self.shape
        centre = (shift + slope * location)[:, None]
        scale = (
            self.least
            + np.exp((level + by_spread * log_scale + by_location * location).clip(-30, 10))[:, None]
        )
        return [(centre, scale, 1 - share), (centre + offset, scale * np.exp(log_ratio), share)]


def _student(points: Array) -> tuple[Array, Array, Array]:
    """The upper tail and the density of t with 4 degrees of freedom, both in closed form, at the `points`."""
    points = points.clip(-1e6, 1e6)
    squares = 4 + points * points
    roots = np.sqrt(squares)
    rest = 4 / (roots * (roots + points))
    return rest * rest * (3 - rest) / 4, 12 / (squares * squares * roots), points


def _between(cells: Cells, centre: Array, scale: Array) -> Array:
    """The mass of each cell, and its derivatives in the centre and the log-scale. The far tail is exact."""
    distance = cells.middle - centre
    (near, at_near, low), (far, at_far, high) = (
        _student((np.abs(distance) + way * cells.half) / scale) for way in (-1, 1)
    )
    by_centre = np.sign(distance) * (at_near - at_far) / scale
    return np.array([np.maximum(near - far, 0), by_centre, at_near * low - at_far * high])
