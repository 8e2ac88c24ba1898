"""A file's column of labels or of numbers to predict."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import amounts, cells
from steadfit.tables.cells import UNSTATED, Conventions
from steadfit.tables.kinds import holds_numbers
from steadfit.tables.labels import Spelled, label_key, label_lookup, one_label, spell_labels
from steadfit.tables.limits import MAX_CLASSES
from steadfit.tables.spellings import Evidence
from steadfit.tables.tags import NO, YES, joined, tag_sets
from steadfit.wording import listed


def label_keys(column: pl.Series) -> pl.Series:
    return cells.each(column, label_key, pl.String)


def class_labels(column: pl.Series, evidence: Evidence | None, exact: bool) -> Spelled:
    """From a column without blanks. Text that is all whole numbers gives numbers."""
    if column.dtype.is_integer() or column.dtype.is_float() or column.dtype == pl.Boolean:
        return Spelled(column.to_numpy())
    exact = exact or column.dtype in (pl.Categorical, pl.Enum)
    spelled = spell_labels(cells.as_text(column).to_numpy(), evidence, exact)
    names = pl.Series(list(set(spelled.y)), dtype=pl.String)
    classes = names.str.strip_chars()
    integers = classes.cast(pl.Int64, strict=False)
    classes = integers if integers.cast(pl.String).equals(classes) else classes
    if classes.equals(names, check_dtypes=True):
        return spelled
    return replace(spelled, y=pl.Series(spelled.y, dtype=pl.String).replace_strict(names, classes).to_numpy())


def class_codes_of(classes: Array, column: pl.Series) -> Array:
    """Where each cell's label stands in `classes`: -1 if it is blank, -2 if it is none of them."""
    lookup = label_lookup(cells.texts_of(classes.tolist()))

    def code(text: str) -> int:
        place = lookup(one_label(text))
        return place if place is not None else -2 if label_key(text) else -1

    return cells.each(column, code, pl.Int64).to_numpy()


def known_codes_of(classes: Array, column: pl.Series) -> Array:
    """`class_codes_of`, with a warning about the labels that are not among `classes`."""
    places = class_codes_of(classes, column)
    strangers = listed(column.filter(places == -2).unique(maintain_order=True).to_list())
    if not (places >= 0).any():
        raise InputError(
            f"No label in column {column.name!r} is one of the model's: {listed(classes.tolist())}."
        )
    if strangers:
        count = np.sum(places == -2)
        warnings.warn(f"{count:,} rows are left out: the model has no class {strangers}.", stacklevel=2)
    return places


def target_numbers(column: pl.Series, conventions: Conventions = UNSTATED, strict: bool = False) -> pl.Series:
    """A column to regress on, with null for a blank. A few words count as blanks, unless `strict`."""
    if len(sample := cells.sample(column)) and (found := holds_numbers(sample)).sum() < len(sample) / (
        1 if strict else 2
    ):
        raise InputError(
            f"Regression needs numbers, but {column.name!r} holds {sample.filter(~found)[0][:40]!r}."
            + " For classes use --task classification, and for tags --task multilabel." * (not strict)
        )
    return amounts.as_numbers(column, conventions).fill_nan(None)


def tag_texts(column: pl.Series, known: Sequence[Any] = ()) -> pl.Series:
    """Each cell's tags, joined, with null where it has not been tagged."""
    if column.dtype.is_float() or 2 * cells.as_text(column).str.contains(r"^\s*-?\d+\.\d+\s*$").sum() > len(
        column
    ):
        raise InputError(
            f"Column {column.name!r} holds numbers, not tags. To predict a number, use --task regression."
        )
    sets = tag_sets(
        (column if column.dtype.is_nested() else cells.as_text(column)).to_list(), [*map(str, known)]
    )[0]
    texts = {own: joined(own) for own in set(sets)}
    return pl.Series(column.name, [texts[own] for own in sets], pl.String)


def marked_tags(columns: pl.DataFrame) -> pl.Series:
    """The same from a column for each tag. A row of blanks has not been tagged, if others say no."""
    keys = pl.DataFrame([label_keys(column) for column in columns])
    for column in keys:
        if len(others := columns[column.name].filter(~column.is_in([*YES, *NO, ""]))):
            raise InputError(
                f"Column {column.name!r} stands for a tag, so it must hold 1 or 0, but it has "
                f"{str(others[0])[:40]!r}."
            )
    marks, names = keys.select(pl.all().is_in(YES)).to_numpy(), np.array(columns.columns, object)
    untagged = (keys == "").to_numpy().min(axis=1) & keys.select(pl.all().is_in(NO)).to_numpy().any()
    texts = [None if skip else joined(names[own]) for own, skip in zip(marks, untagged, strict=True)]
    return pl.Series(names[0], texts, pl.String)


def require_classes(column: pl.Series) -> None:
    """That a column without blanks repeats its values as classes do."""
    names = cells.as_text(column).unique(maintain_order=True)
    count = len(names) if len(names) > 10 * MAX_CLASSES else label_keys(names).n_unique()
    numeric = holds_numbers(first := names.head(1000)).sum() > 0.9 * len(first)
    fractions = numeric and names.str.contains(r"[.,]\d*[1-9]").any()
    if count > min(MAX_CLASSES, max(20, len(column) / (10 if fractions else 2))):
        limit = f", and the limit is {MAX_CLASSES:,} classes" if count > MAX_CLASSES else ""
        mend = (
            "To predict a number, add --task regression." if numeric else "For tags, add --task multilabel."
        )
        raise InputError(
            f"Column {column.name!r} has {count:,} values in {len(column):,} rows{limit}. {mend}"
        )
