"""The one sampler. A row's luck depends on its position or its group alone, not on where it is read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.hashing import uniform


@dataclass(frozen=True)
class Sampler:
    """Poisson sampling, with a rate for each stratum."""

    rates: Array
    by_group: bool
    seed: int

    @classmethod
    def of(cls, counts: Array, n_groups: int, seed: int, most_rows: float = np.inf, width: int = 0) -> Self:
        """With enough groups, whole ones are drawn, so that no model has seen the mates of a new row."""
        share = (
            min(settings.MOST_ROWS, settings.MOST_SCORES / max(len(counts), width), most_rows) / counts.sum()
        )
        rates = np.maximum(share, settings.FEWEST_OF_A_CLASS / np.maximum(counts, 1)).clip(max=1)
        return cls(rates, share * n_groups >= settings.FEWEST_GROUPS_DRAWN, seed)

    def draw(self, strata: Array, positions: Array, groups: Array, verified: Array) -> Array:
        """Each row's inclusion probability if it is drawn, and else 0. Stratum -1 must be verified."""
        chance = np.where(verified, 1, np.append(self.rates, 0)[strata])
        return chance * (uniform(groups if self.by_group else positions, self.seed) < chance)
