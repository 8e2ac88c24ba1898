"""What is summed over the partitions of a table."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.row_findings import BASES, RowFindings
from steadfit.noise.transition import Transition
from steadfit.pipeline.acquisition import priorities
from steadfit.pipeline.rows import Rows


@dataclass(frozen=True)
class Tally:
    """`counts` and `flagged` go by given label. `bases` counts rows by what their best label rests on, and
    `doubt` sums the chance that it is wrong in the same way. `by_source` has the number of answers, and of
    those that are expected to be right."""

    statistics: Array
    counts: Array
    flagged: Array
    bases: Array
    doubt: Array
    by_source: Array
    rows: list[RowFindings]

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def joined(self) -> RowFindings:
        rows = RowFindings(*map(np.concatenate, zip(*self.rows, strict=True)))
        return rows.take(np.argsort(rows.row))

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

    audit_rates: Array
    distrust: float
    n_answers: int

    def tally(self, rows: Rows, posterior: Array) -> Tally:
        labels = rows.labels
        found = RowFindings.of(rows.positions, labels, posterior := labels.settled(posterior))
        found = found._replace(
            unchecked=found.unchecked if rows.closed is None else found.unchecked & ~rows.closed,
            audit_priority=found.audit_priority / self.audit_rates[found.given],
            priority=priorities(found, self.distrust, self.n_answers),
        )
        marks = labels.counted, ~labels.verified & (found.error_proba > 0.5)
        counts, flagged = (np.bincount(found.given[own], minlength=labels.n_classes) for own in marks)
        said = labels.said
        right = posterior[said.row, said.label]
        bases = found.bases(rows.positions[labels.verified])
        return Tally(
            Transition.statistics(posterior, labels.observed, labels.weights),
            counts,
            flagged,
            np.bincount(bases, minlength=len(BASES)),
            np.bincount(bases, found.doubt, len(BASES)),
            np.array([np.bincount(said.source, own, len(labels.sources)) for own in (None, right)]),
            [found],
        )
