"""What was found about a table's labels, as a fitted model gives it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.annotations import Annotations, Picked
from steadfit.noise.class_summary import ClassSummary
from steadfit.noise.row_findings import RowFindings
from steadfit.noise.sources.quality import answers_in_words
from steadfit.noise.summary import Summary
from steadfit.noise.task import Task

if TYPE_CHECKING:
    import polars as pl


_NONE = Annotations(*[np.empty(0, int)] * 3)


@dataclass(frozen=True, repr=False)
class Findings:
    """The wrong labels of a table. Unless `complete`, `rows` holds only the sample and those next in line
    for review.

    `conflicts` has the labels of rows that repeat each other and disagree, with a source for each such set.
    `doubtful` has the rows whose answer looks like a slip. `order` is what `review` goes by, unless told.
    `said` has the answers of several sources, as codes.
    """

    task: Task
    rows: RowFindings
    complete: bool
    answers: Annotations
    overview: Summary
    conflicts: Annotations = _NONE
    doubtful: tuple[int, ...] = ()
    order: str = "value"
    said: Annotations = _NONE

    @property
    def classes_(self) -> Array:
        return self.task.classes

    @property
    def every_row(self) -> Any:
        """`rows`, or none if they are only some."""
        return self.rows if self.complete else self.rows.take(slice(0))

    @property
    def labels_(self) -> Array:
        return self.every_row.best(self.task)

    @property
    def label_proba_(self) -> Array:
        return self.every_row.probabilities(self.task.width)

    @property
    def error_proba_(self) -> Array:
        return self.every_row.error_proba

    @property
    def answers_(self) -> pl.DataFrame:
        import polars as pl

        picks = np.array([pick.name.lower().replace("_", " ") for pick in Picked])[self.answers.picked_by]
        columns = {"label": self.task.named(self.answers.label), "picked_by": picks}
        columns["doubtful"] = np.isin(self.answers.row, self.doubtful)
        return pl.DataFrame(vars(self.answers) | columns).drop("source")

    @property
    def sources_(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.overview.source_columns, strict=False)

    @property
    def conflicts_(self) -> pl.DataFrame:
        import polars as pl

        given = self.task.named(self.conflicts.label)
        return pl.DataFrame({"set": self.conflicts.source, "row": self.conflicts.row, "given": given})

    @property
    def noise_rate_(self) -> float:
        return self.overview.noise.value

    @property
    def noise_interval_(self) -> tuple[float, float]:
        return self.overview.noise.low, self.overview.noise.high

    @property
    def noise_matrix_(self) -> Array:
        assert isinstance(self.overview, ClassSummary)
        return self.overview.matrix

    def summary(self) -> Summary:
        return self.overview

    def review(self, top: int = 300, audit: int = 100, order: str | None = None) -> pl.DataFrame:
        """`top` rows by "value", likeliest "errors" or "doubtful" answers, then `audit` random ones."""
        progress = self.overview.progress
        n_rows = progress.rows if progress else len(self.rows.row)
        if (order := order or self.order) == "doubtful":
            chosen = np.searchsorted(self.rows.row, np.array(self.doubtful[:top], int))
            listing = self.rows.listing(self.task, n_rows, chosen, self.rows.choose(top, audit)[1])
        else:
            listing = self.rows.listing(self.task, n_rows, *self.rows.choose(top, audit, order))
        return self._with_sources(listing) if self.overview.sources else listing

    def _with_sources(self, listing: pl.DataFrame) -> pl.DataFrame:
        import polars as pl

        said, names = (
            self.said[np.isin(self.said.row, listing["row"])],
            [str(own.source) for own in self.overview.sources],
        )
        answers = {
            "source": pl.Series(names).gather(said.source),
            "label": self.task.named(said.label),
        }
        texts = answers_in_words(pl.DataFrame({"row": said.row.astype(np.int64)} | answers))
        return listing.join(texts, "row", "left", maintain_order="left")

    def __repr__(self) -> str:
        return str(self.overview)
