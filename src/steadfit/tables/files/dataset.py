"""A labelled file, ready to learn from."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.cells import UNSETTLED, Spelling
from steadfit.tables.encoder import Encoder
from steadfit.tables.features import Features
from steadfit.tables.files.libsvm import read_whole_libsvm
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.kinds import Kind
from steadfit.tables.labels import class_labels, label_keys, target_numbers
from steadfit.tables.roles import Roles
from steadfit.wording import listed


@dataclass(frozen=True)
class Dataset:
    """`y` is None where it is blank. `positions` count all `n_rows` data rows, of which these may be a
    sample, drawn with the probabilities `inclusion`."""

    name: str
    features: Features
    y: Array
    positions: Array
    n_rows: int
    n_blank: int
    merged_spellings: list[list[str]]
    roles: Roles = Roles()  # noqa: RUF009  (it is frozen)
    table: Table | None = None
    ids: pl.Series | None = None
    groups: Array | None = None
    weights: Array | None = None
    inclusion: Array | None = None

    @cached_property
    def classes(self) -> Array:
        return np.array(sorted(set(self.y.tolist()) - {None}), self.y.dtype)

    @property
    def sampling_weights(self) -> Array | None:
        """`weights`, with less for the rows that were drawn more often."""
        if self.inclusion is None:
            return self.weights
        return self.inclusion.min() / self.inclusion * (1 if self.weights is None else self.weights)

    @cached_property
    def labelled(self) -> Array:
        return np.not_equal(self.y, np.array(None))


def read_dataset(
    source: Source,
    roles: Roles,
    kinds: Mapping[str, Kind] | None = None,
    spelling: Spelling = UNSETTLED,
    *,
    continuous: bool = False,
    unlabelled: bool = False,
) -> Dataset:
    """`kinds` overrules how columns are read. Without a named id column, one that looks it is taken.

    Rows with a blank label are kept only if `unlabelled`. They never shape how the columns are read.
    """
    if source.format == "libsvm":
        if kinds or any(astuple(roles)[1:]):
            raise InputError(
                f"{source.name} is LIBSVM text, which has no named columns for options to refer to."
            )
        labels, matrix = read_whole_libsvm(source)
        positions, y, merged = _target(labels, spelling, continuous)
        features = Features.of(matrix)[positions]
        return Dataset(source.name, features, y, positions, len(labels), len(labels) - len(y), merged)
    table, roles, kinds = open_labelled(source, roles, kinds or {}, spelling)
    frame = table.whole(verbatim=[*roles.columns, *(name for name in kinds if kinds[name] != "number")])
    return dataset_of(frame, table, roles, kinds, continuous, unlabelled)


def open_labelled(
    source: Source, roles: Roles, kinds: Mapping[str, Kind], spelling: Spelling
) -> tuple[Table, Roles, dict[str, Kind]]:
    """The table, and the columns that the user named, under its own spellings."""
    table = Table(source, roles.columns, spelling)
    if not roles.label:
        raise InputError(f"Name the column to predict with --label. The table has {listed(table.columns)}.")
    roles = Roles(*(name and table.find(name) for name in astuple(roles)))
    return table, roles, {table.find(name): kind for name, kind in kinds.items()}


def dataset_of(
    frame: pl.DataFrame,
    table: Table,
    roles: Roles,
    kinds: Mapping[str, Kind],
    continuous: bool,
    unlabelled: bool,
) -> Dataset:
    """From rows of `table`."""
    positions, y, merged = _target(frame[str(roles.label)], table.spelling, continuous)
    known = frame[positions] if len(positions) < len(frame) else frame
    encoder = Encoder.fit(known.drop(pl.selectors.by_name(roles.columns)), kinds, table.spelling)
    roles = replace(roles, id=roles.id or naming_column(encoder.ids, known))
    weights = row_weights(known[roles.weights], table.spelling) if roles.weights else None
    counts = len(frame), len(frame) - len(y)
    if unlabelled and len(y) < len(frame):
        y = _spread(y, positions, np.full(len(frame), None))
        weights = weights if weights is None else _spread(weights, positions, np.ones(len(frame)))
        known, positions = frame, np.arange(len(frame))
    features = encoder.for_training(known, table.spelling, roles.id)
    return Dataset(
        *(table.source.name, features, y, positions, *counts, merged, roles, table),
        ids=cells.as_text(known[roles.id]) if roles.id else None,
        groups=cells.as_groups(known[roles.groups]) if roles.groups else None,
        weights=weights,
    )


def _spread(values: Array, positions: Array, over: Array) -> Array:
    over[positions] = values
    return over


def _target(column: pl.Series, spelling: Spelling, continuous: bool) -> tuple[Array, Array, list[list[str]]]:
    """The positions of the rows that have a label, those labels, and the spellings that were merged."""
    if continuous:
        column = target_numbers(column, spelling)
    positions = np.flatnonzero(column.is_not_null() if continuous else label_keys(column) != "")
    if not len(positions):
        raise InputError(f"Column {column.name!r} is empty, so there is nothing to learn.")
    return (
        (positions, column[positions].to_numpy(), [])
        if continuous
        else (positions, *class_labels(column[positions]))
    )


def naming_column(ids: list[str], frame: pl.DataFrame) -> str | None:
    """The first id column in which no two rows agree."""
    return next((name for name in ids if frame[name].n_unique() == len(frame)), None)


def row_weights(column: pl.Series, spelling: Spelling) -> Array:
    weights = cells.as_numbers(column, spelling).to_numpy()
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        cell = column[int(bad.argmax())]
        raise InputError(
            f"Column {column.name!r} has the weight {cell or ''!r}. Give every row a number from 0 up."
        )
    return weights
