"""Sentinels: values such as 0, -1 or 9999 that stand for no value."""

import re
from typing import NamedTuple, Self

import numpy as np

from steadfit import settings
from steadfit.arrays import Array, percentile_ranks
from steadfit.noise.numbers.transform import quantiles

_NINES = re.compile(r"-?9{2,}(\.9+)?|-9(\.9+)?|-?9\.99+")
_MOST = 8


class Sentinels(NamedTuple):
    """Those of the `values` that are `plain` are never true ones. The others may be either.

    One that is `odd` is rare, and stands apart from the rest of the column.
    """

    values: Array
    plain: Array
    odd: Array

    @classmethod
    def find(cls, values: Array, weights: Array, step: float, expected: Array | None) -> Self:
        """A true value is likelier where it is `expected`, and a sentinel turns up anywhere."""
        distinct, codes = np.unique(values, return_inverse=True)
        counts, shares = np.bincount(codes), np.bincount(codes, weights) / weights.sum()
        digits = np.abs(distinct) / 10 ** np.floor(np.log10(np.abs(distinct) + 1e-300))
        nines = np.zeros(len(distinct), bool)
        nines[digits > 8.99] = [bool(_NINES.fullmatch(f"{own:.15g}")) for own in distinct[digits > 8.99]]
        usual = nines | np.isin(distinct, [0, -1])
        beside = np.diff(
            np.append(0, counts.cumsum())[
                np.searchsorted(distinct, distinct + step * np.array([[-1.5], [1.5]]))
            ],
            axis=0,
        )[0]
        stands_out = beside - counts < counts / 5
        suspects = usual | (stands_out & (counts >= settings.FEWEST_TO_JUDGE))
        ranks = None if expected is None else percentile_ranks(expected) - 0.5
        found = {}
        for code in np.flatnonzero(suspects)[np.argsort(-(counts + len(values) * usual)[suspects])][
            : 4 * _MOST
        ]:
            others = weights * (codes != code) * (~nines[codes] if nines[code] else 1)
            if shares[code] > 0.5 or not others.any():
                continue
            value, (least, low, middle, high, most) = (
                distinct[code],
                quantiles(values, others, [0.01, 0.05, 0.5, 0.95, 0.99]),
            )
            is_far = stands_out[code] and abs(value - middle) > 2 * max(most - middle, middle - least)
            is_anywhere = ranks is not None and (
                abs(ranks[codes == code].mean()) < settings.SENTINEL_LEAN + 2 / np.sqrt(12 * counts[code])
            )
            is_rare = shares[code] < settings.SENTINEL_SHARE
            is_odd = is_far or (
                usual[code] and stands_out[code] and counts[code] > 2 and not low <= value <= high
            )
            plain = (is_far and nines[code]) or (is_odd and is_rare and is_anywhere)
            if plain or (usual[code] and is_rare and counts[code] > 1):
                found[value] = value, plain, is_odd and is_rare
        chosen, *marks = np.reshape([*found.values()][:_MOST], (-1, 3)).T
        return cls(chosen, marks[0] > 0, marks[1] > 0)

    def among(self, values: Array) -> Array:
        """Marks the values that are plainly sentinels."""
        return np.isin(values, self.values[self.plain])
