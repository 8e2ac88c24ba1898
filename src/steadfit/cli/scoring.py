"""A saved model's scores on a labelled file."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from steadfit.cli.new_rows import model_outputs, new_rows, open_table, roles_of, usual_id
from steadfit.errors import InputError
from steadfit.noise import Evaluation
from steadfit.noise.labels import Labels
from steadfit.noise.likelihood import Likelihood
from steadfit.noise.numbers.summary import regression_scores, regression_words
from steadfit.noise.task import BLANK
from steadfit.pipeline.evaluation import evaluate
from steadfit.review.sheet import review_sheet, shown_columns
from steadfit.tables.cells import Conventions
from steadfit.tables.files.source import Source
from steadfit.tables.files.targets import class_codes_of, known_codes_of, target_numbers
from steadfit.tables.names import folded
from steadfit.tables.tags import parted

_SEEN_BEFORE = (
    "These are the training rows, and the model has learned some of their errors. Evaluate on other rows, "
    "or use the held-out figures that fit printed."
)


def of_classes(
    model: Any, source: Source, conventions: Conventions, label: str | None, clean: bool
) -> tuple[Evaluation, int]:
    """The evaluation, and how many rows have a label that is none of the model's classes."""
    parts, columns, is_robust = [], [], hasattr(model, "stacked_")
    for X, column, _ in new_rows(model, source, conventions, label=label):
        assert column is not None
        column = column.clone().scatter(np.flatnonzero(X.unread), None) if X.unread.any() else column
        columns.append(column.to_frame())
        if len(X):
            labels = Labels.of(model.classes_, class_codes_of(model.classes_, column).clip(BLANK))
            parts.append(
                model.stacked_.judge(model._features(X), labels) if is_robust else [model.predict_proba(X)]
            )
    codes = known_codes_of(model.classes_, pl.concat(columns, how="vertical_relaxed").to_series())
    if is_robust and np.array_equal(model.findings_.rows.given, codes):
        warnings.warn(_SEEN_BEFORE, stacklevel=2)
    outputs = [np.concatenate(own) for own in zip(*parts, strict=True)]
    trained = (Likelihood(*outputs), model.summary()) if is_robust else None
    return evaluate(outputs[0], Labels.of(model.classes_, codes.clip(BLANK)), clean, trained), int(
        np.sum(codes < BLANK)
    )


def of_numbers(
    model: Any, source: Source, conventions: Conventions, label: str | None
) -> tuple[str, dict[str, Any]]:
    parts = [
        (model_outputs(model, X), y.to_frame())
        for X, y, _ in new_rows(model, source, conventions, label=label)
        if y is not None
    ]
    column = pl.concat([y for _, y in parts], how="vertical_relaxed").to_series()
    y = target_numbers(column, conventions).to_numpy()
    if not (known := np.isfinite(y)).any():
        raise InputError(f"Column {column.name!r} holds no number to compare with.")
    scores = regression_scores(y[known], np.concatenate([predictions for predictions, _ in parts])[known])
    return regression_words(scores), scores


def of_batches(
    model: Any, source: Source, conventions: Conventions, label: str | None, clean: bool
) -> Evaluation:
    """For a robust model of numbers or tags, which fits its rates of error to each batch."""
    parts, y = [], []
    for X, column, _ in new_rows(model, source, conventions, label=label):
        assert column is not None
        is_tagged = roles_of(model).task == "multilabel"
        own = [*map(parted, column)] if is_tagged else target_numbers(column, conventions).to_list()
        y += (own := [None if unread else cell for cell, unread in zip(own, X.unread, strict=True)])
        if len(X):
            parts.append(
                model._judge_batch(model._features(X), model._labels(np.fromiter(own, object), len(X)))
            )
    if all(cell is None for cell in y):
        raise InputError(f"No row of {source.name} has a label, so there is nothing to evaluate.")
    labels, trained = model._labels(np.fromiter(y, object), len(y)), model.findings_
    if len(y) == len(trained.rows.row) and labels.task.named(labels.given).equals(
        trained.task.named(trained.rows.given)
    ):
        warnings.warn(_SEEN_BEFORE, stacklevel=2)
    return model._evaluation(Likelihood(*map(np.concatenate, zip(*parts, strict=True))), labels, clean)


def suspects_sheet(
    model: Any, source: Source, conventions: Conventions, label: str | None, listing: pl.DataFrame
) -> pl.DataFrame:
    if source.format == "libsvm" or listing.is_empty():
        return review_sheet(listing, pl.DataFrame(), None, [], 1)
    table, names, roles = open_table(model, source, conventions, label)
    id_ = usual_id(model, table)
    present = set(map(folded, table.columns))
    known = shown_columns(model.encoder_, replace(roles_of(model), id=id_)) if model.encoder_ else names
    shown = [table.find(name) for name in known if folded(name) in present]
    return review_sheet(listing, table.rows(listing["row"].to_numpy()), id_, shown, 1, roles)
