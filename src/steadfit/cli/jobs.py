"""The two ways to carry out `fit`: in this process, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from steadfit import partitioned
from steadfit.cli.learners import Learner
from steadfit.cli.options import Columns, Reading, labelled
from steadfit.tables.files.answers import Answers
from steadfit.tables.files.dataset import Dataset, open_labelled
from steadfit.tables.files.review import review_sheet, sheet_of

_ROWS_USED = {
    "robust": (
        "A random sample of {:,} rows gave the reading of the columns, every member of the model, the noise "
        "rates and the accuracies. All rows gave the counts, the noise matrix and the review list."
    ),
    "boosting": "The model was fitted on a random sample of {:,} rows.",
    "linear": (
        "The model was fitted on all rows. A random sample of {:,} gave the reading of the columns and the "
        "score below."
    ),
}


@dataclass(frozen=True)
class Job:
    """On a cluster, `data` is the sample that the `census` drew."""

    learner: Learner
    data: Dataset
    census: partitioned.Census | None = None

    def fit(
        self, answers: Answers, seed: int, top: int, audit: int
    ) -> tuple[Any, Callable[[], pl.DataFrame]]:
        """The model, and a function that makes its review sheet."""
        data, round_number = self.data, answers.last_round + 1
        if self.census and self.learner.is_linear:
            model = self.learner.estimator(data, seed)
            partitioned.fit_linear(model, self.census, answers.labels, continuous=self.learner.continuous)
        else:
            model = self.learner.fit(data, answers, seed)
        model.roles_ = data.roles
        model.predict(data.features[:1])  # whatever `predict` needs is compiled now, once and for all
        if self.census and self.learner.learner == "robust":
            listing, content = partitioned.score_every_row(model, self.census, top, audit)
            return model, lambda: sheet_of(listing, content, data, round_number)
        return model, lambda: review_sheet(model.review(top, audit), data, round_number)

    @property
    def rows_used(self) -> str | None:
        """Which parts of the work saw all rows, if not all of them did."""
        if len(self.data.y) + self.data.n_blank == self.data.n_rows:
            return None
        return _ROWS_USED["linear" if self.learner.is_linear else self.learner.learner].format(
            len(self.data.y)
        )


@contextmanager
def job_for(
    path: Path,
    columns: Columns,
    reading: Reading,
    learner: Learner,
    scheduler: str | None,
    verified: Sequence[Path],
    seed: int,
) -> Iterator[Job]:
    if not scheduler and not partitioned.exceeds_memory(path):
        with labelled(path, columns, reading, continuous=learner.continuous) as data:
            yield Job(learner, data)
        return
    with reading.open(path) as source:
        table, roles, kinds = open_labelled(source, columns.roles, columns.kinds, reading.spelling)
        with partitioned.connect(scheduler or partitioned.LOCAL) as client:
            census = partitioned.Census.of(
                client, table, roles, kinds, verified, seed, continuous=learner.continuous
            )
            yield Job(learner, census.sample, census)
