"""The two ways to carry out `fit`: in this process, or on a cluster."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steadfit import partitioned
from steadfit.cli.learners import Learner
from steadfit.cli.options import Columns, Reading, labelled
from steadfit.estimators.verified import Verified
from steadfit.pipeline.run import InMemory
from steadfit.review.answers import Answers
from steadfit.review.corrected import best_labels, write_corrected
from steadfit.review.sheet import ROW, as_texts, for_readers, review_sheet, shown_columns
from steadfit.tables.files.dataset import Dataset, dataset_of
from steadfit.tables.files.image_folder import images_in
from steadfit.tables.files.items import Items
from steadfit.tables.files.labelled import open_labelled
from steadfit.tables.files.libsvm import as_cells
from steadfit.tables.labels import Spelled
from steadfit.tables.tags import parted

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

    def fit(self, answers: Answers, seed: int, listed: int) -> Any:
        """On a cluster, a model keeps findings for at least the `listed` rows next in line for review."""
        data, model = self.data, self.learner.estimator(self.data, seed)
        if self.learner.learner == "robust":
            known = data.features, _labels(data), data.weights, data.groups, answers.verified, None
            table = (
                partial(partitioned.OnCluster, self.census, kept=max(listed, 1000))
                if self.census
                else InMemory
            )
            model._fit(*known, partitions=table)
        else:
            self._fit_plain(model, answers)
        model.roles_ = data.roles
        if data.features.width:
            model.predict(data.features[:1])  # whatever `predict` needs is compiled now, once and for all
        return model

    def sheet(self, listing: pl.DataFrame, round_number: int) -> pl.DataFrame:
        data, positions, content = self.data, listing["row"].to_numpy(), pl.DataFrame()
        id_, shown = data.roles.id, shown_columns(data.features.encoder, data.roles)
        if self.census and len(positions):
            content = self.census.cells(positions, [*filter(None, [id_]), *shown, *data.roles.sources])
        elif data.table and len(positions):
            content = data.table.rows(positions)
        elif len(positions):
            content = as_cells(data.features[positions].for_trees())
        return review_sheet(listing, content, id_, shown, round_number, data.roles)

    def write_corrected(self, model: Any, path: Path) -> None:
        write_corrected(self.data, self._best_labels(model), model.findings_.task, path)

    def write_report(self, model: Any, path: Path, top: int, notes: Sequence[str] = ()) -> None:
        from steadfit.report import write_report

        write_report(
            path,
            model.summary(),
            for_readers(self.sheet(model.review(top, 0, "errors"), 1)),
            title=Path(self.data.name).name,
            notes=notes,
            conflicts=as_texts(model.conflicts_).with_columns(pl.col("set", "row") + 1),
            folder=self.data.table.conventions.folder if self.data.table else None,
        )

    def _best_labels(self, model: Any) -> Iterable[pl.DataFrame]:
        known = best_labels(model.findings_.rows, model.findings_.task, model.findings_.answers.row)
        if not self.census or len(known) == self.data.n_rows:
            return [known]
        # The findings have the answers, and held-out scores for the sample.
        sources = [own.source for own in model.summary().sources]
        parts = partitioned.best_by_piece(self.census, model.stacked_, model.classes_, sources)
        return (part.update(known, on=ROW) for part in parts if len(part))

    def _fit_plain(self, model: Any, answers: Answers) -> None:
        """These learners take the answers in place of the given labels."""
        data, continuous = self.data, self.learner.learner == "regression"
        checked = Verified.read(data.classes, answers.verified, None, len(data.y))
        if self.census and self.learner.is_linear:
            partitioned.fit_linear(
                model, self.census, checked.standing, None if continuous else checked.classes
            )
            return
        y = data.y.astype(np.result_type(data.y, checked.classes))
        y[checked.standing.row] = checked.classes[checked.standing.label]
        model.fit(data.features, y if continuous else Spelled(y), sample_weight=data.sampling_weights)

    @property
    def rows_used(self) -> str | None:
        """Which parts of the work saw all rows, if not all of them did."""
        if (drawn := int(self.data.labelled.sum())) + self.data.n_blank == self.data.n_rows:
            return None
        return _ROWS_USED["linear" if self.learner.is_linear else self.learner.learner].format(drawn)


def _labels(data: Dataset) -> Any:
    """In the form that the task's model takes."""
    y = data.y if data.votes is None else data.votes.label
    y = np.fromiter(map(parted, y), object) if data.roles.task == "multilabel" else y
    y = y if data.votes is None else replace(data.votes, label=y)
    return replace(data.spelled, y=y) if data.roles.task == "classification" else y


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
    unlabelled, is_large = learner.learner == "robust", scheduler or partitioned.exceeds_memory(path)
    if is_large and unlabelled and columns.task != "classification":
        warnings.warn(f"--task {columns.task} is done in this process, and not on a cluster.", stacklevel=2)
        is_large = False
    if images_in(path) or not is_large:
        with labelled(path, columns, reading, unlabelled) as data:
            yield Job(learner, data)
        return
    with reading.open(path) as source:
        table, roles, kinds = open_labelled(source, columns.roles, columns.kinds, reading.conventions)
        if isinstance(table, Items):
            warnings.warn(
                "A table with a line for each answer is read in this process, and not on a cluster.",
                stacklevel=2,
            )
            yield Job(
                learner,
                dataset_of(table.whole(roles.columns), table, roles, kinds, unlabelled, columns.encoder),
            )
            return
        with partitioned.connect(scheduler or partitioned.LOCAL) as client:
            census = partitioned.Census.of(
                client, table, roles, kinds, verified, seed, unlabelled, columns.encoder
            )
            yield Job(learner, census.sample, census)
