"""Predicting a set of tags."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse as sp
from scipy.special import expit, logit

from steadfit.arrays import Array
from steadfit.boost import Risk
from steadfit.hashing import mix
from steadfit.noise.annotations import Annotations
from steadfit.noise.task import BLANK, Task

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Tagging(Task):
    """Each of `classes` is a tuple of `tags`. A posterior has the chance that each tag applies.

    A set's stratum is its first tag among the `commonest`.
    """

    tags: Array
    commonest: Array

    distribution = staticmethod(expit)

    @classmethod
    def coded(
        cls, tags: list[Any], commonest: list[int], *columns: Sequence[tuple[Any, ...] | None]
    ) -> tuple[Self, list[Array]]:
        """The task whose classes are the sets in the `columns`, and their codes."""
        places = {tag: place for place, tag in enumerate(tags)}
        keys = {
            own: tuple(sorted(places[tag] for tag in own))
            for column in columns
            for own in set(column)
            if own is not None
        }
        codes = {key: code for code, key in enumerate(sorted({(), *keys.values()}))}
        classes = np.fromiter((tuple(tags[place] for place in key) for key in codes), object, len(codes))
        names = np.array(tags, object if any(isinstance(tag, str) for tag in tags) else None)
        coded = [
            np.array([BLANK if own is None else codes[keys[own]] for own in column], int)
            for column in columns
        ]
        return cls(classes, names, np.array(commonest, int)), coded

    @property
    def width(self) -> int:
        return len(self.tags)

    @cached_property
    def matrix(self) -> sp.csr_array:
        """[code, tag], with a last row of zeros for a blank."""
        places = {tag: place for place, tag in enumerate(self.tags.tolist())}
        columns = [places[tag] for own in self.classes for tag in own]
        starts = np.cumsum([0, *map(len, self.classes), 0])
        return sp.csr_array(
            (np.ones(len(columns), np.float32), np.array(columns, int), starts), (len(starts) - 1, self.width)
        )

    @cached_property
    def strata(self) -> Array:
        marks = self.matrix[:-1, self.commonest].toarray()
        return np.column_stack([marks, np.full(len(marks), 0.5)]).argmax(axis=1)

    @property
    def keys(self) -> Array:
        return self.matrix[:-1].astype(np.uint64) @ mix(np.arange(1, self.width + 1))

    def certain(self, codes: Array) -> Array:
        return self.matrix[codes].toarray()

    def sets(self, marks: Array) -> Array:
        """A list of tags for each row of `marks`."""
        rows, columns = np.nonzero(marks)
        parts = np.split(self.tags[columns], np.searchsorted(rows, np.arange(1, len(marks))))
        return np.fromiter((own.tolist() for own in parts), object, len(marks))

    def named(self, codes: Array) -> "pl.Series":
        return self.listed(self.matrix[:-1]).append(self.listed(self.matrix[-1:]).clear(1)).gather(codes)

    def listed(self, marks: Any) -> "pl.Series":
        """`sets`, as a column."""
        import polars as pl

        rows, columns = marks.nonzero()
        pairs = pl.DataFrame(
            {"row": rows.astype(np.int64), "tags": pl.Series(self.tags.tolist()).gather(columns)}
        )
        every = pl.DataFrame({"row": np.arange(marks.shape[0])})
        return every.join(pairs.group_by("row").agg("tags"), "row", "left", maintain_order="left")[
            "tags"
        ].fill_null([])

    def counts(self, said: Annotations, n_rows: int) -> tuple[Array, Array]:
        """How many answers give each row each tag, and how many it has."""
        answers = sp.csr_array(
            (np.ones(len(said), np.float32), (said.row, said.label)), (n_rows, len(self.classes) + 1)
        )
        return (answers @ self.matrix).toarray(), answers.sum(axis=1)

    def support(self, said: Annotations) -> Array:
        """The answer that is nearest to the others has the most."""
        rows, own = np.unique(said.row, return_inverse=True)
        counts, sizes = self.counts(Annotations(own, 0, said.label), len(rows))
        marks = self.matrix[said.label].tocoo()
        return np.bincount(marks.row, (2 * counts - sizes[:, None])[own[marks.row], marks.col], len(said))

    def tag_errors(self, posterior: Array, given: Array) -> Array:
        """For each tag, the chance that it is missing or should not be there."""
        return np.abs(posterior - self.certain(given)) * (given != BLANK)[:, None]

    def error_chance(self, posterior: Array, given: Array) -> Array:
        return any_of(self.tag_errors(posterior, given))

    def doubt(self, posterior: Array) -> Array:
        return any_of(np.minimum(posterior, 1 - posterior))

    def is_best(self, posterior: Array, codes: Array) -> Array:
        return ((posterior > 0.5) == self.certain(codes)).all(axis=1)

    def settled(self, posterior: Array, given: Array, truth: Array) -> Array:
        return self.certain(truth)

    def agreement(self, prediction: Array, codes: Array) -> Array:
        """Micro-averaged F1, linearised."""
        misses, sizes = mismatch(prediction, self.certain(codes))
        ratio = misses.sum() / (sizes.sum() or 1)
        return 1 - ratio - (misses - ratio * sizes) / (sizes.mean() or 1)

    def boosting(self, targets: Array, weights: Array) -> tuple[Risk, Array]:
        start = logit((targets.sum(axis=0, dtype=float) + 0.5) / (len(targets) + 1))
        return _EachTag(np.ascontiguousarray(targets.T, np.float32), weights), start


def any_of(chances: Array) -> Array:
    """That at least one of a row's independent events happens."""
    with np.errstate(divide="ignore"):
        return -np.expm1(np.log1p(-chances).sum(axis=1, dtype=float))


def mismatch(prediction: Array, truth: Array) -> tuple[Array, Array]:
    """Each row's tags that only one of the two has, and those of both together. Their ratio is 1 - F1."""
    named = prediction > 0.5
    return np.abs(named - truth).sum(axis=1, dtype=float), named.sum(axis=1) + truth.sum(axis=1, dtype=float)


@dataclass(frozen=True)
class _EachTag:
    """The logistic loss of each output."""

    targets: Array
    weights: Array

    def value(self, scores: Array) -> float:
        scores = scores.astype(np.float32)
        losses = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - self.targets * scores
        return float(np.average(losses.sum(axis=0, dtype=float), weights=self.weights))

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        chances = 1 / (1 + np.exp(-scores.astype(np.float32).clip(-80, 80)))
        return (chances - self.targets) * self.weights, chances * (1 - chances) * self.weights
