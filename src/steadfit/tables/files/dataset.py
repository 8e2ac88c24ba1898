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
from steadfit.tables.names import listed
from steadfit.tables.roles import Roles


@dataclass(frozen=True)
class Dataset:
    """The rows that have a label. `places` says where each stands among all `n_rows` data rows."""

    name: str
    features: Features
    y: Array
    places: Array
    n_rows: int
    n_blank: int
    merged_spellings: list[list[str]]
    roles: Roles = Roles()  # noqa: RUF009  (it is frozen)
    table: Table | None = None
    ids: pl.Series | None = None
    groups: Array | None = None
    weights: Array | None = None

    @cached_property
    def classes(self) -> Array:
        return np.array(sorted(set(self.y.tolist())), self.y.dtype)


def read_dataset(
    source: Source,
    roles: Roles,
    kinds: Mapping[str, Kind] | None = None,
    spelling: Spelling = UNSETTLED,
    *,
    continuous: bool = False,
) -> Dataset:
    """`kinds` overrules how columns are read. Without a named id column, one that looks it is taken."""
    if source.format == "libsvm":
        if kinds or any(astuple(roles)[1:]):
            raise InputError(
                f"{source.name} is LIBSVM text, which has no named columns for options to refer to."
            )
        labels, matrix = read_whole_libsvm(source)
        places, y, merged = _target(labels, spelling, continuous)
        features = Features.of(matrix)[places]
        return Dataset(source.name, features, y, places, len(labels), len(labels) - len(y), merged)
    table, roles, kinds = open_labelled(source, roles, kinds or {}, spelling)
    frame = table.whole(verbatim=[*roles.columns, *(name for name in kinds if kinds[name] != "number")])
    return dataset_of(frame, table, roles, kinds, continuous=continuous)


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
    frame: pl.DataFrame, table: Table, roles: Roles, kinds: Mapping[str, Kind], *, continuous: bool
) -> Dataset:
    """From rows of `table`."""
    places, y, merged = _target(frame[str(roles.label)], table.spelling, continuous)
    n_rows, frame = len(frame), frame[places] if len(places) < len(frame) else frame
    encoder = Encoder.fit(frame.drop(pl.selectors.by_name(roles.columns)), kinds, table.spelling)
    roles = replace(roles, id=roles.id or naming_column(encoder.ids, frame))
    features = encoder.transform(frame, table.spelling)
    return Dataset(
        *(table.source.name, features, y, places, n_rows, n_rows - len(y), merged, roles, table),
        ids=cells.as_text(frame[roles.id]) if roles.id else None,
        groups=_group_numbers(frame[roles.groups]) if roles.groups else None,
        weights=row_weights(frame[roles.weights], table.spelling) if roles.weights else None,
    )


def _target(column: pl.Series, spelling: Spelling, continuous: bool) -> tuple[Array, Array, list[list[str]]]:
    """The places of the rows that have a label, those labels, and the spellings that were merged."""
    if continuous:
        column = target_numbers(column, spelling)
    places = np.flatnonzero(column.is_not_null() if continuous else label_keys(column) != "")
    if not len(places):
        raise InputError(f"Column {column.name!r} is empty, so there is nothing to learn.")
    return (places, column[places].to_numpy(), []) if continuous else (places, *class_labels(column[places]))


def naming_column(ids: list[str], frame: pl.DataFrame) -> str | None:
    """The first id column in which no two rows agree."""
    return next((name for name in ids if frame[name].n_unique() == len(frame)), None)


def _group_numbers(column: pl.Series) -> Array:
    """A row with no group is a group of its own."""
    keys = cells.as_keys(column)
    return np.where(keys == "", -1 - np.arange(len(keys)), keys.rank("dense").cast(pl.Int64))


def row_weights(column: pl.Series, spelling: Spelling) -> Array:
    weights = cells.as_numbers(column, spelling).to_numpy()
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        cell = column[int(bad.argmax())]
        raise InputError(
            f"Column {column.name!r} has the weight {cell or ''!r}. Give every row a number from 0 up."
        )
    return weights
