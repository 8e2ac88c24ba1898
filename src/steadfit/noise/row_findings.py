"""What was found about each row, and the choice of those to review."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.noise.audit_design import audit_priority
from steadfit.noise.labels import BLANK, Labels

if TYPE_CHECKING:
    import polars as pl


BASES = "verified", "given", "suggested", "predicted"

_CLASSES_KEPT = 20


class RowFindings(NamedTuple):
    """`given` and `suggested`, the likeliest other class, are codes. `unchecked` rows may be reviewed.

    `likeliest` has each row's most probable classes, in order, and `chances` their probabilities. Of the
    priorities, an audit takes the lowest and a review the highest.
    """

    row: Array
    given: Array
    suggested: Array
    error_proba: Array
    unchecked: Array
    audit_priority: Array
    priority: Array
    likeliest: Array
    chances: Array

    @classmethod
    def of(cls, positions: Array, labels: Labels, posterior: Array) -> RowFindings:
        is_given = labels.given[:, None] == np.arange(labels.n_classes)
        # The given label wins a tie.
        order = np.argsort(-posterior - 1e-12 * is_given, axis=1, kind="stable")[:, :_CLASSES_KEPT].astype(
            np.int16
        )
        suggested = np.where(order[:, 0] == labels.given, order[:, 1], order[:, 0])
        error_proba = labels.error_chance(posterior) * labels.counted
        return cls(
            *(positions, labels.given.astype(np.int16), suggested, error_proba),
            *((labels.weights > 0) & ~labels.verified, audit_priority(positions), error_proba),
            *(order, np.take_along_axis(posterior, order, 1).astype(np.float32)),
        )

    @property
    def doubt(self) -> Array:
        """The chance that the best label is wrong: summed, so that small chances keep their order."""
        others = self.chances[:, 1:].sum(axis=1, dtype=float)
        return np.maximum(others, 1 - self.chances[:, 0].astype(float) - 1e-6)

    def take(self, rows: Array) -> RowFindings:
        return RowFindings(*(column[rows] for column in self))

    def choose(self, top: int, audit: int, order: str = "value") -> tuple[Array, Array]:
        """The `top` rows in that `order` and `audit` random rows, as indices into these findings.

        The random rows are drawn first: a sample of what the top list leaves would hold too few errors.
        """
        for name, count in (("top", top), ("audit", audit)):
            if not isinstance(count, Integral) or count < 0:
                raise InputError(f"{name} is {count!r}. Give a number of rows, 0 or more.")
        if order not in ("value", "errors"):
            raise InputError(f"order is {order!r}. Give 'value', 'errors' or 'doubtful'.")
        ranks = self.priority if order == "value" else self.error_proba
        rows = np.flatnonzero(self.unchecked)[np.argsort(self.audit_priority[self.unchecked])]
        rest = rows[audit:][ranks[rows[audit:]] > 0]
        return rest[np.argsort(-ranks[rest], kind="stable")[:top]], rows[:audit]

    def listing(self, classes: Array, n_rows: int, chosen: Array, drawn: Array) -> pl.DataFrame:
        import polars as pl

        listed, names = self.take(np.concatenate([chosen, drawn])), pl.Series([*classes.tolist(), None])
        return pl.DataFrame(
            {
                "row": listed.row,
                "given": names.gather(listed.given),
                "suggested": names.gather(listed.suggested),
                "error_proba": listed.error_proba,
                "audit": np.arange(len(listed.row)) >= len(chosen),
                "drawn_from": np.full(len(listed.row), n_rows),
            }
        )

    def bases(self, verified: Array) -> Array:
        """What each row's best label rests on, as a position in `BASES`. `verified` holds row positions."""
        kinds = [np.isin(self.row, verified), self.given == BLANK, self.likeliest[:, 0] == self.given]
        return np.select(
            kinds,
            [BASES.index(name) for name in ("verified", "predicted", "given")],
            BASES.index("suggested"),
        ).astype(np.int8)
