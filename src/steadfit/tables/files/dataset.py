"""A labelled file, ready to learn from."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.noise.annotations import Annotations
from steadfit.tables import amounts, cells
from steadfit.tables.cells import UNSTATED, Conventions
from steadfit.tables.design import Design
from steadfit.tables.encoder import Encoder
from steadfit.tables.features import Features
from steadfit.tables.files.labelled import open_labelled
from steadfit.tables.files.libsvm import FEATURES, as_cells, read_whole_libsvm
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.files.targets import class_labels, label_keys, require_classes, target_numbers
from steadfit.tables.files.votes import SAID, answers_in, label_cells
from steadfit.tables.kinds import Kind
from steadfit.tables.labels import Spelled
from steadfit.tables.roles import Roles
from steadfit.tables.tags import parted

_ROWS = 50_000


@dataclass(frozen=True)
class Dataset:
    """`y` is None where it is blank. `positions` count all `n_rows` data rows, of which these may be a
    sample, drawn with the probabilities `inclusion`. A sample keeps its `frame`. With several sources,
    `y` is the commonest of a row's `votes`."""

    name: str
    features: Features
    spelled: Spelled
    positions: Array
    n_rows: int
    n_blank: int
    roles: Roles = Roles()  # noqa: RUF009  (it is frozen)
    table: Table | None = None
    ids: pl.Series | None = None
    groups: Array | None = None
    weights: Array | None = None
    inclusion: Array | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    frame: pl.DataFrame | None = None
    votes: Annotations | None = None

    @property
    def y(self) -> Array:
        return self.spelled.y

    @cached_property
    def classes(self) -> Array:
        """The distinct labels, of whatever kind."""
        labels = self.y if self.votes is None else self.votes.label
        if self.roles.task == "regression":
            return (values := np.unique(labels.astype(float)))[~np.isnan(values)]
        return np.array(sorted(set(labels.tolist()) - {None}), labels.dtype)

    @cached_property
    def names(self) -> list[Any]:
        """What a reviewer chooses among: the classes or the tags."""
        if self.roles.task == "multilabel":
            return sorted({tag for own in self.classes for tag in parted(own) or ()})
        return [] if self.roles.task == "regression" else self.classes.tolist()

    @property
    def sampling_weights(self) -> Array | None:
        """`weights`, with less for the rows that were drawn more often."""
        if self.inclusion is None:
            return self.weights
        return self.inclusion.min() / self.inclusion * (1 if self.weights is None else self.weights)

    @property
    def columns(self) -> list[str]:
        """Those of the file, and keys that JSON Lines bring in later."""
        known = (
            [column.name for column in self.features.encoder.columns] if self.features.encoder else [FEATURES]
        )
        return list(dict.fromkeys([*(self.table.columns if self.table else self.roles.columns), *known]))

    def batches(self) -> Iterator[pl.DataFrame]:
        """The cells of these rows, for which the file may be read again."""
        if self.frame is not None:
            yield self.frame
            return
        if self.table is None:
            for start in range(0, len(self.y), _ROWS):
                yield as_cells(self.features[start : start + _ROWS].for_trees())
            return
        done = 0
        for batch in self.table.batches():
            first, last = np.searchsorted(self.positions, [done, done + len(batch)])
            yield batch if last - first == len(batch) else batch[self.positions[first:last] - done]
            done += len(batch)

    @cached_property
    def labelled(self) -> Array:
        return np.not_equal(self.y, np.array(None))


def read_dataset(
    source: Source,
    roles: Roles,
    kinds: Mapping[str, Kind] | None = None,
    conventions: Conventions = UNSTATED,
    *,
    unlabelled: bool = False,
    embed: bool | str = False,
) -> Dataset:
    """`kinds` overrules how columns are read. Without a named id column, one that looks it is taken.

    Rows with a blank label are kept only if `unlabelled`.
    """
    if source.format == "libsvm":
        if kinds or embed or set(roles.named.values()) - {"label"} or roles.sources:
            raise InputError(
                f"{source.name} is LIBSVM text, which has no named columns for options to refer to."
            )
        if roles.task == "multilabel":
            raise InputError(f"{source.name} is LIBSVM text. Tags are read from CSV, Parquet, xlsx or JSON.")
        labels, matrix = read_whole_libsvm(source)
        positions, target = _filled(labels, conventions, roles.task)
        spelled = _spelled(target, (features := Features.of(matrix))[positions], roles.task, exact=False)
        if unlabelled and len(positions) < len(labels):
            spelled = replace(spelled, y=_spread(spelled.y, positions, np.full(len(labels), None)))
            positions = np.arange(len(labels))
        features = features[positions]
        return Dataset(
            source.name,
            features,
            spelled,
            positions,
            len(labels),
            len(labels) - len(target),
            Roles(task=roles.task),
        )
    table, roles, kinds = open_labelled(source, roles, kinds or {}, conventions)
    frame = table.whole(verbatim=[*roles.columns, *(name for name in kinds if kinds[name] != "number")])
    return dataset_of(frame, table, roles, kinds, unlabelled, embed)


def dataset_of(
    frame: pl.DataFrame,
    table: Table,
    roles: Roles,
    kinds: Mapping[str, Kind],
    unlabelled: bool,
    embed: bool | str = False,
) -> Dataset:
    """From rows of `table`."""
    positions, target = _filled(
        column := label_cells(frame, roles, table.conventions), table.conventions, roles.task
    )
    known = frame[positions] if len(positions) < len(frame) else frame
    asked = {name: kind for name, kind in kinds.items() if name not in roles.columns}
    with_blanks = unlabelled and len(known) < len(frame)
    rows = frame if with_blanks else known
    content = rows.drop(pl.selectors.by_name(*roles.columns, SAID, require_all=False))
    y, optional = (
        column if with_blanks else target,
        roles.has_sources and unlabelled and roles.task == "classification",
    )
    encoder = (
        Encoder.fit(content, asked, table.conventions, y, optional, embed)
        if content.width or not optional
        else Encoder(())
    )
    encoder = replace(encoder, encoding=table.source.legacy_encoding)
    roles = replace(roles, id=roles.id or naming_column(encoder.ids, rows))
    weights = row_weights(known[roles.weights], table.conventions) if roles.weights else None
    features = replace(Features.of(np.empty((len(rows), 0))), encoder=encoder)
    features = encoder.for_training(rows, table.conventions, roles.id) if encoder.used else features
    exact, votes = kinds.get(target.name) == "category", None
    if roles.has_sources:
        spelled, votes = _votes(*answers_in(rows, roles, table.conventions), roles, exact)
    else:
        spelled = _spelled(target, features[positions] if with_blanks else features, roles.task, exact)
    if with_blanks:
        spelled = replace(spelled, y=_spread(spelled.y, positions, np.full(len(frame), None)))
        weights = weights if weights is None else _spread(weights, positions, np.ones(len(frame)))
        positions = np.arange(len(frame))
    return Dataset(
        *(table.source.name, features, spelled, positions, len(frame), len(frame) - len(known), roles, table),
        ids=cells.as_text(rows[roles.id]) if roles.id else None,
        groups=cells.as_groups(rows[roles.groups]) if roles.groups else None,
        weights=weights,
        skipped=table.skipped,
        votes=votes,
    )


def _votes(said: pl.DataFrame, best: Array, roles: Roles, exact: bool) -> tuple[Spelled, Annotations]:
    """The labels of the rows that have any, and all answers. A source without any keeps a blank one."""
    spelled = Spelled(said["label"].to_numpy())
    if roles.task == "classification":
        require_classes(said["label"].alias(str(roles.label)))
        spelled = class_labels(said["label"], None, exact)
    votes = Annotations(said["row"].to_numpy(), said["source"].to_numpy(), spelled.y)
    if silent := [name for name in roles.sources if name not in said["source"]]:
        votes += Annotations(np.zeros(len(silent), int), np.array(silent, object), np.full(len(silent), None))
    return replace(spelled, y=spelled.y[best]), votes


def _spread(values: Array, positions: Array, over: Array) -> Array:
    over[positions] = values
    return over


def _filled(column: pl.Series, conventions: Conventions, task: str) -> tuple[Array, pl.Series]:
    """The positions of the rows that have a label, and their cells."""
    if task == "regression":
        column = target_numbers(column, conventions)
    positions = np.flatnonzero(label_keys(column) != "" if task == "classification" else column.is_not_null())
    if not len(positions):
        raise InputError(f"Column {column.name!r} is empty, so there is nothing to learn.")
    if task == "classification":
        require_classes(column[positions])
    return positions, column[positions]


def _spelled(target: pl.Series, features: Features, task: str, exact: bool) -> Spelled:
    if task != "classification":
        return Spelled(target.to_numpy())
    spelled = class_labels(target, lambda: Design.fit(features).matrix(features), exact)
    if (spelled.y == spelled.y[0]).all():
        raise InputError(
            f"Column {target.name!r} has only one class, {str(spelled.y[0])!r}. Learning needs at least two."
        )
    return spelled


def naming_column(ids: list[str], frame: pl.DataFrame) -> str | None:
    """The first id column in which no two rows agree."""
    return next((name for name in ids if frame[name].n_unique() == len(frame)), None)


def row_weights(column: pl.Series, conventions: Conventions) -> Array:
    weights = amounts.as_numbers(column, conventions).to_numpy()
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        cell = column[int(bad.argmax())]
        raise InputError(
            f"Column {column.name!r} has the weight {cell or ''!r}. Give every row a number from 0 up."
        )
    return weights
