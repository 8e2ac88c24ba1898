"""What was found about each row's number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.noise.numbers.slips import slip_name
from steadfit.noise.numbers.task import Verdicts
from steadfit.noise.row_findings import RowFindings

_SUSPECT = 0.1  # below this chance of an error, no slip is named


@dataclass(frozen=True)
class NumberRows(RowFindings):
    posterior: Array
    kept: Array

    @staticmethod
    def _columns(labels: Labels, posterior: Array) -> tuple[Array, ...]:
        return posterior, labels.task.is_best(posterior, labels.given)

    @property
    def verdicts(self) -> Verdicts:
        return Verdicts.of(self.posterior)

    @property
    def doubt(self) -> Array:
        return self.verdicts.doubt

    @property
    def confidence(self) -> Array:
        """An estimate has none: it is never exactly right."""
        return np.where(self.doubt < 1, 1 - self.doubt, np.nan)

    @property
    def is_kept(self) -> Array:
        return self.kept

    @property
    def slips(self) -> Array:
        """The name of each suspect's likeliest slip, or None."""
        slips, index = np.unique(
            np.where(self.error_proba > _SUSPECT, self.verdicts.slip, np.nan), return_inverse=True
        )
        return np.array([*map(slip_name, slips.tolist())], object)[index]

    def best(self, task: Any) -> Array:
        return self.verdicts.best

    def changes(self, task: Any) -> dict[str, Any]:
        return self.suggestions(task) | {"suggested": self.verdicts.best}

    def suggestions(self, task: Any) -> dict[str, Any]:
        import polars as pl

        found = self.verdicts._asdict()
        slips = pl.Series(self.slips.tolist(), dtype=pl.String)
        return {"slip": slips} | {name: found[name] for name in ("suggested", "expected", "low", "high")}
