"""A table's annotations by row: what is known about each one before any model has seen it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse as sp

from steadfit import settings
from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.hashing import mix
from steadfit.noise.annotations import Annotations, Picked
from steadfit.noise.task import BLANK, Classification, Task


class Observed(NamedTuple):
    """Rows that were told the same share a `pattern`, so label models work on few rows of `counts`.

    Column k counts the sources that named class k. Column classes + k marks a row for which only a
    reviewer did; other answers stay out, so that they can judge the models.
    """

    pattern: Array
    counts: Any  # sparse only where it is large, since small sparse products are slow

    def take(self, rows: Array | slice) -> "Observed":
        return Observed(self.pattern[rows], self.counts)


@dataclass(frozen=True)
class Labels:
    """`annotations` hold the `task`'s codes, and `weights` has an entry for each row.

    The user may know the `noise_matrix`, or mark the classes whose label is always right as `clean`.
    `sources` names the sources, whose codes the annotations hold. A code past them is an unknown source.
    """

    task: Any  # a `Task`; the label models know which kind is theirs
    annotations: Annotations
    weights: Array
    clean: Array
    noise_matrix: Array | None = None
    sources: Array = field(default_factory=lambda: np.zeros(1, int))

    @classmethod
    def of(cls, task: Task | Array, given: Array) -> Self:
        """One source's codes, of which nothing more is known. An array stands for its classes."""
        task = task if isinstance(task, Task) else Classification(task)
        annotations = Annotations(rows := np.flatnonzero(given != BLANK), 0, given[rows])
        return cls(task, annotations, np.ones(len(given)), np.zeros(task.strata.max() + 1, bool))

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Array | slice) -> Self:
        picked = self._entries[rows]
        annotations = replace(self.annotations[picked.indices], row=picked.tocoo().row)
        return replace(self, annotations=annotations, weights=self.weights[rows])

    @property
    def n_classes(self) -> int:
        return len(self.task.classes)

    @property
    def has_classes(self) -> bool:
        return isinstance(self.task, Classification)

    @property
    def n_strata(self) -> int:
        return len(self.clean)

    @cached_property
    def strata(self) -> Array:
        """Each given label's stratum, or `BLANK`."""
        return np.append(self.task.strata, BLANK)[self.given]

    @property
    def has_sources(self) -> bool:
        """Whether each source gets a noise matrix of its own."""
        return len(self.sources) > 1 and self.noise_matrix is None

    @cached_property
    def said(self) -> Annotations:
        """What the sources said, without the reviewer."""
        return self.annotations[self.annotations.picked_by == Picked.NOT]

    @cached_property
    def keys(self) -> Array:
        """Equal for rows that were told the same by the same sources."""
        keys, said = (
            self.observed.pattern.astype(np.uint64) if self.has_classes else self.task.keys[self.given],
            self.said,
        )
        keys += np.uint64(1)
        if len(self.sources) > 1:
            np.add.at(keys, said.row, mix(said.pairs(self.n_classes) + self.n_classes))
        return keys

    @cached_property
    def answers(self) -> Annotations:
        return self.annotations[self.annotations.picked_by != Picked.NOT]

    @cached_property
    def truth(self) -> Array:
        """Each row's verified class, or `BLANK`."""
        truth = np.full(len(self), BLANK)
        truth[self.answers.row] = self.answers.label
        return truth

    @property
    def verified(self) -> Array:
        return self.truth != BLANK

    @property
    def is_wrong(self) -> Array:
        """1 where an answer differs from the given label, 0 where it does not, and NaN without one."""
        return np.where(self.verified, self.task.differ(self.given, self.truth), np.nan)

    @cached_property
    def observed(self) -> Observed:
        row, is_answer = self.annotations.row, self.annotations.picked_by != Picked.NOT
        kept = ~is_answer | (np.bincount(row, minlength=len(self)) == 1)[row]
        cells = row[kept], (self.annotations.label + self.n_classes * is_answer)[kept]
        counts = sp.csr_array((np.ones(kept.sum(), np.uint64), cells), (len(self), 2 * self.n_classes))
        keys = counts @ mix(np.arange(1, 2 * self.n_classes + 1))
        _, firsts, pattern = np.unique(keys, return_index=True, return_inverse=True)
        table = counts[firsts].astype(float)
        return Observed(pattern, table.toarray() if np.prod(table.shape) < 10_000 else table)

    @cached_property
    def given(self) -> Array:
        """The answer that best stands for a row's sources, or `BLANK`. The first breaks a tie."""
        said, given = self.said, np.full(len(self), BLANK)
        given[said.row] = said.label
        if len(said := said[np.bincount(said.row)[said.row] > 1]):
            said = said[np.argsort(-self.task.support(said), kind="stable")]
            rows, firsts = np.unique(said.row, return_index=True)
            given[rows] = said.label[firsts]
        return given

    @property
    def counted(self) -> Array:
        """Marks the rows that have a given label and weight: those that the findings are about."""
        return (self.given != BLANK) & (self.weights > 0)

    def votes(self) -> Array:
        """Each class's share of a row's observed labels."""
        counts = self.observed.counts @ np.tile(np.eye(self.n_classes), (2, 1))
        return (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.float32)[
            self.observed.pattern
        ]

    @property
    def possible(self) -> Array:
        """[true, given]: whether that can happen."""
        return np.eye(self.n_classes, dtype=bool) | ~self.clean

    @cached_property
    def rare(self) -> Array:
        """For each class, whether it has too few rows to judge."""
        sizes = np.bincount(self.strata[self.counted], minlength=self.n_strata)
        return (sizes < settings.FEWEST_TO_JUDGE) & self.has_classes

    def under(self, task: Task) -> Self:
        """With a task that has the same codes, and other strata."""
        return replace(self, task=task, clean=np.zeros(task.strata.max() + 1, bool))

    def without(self, rows: Array) -> Self:
        """The marked `rows` get no weight."""
        if rows.all():
            raise InputError(
                "None of the images can be read. Their paths start from the table's folder, or this one."
            )
        return replace(self, weights=self.weights * ~rows) if rows.any() else self

    def trusting_rare(self) -> Self:
        """Unless there are several answers a row, which can outvote a stray one."""
        is_contested = len(self.said) > np.sum(self.given != BLANK)
        return self if is_contested else replace(self, clean=self.clean | self.rare)

    def settled(self, posterior: Array) -> Array:
        """`posterior` with each verified row's answer in place of the model's belief."""
        if not len(self.answers):
            return posterior
        rows, settled = self.answers.row, posterior.copy(order="K")
        settled[rows] = self.task.settled(posterior[rows], self.given[rows], self.truth[rows])
        return settled

    def error_chance(self, posterior: Array) -> Array:
        return self.task.error_chance(posterior, self.given)

    @cached_property
    def _entries(self) -> sp.csr_array:
        count = len(self.annotations)
        return sp.csr_array(
            (np.ones(count, bool), (self.annotations.row, np.arange(count))), (len(self), count)
        )
