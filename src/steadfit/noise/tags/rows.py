"""What was found about each row's tags."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.noise.row_findings import RowFindings

_TAGS_KEPT = 32


@dataclass(frozen=True)
class TagRows(RowFindings):
    """`likeliest` has the tags that most probably differ from the given ones, in order, and `chances` says
    how probably. Each other tag has the chance `rest`."""

    likeliest: Array
    chances: Array
    rest: Array
    doubts: Array

    @staticmethod
    def _columns(labels: Labels, posterior: Array) -> tuple[Array, ...]:
        task, errors = labels.task, np.abs(posterior - labels.task.certain(labels.given))
        count = min(max(_TAGS_KEPT, 2 * np.diff(task.matrix.indptr).max()), task.width)
        kept = np.argpartition(-errors, count - 1, axis=1)[:, :count]
        kept = np.take_along_axis(kept, np.argsort(-np.take_along_axis(errors, kept, 1), axis=1), 1)
        chances = np.take_along_axis(errors, kept, 1).astype(np.float32)
        rest = (errors.sum(axis=1) - chances.sum(axis=1)).clip(0) / max(task.width - count, 1)
        return kept.astype(np.int16), chances, np.minimum(rest, chances[:, -1]), task.doubt(posterior)

    @staticmethod
    def statistics(labels: Labels, posterior: Array) -> Array:
        """For each tag, the rows without it and then those with it: all, expected errors, and flags."""
        given, posterior = labels.task.certain(labels.given[labels.counted]), posterior[labels.counted]
        errors = np.abs(posterior - given)
        return np.array(
            [
                [np.sum(side * own, axis=0, dtype=float) for own in (1, errors, errors > 0.5)]
                for side in (1 - given, given)
            ]
        )

    @property
    def doubt(self) -> Array:
        return self.doubts

    @property
    def is_kept(self) -> Array:
        return self.chances[:, 0] <= 0.5

    def differences(self, task: Any) -> Array:
        """Each tag's chance of differing from the given ones, of which a blank has none."""
        chances = self.rest[:, None].astype(np.float32).repeat(task.width, axis=1)
        np.put_along_axis(chances, self.likeliest, self.chances, 1)
        return chances

    def best(self, task: Any) -> Array:
        return task.sets(self.marks(task))

    def marks(self, task: Any, at_least: int = 0) -> Array:
        """The best tags as a matrix, after `at_least` so many changes."""
        changes = np.zeros((len(self.row), task.width), bool)
        np.put_along_axis(
            changes, self.likeliest, (self.chances > 0.5) | (np.arange(self.chances.shape[1]) < at_least), 1
        )
        return changes ^ task.matrix.astype(bool)[self.given].toarray()

    def suggestions(self, task: Any) -> dict[str, Any]:
        return self._listed(
            task, np.where(self.given[:, None] < 0, self.marks(task), self.marks(task, at_least=1))
        )

    def changes(self, task: Any) -> dict[str, Any]:
        return self._listed(task, self.marks(task))

    def _listed(self, task: Any, marks: Array) -> dict[str, Any]:
        given = task.matrix.astype(bool)[self.given].toarray()
        columns = {"suggested": marks, "add": marks & ~given, "remove": given & ~marks}
        return {name: task.listed(own) for name, own in columns.items()}
