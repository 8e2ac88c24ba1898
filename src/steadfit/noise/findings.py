"""What was found about each row, and the list of those to review."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.noise.annotations import Annotations, Picked
from steadfit.noise.audit_design import audit_priority
from steadfit.noise.labels import BLANK, Labels
from steadfit.noise.summary import Summary

if TYPE_CHECKING:
    import polars as pl


BASES = "verified", "given", "suggested", "predicted"

_CLASSES_KEPT = 20
_NONE = Annotations(*[np.empty(0, int)] * 3)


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


@dataclass(frozen=True, repr=False)
class Findings:
    """The wrong labels of a table. Unless `complete`, `rows` holds only the sample and those next in line
    for review.

    `conflicts` has the labels of rows that repeat each other and disagree, with a source for each such set.
    `doubtful` has the rows whose answer looks like a slip. `order` is what `review` goes by, unless told.
    `said` has the answers of several sources, as codes.
    """

    classes_: Array
    rows: RowFindings
    complete: bool
    answers: Annotations
    overview: Summary
    conflicts: Annotations = _NONE
    doubtful: tuple[int, ...] = ()
    order: str = "value"
    said: Annotations = _NONE

    @property
    def labels_(self) -> Array:
        return self.classes_[self.rows.likeliest[: None if self.complete else 0, 0]]

    @property
    def label_proba_(self) -> Array:
        """What is left beyond a row's likeliest classes is spread evenly over the others."""
        likeliest, chances = (
            own[: None if self.complete else 0] for own in (self.rows.likeliest, self.rows.chances)
        )
        others = len(self.classes_) - likeliest.shape[1]
        rest = (1 - chances.sum(axis=1, keepdims=True, dtype=float)).clip(0, chances[:, -1:] * others) / max(
            others, 1
        )
        probabilities = rest.repeat(len(self.classes_), axis=1)
        np.put_along_axis(probabilities, likeliest, chances, 1)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    @property
    def error_proba_(self) -> Array:
        return self.rows.error_proba if self.complete else np.empty(0)

    @property
    def answers_(self) -> pl.DataFrame:
        import polars as pl

        picks = np.array([pick.name.lower().replace("_", " ") for pick in Picked])[self.answers.picked_by]
        columns = {"label": pl.Series(self.classes_.tolist()).gather(self.answers.label), "picked_by": picks}
        columns["doubtful"] = np.isin(self.answers.row, self.doubtful)
        return pl.DataFrame(vars(self.answers) | columns).drop("source")

    @property
    def sources_(self) -> pl.DataFrame:
        import polars as pl

        sources = self.overview.sources
        columns = {name: [getattr(own, name) for own in sources] for name in ("source", "answers", "checked")}
        for name, end in (("accuracy", "value"), ("accuracy_low", "low"), ("accuracy_high", "high")):
            columns[name] = [own.accuracy and getattr(own.accuracy, end) for own in sources]
        columns["confusions"] = [own.confuses for own in sources]
        columns |= {
            name: [getattr(own, name) for own in sources]
            for name in ("information", "repeats", "adds_nothing")
        }
        return pl.DataFrame(columns, strict=False)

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

    def review(self, top: int = 300, audit: int = 100, order: str | None = None) -> pl.DataFrame:
        """`top` rows by "value", likeliest "errors" or "doubtful" answers, then `audit` random ones."""
        progress = self.overview.progress
        n_rows = progress.rows if progress else len(self.rows.row)
        if (order := order or self.order) == "doubtful":
            chosen = np.searchsorted(self.rows.row, np.array(self.doubtful[:top], int))
            listing = self.rows.listing(self.classes_, n_rows, chosen, self.rows.choose(top, audit)[1])
        else:
            listing = self.rows.listing(self.classes_, n_rows, *self.rows.choose(top, audit, order))
        return self._with_sources(listing) if self.overview.sources else listing

    def _with_sources(self, listing: pl.DataFrame) -> pl.DataFrame:
        import polars as pl

        said, names = (
            self.said[np.isin(self.said.row, listing["row"])],
            [str(own.source) for own in self.overview.sources],
        )
        answers = {
            "source": pl.Series(names).gather(said.source),
            "label": pl.Series(self.classes_.tolist()).gather(said.label),
        }
        texts = answers_in_words(pl.DataFrame({"row": said.row.astype(np.int64)} | answers))
        return listing.join(texts, "row", "left", maintain_order="left")

    def __repr__(self) -> str:
        return str(self.overview)


def answers_in_words(said: pl.DataFrame) -> pl.DataFrame:
    """From the columns row, source and label to `sources`, such as "cat: ann, bo; dog: gpt"."""
    import polars as pl

    by_label = said.group_by("row", "label", maintain_order=True).agg(
        pl.col("source").str.join(", "), pl.len()
    )
    parts = pl.format("{}: {}", "label", "source").sort_by("len", descending=True, maintain_order=True)
    return by_label.group_by("row").agg(sources=parts.str.join("; "))
