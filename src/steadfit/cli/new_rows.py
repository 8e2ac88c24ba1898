"""A file's rows in the form that a saved model takes, wherever that model was fitted."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import Encoder, Features
from steadfit.tables.cells import Conventions
from steadfit.tables.files import image_folder
from steadfit.tables.files.header import LINE
from steadfit.tables.files.labelled import open_labelled
from steadfit.tables.files.libsvm import read_libsvm
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table, lines_skipped
from steadfit.tables.files.votes import label_cells
from steadfit.tables.names import folded
from steadfit.tables.roles import Roles
from steadfit.wording import listed


def new_rows(
    model: Any, source: Source, conventions: Conventions, *, label: str | None = None, id_: str | None = None
) -> Iterator[tuple[Features, pl.Series | None, pl.Series | None]]:
    """Batches of X, their labels and their ids. Ids come also when unasked, if the file has the model's.

    Without a `label`, a row of empty cells is a row too, so that each gets its prediction.
    """
    if source.format == "libsvm":
        if model.encoder_:
            raise InputError(f"{source.name} is LIBSVM text, but the model was fitted on named columns.")
        yield from ((Features.of(X), labels, None) for labels, X in read_libsvm(source, model.n_features_in_))
        return
    table, names, roles = open_table(model, source, conventions, label, id_)
    label, id_ = roles.label, table.find(id_) if id_ else usual_id(model, table)
    tags = model.classes_.tolist() if roles.task == "multilabel" else []
    renamed = (
        {image_folder.IMAGE: model.encoder_.images[0]}
        if source.images and model.encoder_ and model.encoder_.images
        else {}
    )
    encoder = model.encoder_ or Encoder.of_numbers(names or _unnamed(model, table, [label, id_]))
    for batch in table.batches():
        rows = batch.drop(LINE) if batch.width > 1 else batch
        rows = rows.select(*renamed).rename(renamed) if renamed else rows
        rows = _with_absent_keys(rows, encoder.used, source) if source.format == "json" else rows
        features = encoder.transform(rows, table.conventions)
        labels, ids = (
            label_cells(batch, roles, table.conventions, tags) if label else None,
            batch[id_] if id_ else None,
        )
        yield features if model.encoder_ else Features.of(features.numbers), labels, ids
    if skipped := lines_skipped(table.skipped):
        warnings.warn(skipped, stacklevel=2)


def open_table(
    model: Any, source: Source, conventions: Conventions, label: str | None, id_: str | None = None
) -> tuple[Table, list[str], Roles]:
    """The table, the names of the columns that the model reads, and those of the labels."""
    names = model.encoder_.used if model.encoder_ else list(getattr(model, "feature_names_in_", []))
    if label == (roles := roles_of(model)).label and (roles.has_sources or roles.sources):
        # An export is told by its columns again.
        is_named = roles.annotator in Table(source, [*names, *roles.columns]).columns
        roles = replace(roles, groups=None, weights=None, annotator=roles.annotator if is_named else None)
        is_own = is_named or roles.sources or roles.label not in ("label", "answer")
        table, roles, _ = open_labelled(
            source, roles if is_own else replace(roles, label=None), {}, conventions
        )
        return table, names, roles
    table = Table(source, [*names, *filter(None, [label, id_])], conventions, keep_empty=not label)
    return table, names, Roles(label and table.find(label), abstain=roles.abstain, task=roles.task)


def _with_absent_keys(batch: pl.DataFrame, names: list[str], source: Source) -> pl.DataFrame:
    """JSON leaves empty cells out, so a few rows may lack a whole column."""
    present = set(map(folded, batch.columns)) - {LINE}
    absent = [name for name in names if folded(name) not in present]
    if absent and (len(absent) < len(names) or not present):
        warnings.warn(
            f"Rows of {source.name} have no key {listed(absent)}. Those cells count as missing.", stacklevel=2
        )
        return batch.with_columns(pl.lit(None).alias(name) for name in absent)
    return batch


def model_outputs(model: Any, X: Features) -> Array:
    """Each class's probability, or a regression's prediction. X may have no rows."""
    if hasattr(model, "classes_"):
        return model.predict_proba(X) if len(X) else np.empty((0, len(model.classes_)))
    return model.predict(X) if len(X) else np.empty(0)


def label_column(model: Any, source: Source, label: str | None) -> str | None:
    if (
        not (label := label or roles_of(model).label or (image_folder.LABEL if source.images else None))
        and source.format != "libsvm"
    ):
        raise InputError("Name the column of labels with --label.")
    return label


def roles_of(model: Any) -> Roles:
    task = (
        "multilabel"
        if hasattr(model, "form_")
        else "classification"
        if hasattr(model, "classes_")
        else "regression"
    )
    return replace(getattr(model, "roles_", Roles()), task=task)


def usual_id(model: Any, table: Table) -> str | None:
    present = {folded(name): name for name in table.columns}
    usual = [
        image_folder.FILE * bool(table.source.images),
        roles_of(model).id,
        *(model.encoder_.ids if model.encoder_ else []),
    ]
    return next((present[folded(name)] for name in usual if name and folded(name) in present), None)


def _unnamed(model: Any, table: Table, set_aside: list[str | None]) -> list[str]:
    """A model fitted on an array knows its columns only by their order."""
    names = [name for name in table.columns if name not in set_aside]
    if len(names) != model.n_features_in_:
        raise InputError(
            f"The model was fitted on {model.n_features_in_:,} unnamed columns, and {table.source.name} has "
            f"{len(names):,}. Give it just those, in order, under a header."
        )
    return names
