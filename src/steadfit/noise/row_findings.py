"""What was found about each row, and the choice of those to review."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.noise.audit_design import audit_priority
from steadfit.noise.labels import Labels
from steadfit.noise.task import BLANK
from steadfit.noise.transition import Transition

if TYPE_CHECKING:
    import polars as pl

BASES = "verified", "given", "suggested", "predicted"
_CLASSES_KEPT = 20


@dataclass(frozen=True)
class RowFindings(ABC):
    """`given` holds codes, and `unchecked` rows may be reviewed. Each task adds columns of its own.

    Of the priorities, an audit takes the lowest and a review the highest.
    """

    row: Array
    given: Array
    error_proba: Array
    unchecked: Array
    audit_priority: Array
    priority: Array

    @classmethod
    def of(cls, positions: Array, labels: Labels, posterior: Array) -> Self:
        error_proba, unchecked = (
            labels.error_chance(posterior) * labels.counted,
            (labels.weights > 0) & ~labels.verified,
        )
        shared = (
            positions,
            labels.given.astype(np.int32),
            error_proba,
            unchecked,
            audit_priority(positions),
            error_proba,
        )
        return cls(*shared, *cls._columns(labels, posterior))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        rows = cls(*map(np.concatenate, zip(*(vars(own).values() for own in parts), strict=True)))
        return rows.take(np.argsort(rows.row))

    @staticmethod
    @abstractmethod
    def _columns(labels: Labels, posterior: Array) -> tuple[Array, ...]: ...

    @staticmethod
    def statistics(labels: Labels, posterior: Array) -> Array:
        """Sums over the rows, which a summary needs of the whole table."""
        return np.empty(0)

    @property
    @abstractmethod
    def doubt(self) -> Array:
        """The chance that the best label is wrong."""

    @property
    @abstractmethod
    def is_kept(self) -> Array:
        """Whether the best label is the given one."""

    @property
    def confidence(self) -> Array:
        """The chance that the best label is right."""
        return 1 - self.doubt

    @abstractmethod
    def best(self, task: Any) -> Array:
        """Each row's best label."""

    @abstractmethod
    def suggestions(self, task: Any) -> dict[str, Any]:
        """The column `suggested`, with each row's likeliest other label, and any that explain it."""

    def changes(self, task: Any) -> dict[str, Any]:
        """As `suggestions`, of the best label."""
        return self.suggestions(task)

    def take(self, rows: Array | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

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

    def listing(self, task: Any, n_rows: int, chosen: Array, drawn: Array) -> pl.DataFrame:
        import polars as pl

        listed = self.take(np.concatenate([chosen, drawn]))
        suggestions = listed.suggestions(task)
        return pl.DataFrame(
            {
                "row": listed.row,
                "given": task.named(listed.given),
                "suggested": suggestions.pop("suggested"),
                "error_proba": listed.error_proba,
                **suggestions,
                "audit": np.arange(len(listed.row)) >= len(chosen),
                "drawn_from": np.full(len(listed.row), n_rows),
            }
        )

    def bases(self, verified: Array) -> Array:
        """What each row's best label rests on, as a position in `BASES`. `verified` holds row positions."""
        kinds = [np.isin(self.row, verified), self.given == BLANK, self.is_kept]
        return np.select(
            kinds,
            [BASES.index(name) for name in ("verified", "predicted", "given")],
            BASES.index("suggested"),
        ).astype(np.int8)


@dataclass(frozen=True)
class ClassRows(RowFindings):
    """`likeliest` has each row's most probable classes, in order, and `chances` their probabilities.

    `suggested` is the likeliest class but the given one.
    """

    suggested: Array
    likeliest: Array
    chances: Array

    @staticmethod
    def _columns(labels: Labels, posterior: Array) -> tuple[Array, ...]:
        is_given = labels.given[:, None] == np.arange(labels.n_classes)
        # The given label wins a tie.
        order = np.argsort(-posterior - 1e-12 * is_given, axis=1, kind="stable")[:, :_CLASSES_KEPT].astype(
            np.int16
        )
        suggested = np.where(order[:, 0] == labels.given, order[:, 1], order[:, 0])
        return suggested, order, np.take_along_axis(posterior, order, 1).astype(np.float32)

    @staticmethod
    def statistics(labels: Labels, posterior: Array) -> Array:
        return Transition.statistics(posterior, labels.observed, labels.weights)

    @property
    def doubt(self) -> Array:
        """Summed, so that small chances keep their order."""
        others = self.chances[:, 1:].sum(axis=1, dtype=float)
        return np.maximum(others, 1 - self.chances[:, 0].astype(float) - 1e-6)

    @property
    def confidence(self) -> Array:
        return self.chances[:, 0]

    @property
    def is_kept(self) -> Array:
        return self.likeliest[:, 0] == self.given

    def best(self, task: Any) -> Array:
        return task.classes[self.likeliest[:, 0]]

    def suggestions(self, task: Any) -> dict[str, Any]:
        return {"suggested": task.named(self.suggested)}

    def probabilities(self, n_classes: int) -> Array:
        """What is left beyond a row's likeliest classes is spread evenly over the others."""
        others = n_classes - self.likeliest.shape[1]
        left = 1 - self.chances.sum(axis=1, keepdims=True, dtype=float)
        probabilities = (left.clip(0, self.chances[:, -1:] * others) / max(others, 1)).repeat(
            n_classes, axis=1
        )
        np.put_along_axis(probabilities, self.likeliest, self.chances, 1)
        return probabilities / probabilities.sum(axis=1, keepdims=True)
