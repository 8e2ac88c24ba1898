"""What is summed over the partitions of a table."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.row_findings import BASES, RowFindings
from steadfit.pipeline.acquisition import priorities
from steadfit.pipeline.rows import Rows


@dataclass(frozen=True)
class Tally:
    """`counts` and `flagged` go by stratum, and `statistics` are the task's. `errors` has the weight of the
    wrong labels and of all. `bases` counts rows by what their best label rests on, and `doubt` sums the
    chance that it is wrong in the same way. `by_source` has the number of answers, and of those that are
    expected to be right."""

    statistics: Array
    counts: Array
    flagged: Array
    errors: Array
    bases: Array
    doubt: Array
    by_source: Array
    rows: list[RowFindings]

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def joined(self) -> RowFindings:
        return type(self.rows[0]).joined(self.rows)

    def trimmed(self, kept: int | None) -> Self:
        """With findings only for the `kept` rows that are next in line, in any order."""
        if kept is None:
            return self
        rows = self.joined
        lists = *rows.choose(kept, kept), rows.choose(kept, 0, "errors")[0]
        return replace(self, rows=[rows.take(np.unique(np.concatenate(lists)))])


@dataclass(frozen=True)
class Scorer:
    """What all partitions must share to rank their rows alike: the `audit_rates` and the `distrust`."""

    kind: type[RowFindings]
    audit_rates: Array
    distrust: float
    n_answers: int

    def tally(self, rows: Rows, posterior: Array) -> Tally:
        labels = rows.labels
        found = self.kind.of(rows.positions, labels, posterior := labels.settled(posterior))
        found = replace(
            found,
            unchecked=found.unchecked if rows.closed is None else found.unchecked & ~rows.closed,
            audit_priority=found.audit_priority / self.audit_rates[labels.strata],
            priority=priorities(found, self.distrust, self.n_answers),
        )
        marks = labels.counted, ~labels.verified & (found.error_proba > 0.5)
        counts, flagged = (np.bincount(labels.strata[own], minlength=labels.n_strata) for own in marks)
        said = labels.said
        right = posterior[said.row, said.label] if labels.has_classes else None
        bases = found.bases(rows.positions[labels.verified])
        return Tally(
            self.kind.statistics(labels, posterior),
            counts,
            flagged,
            np.array([found.error_proba, labels.counted]) @ labels.weights,
            np.bincount(bases, minlength=len(BASES)),
            np.bincount(bases, found.doubt, len(BASES)),
            np.array([np.bincount(said.source, own, len(labels.sources)) for own in (None, right)]),
            [found],
        )
