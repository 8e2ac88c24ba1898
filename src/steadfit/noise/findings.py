"""What was found about each row, and the list of those to review."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.noise.annotations import Annotations, Picked
from steadfit.noise.audit import audit_priority
from steadfit.noise.labels import Labels
from steadfit.noise.summary import Summary

if TYPE_CHECKING:
    import polars as pl


_NONE = Annotations(*[np.empty(0, int)] * 3)


class RowFindings(NamedTuple):
    """`given` and `suggested`, the likeliest other class, are codes. `unchecked` rows may be reviewed."""

    row: Array
    given: Array
    suggested: Array
    error_proba: Array
    unchecked: Array
    audit_priority: Array

    @classmethod
    def of(cls, positions: Array, labels: Labels, posterior: Array) -> RowFindings:
        others = np.where(labels.given[:, None] == np.arange(labels.n_classes), -1, posterior)
        codes = labels.given.astype(np.int16), others.argmax(axis=1).astype(np.int16)
        error_proba = labels.error_chance(posterior) * labels.counted
        unchecked = labels.counted & ~labels.verified
        return cls(positions, *codes, error_proba, unchecked, audit_priority(positions))

    def take(self, rows: Array) -> RowFindings:
        return RowFindings(*(column[rows] for column in self))

    def choose(self, top: int, audit: int) -> tuple[Array, Array]:
        """The `top` likeliest errors and `audit` random rows, as indices into these findings.

        The random rows are drawn first: a sample of what the top list leaves would hold too few errors.
        """
        for name, count in (("top", top), ("audit", audit)):
            if not isinstance(count, Integral) or count < 0:
                raise InputError(f"{name} is {count!r}. Give a number of rows, 0 or more.")
        order = np.flatnonzero(self.unchecked)[np.argsort(self.audit_priority[self.unchecked])]
        rest = order[audit:][self.error_proba[order[audit:]] > 0]
        return rest[np.argsort(-self.error_proba[rest], kind="stable")[:top]], order[:audit]

    def listing(self, classes: Array, top: int, audit: int) -> pl.DataFrame:
        import polars as pl

        suspects, drawn = self.choose(top, audit)
        listed, names = self.take(np.concatenate([suspects, drawn])), pl.Series(classes.tolist())
        return pl.DataFrame(
            {
                "row": listed.row,
                "given": names.gather(listed.given),
                "suggested": names.gather(listed.suggested),
                "error_proba": listed.error_proba,
                "audit": np.arange(len(listed.row)) >= len(suspects),
            }
        )


@dataclass(frozen=True, repr=False)
class Findings:
    """The wrong labels of a table. Unless `complete`, `rows` holds only those next in line for review.

    `conflicts` has the labels of rows that repeat each other and disagree, with a source for each such set.
    """

    classes_: Array
    rows: RowFindings
    complete: bool
    answers: Annotations
    overview: Summary
    conflicts: Annotations = _NONE

    @property
    def error_proba_(self) -> Array:
        return self.rows.error_proba if self.complete else np.empty(0)

    @property
    def answers_(self) -> pl.DataFrame:
        import polars as pl

        picks = np.array([pick.name.lower().replace("_", " ") for pick in Picked])[self.answers.picked_by]
        columns = {"label": pl.Series(self.classes_.tolist()).gather(self.answers.label), "picked_by": picks}
        return pl.DataFrame(vars(self.answers) | columns).drop("source")

    @property
    def conflicts_(self) -> pl.DataFrame:
        import polars as pl

        given = pl.Series(self.classes_.tolist()).gather(self.conflicts.label)
        return pl.DataFrame({"set": self.conflicts.source, "row": self.conflicts.row, "given": given})

    @property
    def noise_rate_(self) -> float:
        return self.overview.noise.value

    @property
    def noise_interval_(self) -> tuple[float, float]:
        return self.overview.noise.low, self.overview.noise.high

    @property
    def noise_matrix_(self) -> Array:
        return self.overview.matrix

    def summary(self) -> Summary:
        return self.overview

    def review(self, top: int = 300, audit: int = 100) -> pl.DataFrame:
        """The `top` likeliest errors, then `audit` rows drawn at random. No verified row is listed."""
        return self.rows.listing(self.classes_, top, audit)

    def __repr__(self) -> str:
        return str(self.overview)
