"""Labels as people type them. Any word is a label, `NA` too, and case and outer spaces do not count."""

import warnings

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.cells import Spelling
from steadfit.tables.limits import MAX_CLASSES
from steadfit.wording import listed


def label_keys(column: pl.Series) -> pl.Series:
    """What the spellings of one label have in common, or "" for a blank."""
    column = cells.as_text(column).fill_null("")
    spellings = column.unique()
    keys = cells.as_keys(spellings).str.replace(r"(\p{L})\.$", "$1")
    return column.replace_strict(spellings, keys, return_dtype=pl.String)


def class_labels(column: pl.Series) -> tuple[Array, list[list[str]]]:
    """Each row's class under its commonest spelling, and the sets of spellings that became one class."""
    texts = cells.as_text(column)
    counts = texts.rename("text").value_counts(name="rows").sort("rows", "text", descending=[True, False])
    spellings = counts.group_by(key=label_keys(counts["text"]), maintain_order=True).agg("text")["text"]
    names = spellings.list.first().str.strip_chars()
    _require_classes(column, names)
    if column.dtype.is_integer() or column.dtype.is_float() or column.dtype == pl.Boolean:
        return column.to_numpy(), []
    integers = names.cast(pl.Int64, strict=False)
    classes = integers.to_numpy() if integers.cast(pl.String).equals(names) else names.to_numpy()
    return classes[class_codes_of(classes, texts)], spellings.filter(spellings.list.len() > 1).to_list()


def class_codes_of(classes: Array, column: pl.Series) -> Array:
    """Where each cell's label stands in `classes`: -1 if it is blank, -2 if it is none of them."""
    texts = cells.as_text(pl.Series(classes.tolist()))
    # A model fitted in Python may have classes that differ only in case, so exact spellings go first.
    exact = {text: place for place, text in enumerate(texts)}
    folded = {"": -1} | {key: place for place, key in enumerate(label_keys(texts))}
    places = cells.as_text(column).replace_strict(exact, default=None, return_dtype=pl.Int64)
    return places.fill_null(
        label_keys(column).replace_strict(folded, default=-2, return_dtype=pl.Int64)
    ).to_numpy()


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


def target_numbers(column: pl.Series, spelling: Spelling) -> pl.Series:
    """A column to regress on, with null where it is blank."""
    sample = cells.sample(cells.as_text(column))
    if len(sample) and cells.number_share(sample) < 0.5:
        raise InputError(f"Regression needs numbers, but column {column.name!r} holds {sample[0][:40]!r}.")
    return cells.as_numbers(column, spelling).fill_nan(None)


def _require_classes(column: pl.Series, names: pl.Series) -> None:
    if len(names) == 1:
        raise InputError(
            f"Column {column.name!r} has only one class, {names[0]!r}. Learning needs at least two."
        )
    numeric = cells.number_share(names.head(1000)) > 0.9
    fractions = numeric and names.str.contains(r"[.,]\d*[1-9]").any()
    if len(names) > min(MAX_CLASSES, max(20, len(column) / (10 if fractions else 2))):
        limit = f", and the limit is {MAX_CLASSES:,} classes" if len(names) > MAX_CLASSES else ""
        mend = "To predict a number, add --learner regression." if numeric else "Is it the right column?"
        raise InputError(
            f"Column {column.name!r} has {len(names):,} values in {len(column):,} rows{limit}. {mend}"
        )
