"""The schema of a table: fixed at fit, saved with the model, and applied to every row alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.forks import fork_safe
from steadfit.tables import amounts, cells, names
from steadfit.tables.cells import UNSTATED, Conventions
from steadfit.tables.columns import Category, Column, Date, LeftOut, Number, Text, Vector
from steadfit.tables.embedded import Embedded, pixels_of
from steadfit.tables.features import Features, side_by_side
from steadfit.tables.frames import as_polars
from steadfit.tables.kinds import Kind
from steadfit.tables.readings import IMAGE_PATHS, REASONS, read_as
from steadfit.wording import listed

_TEXT_HINT = "Text is read word by word. --embed, or embed=True, adds its meaning from a pretrained encoder."
_IMAGE_HINT = "To learn from the images, add --embed or embed=True."
_CODE_PAGES = [f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 874)]


@dataclass(frozen=True)
class Encoder:
    """How each column of a table is read.

    `encoding` is that of the training file, unless it was Unicode. Format 1 kept no decimal marks or units,
    so a model from such a file is not `fixed`, and takes them from each table.
    """

    columns: tuple[Column, ...]
    encoding: str | None = None
    fixed: bool = True

    @classmethod
    @fork_safe
    def fit(
        cls,
        frame: Any,
        kinds: Mapping[str, Kind] | None = None,
        conventions: Conventions = UNSTATED,
        y: Any = None,
        may_be_empty: bool = False,
        embed: Any = False,
    ) -> Encoder:
        """Learn from a pandas or polars frame. `kinds` overrules the guess for the columns that it names.

        The target `y` can show that spellings such as "a" and "A" are two levels. `embed` is as for
        `RobustClassifier`.
        """
        if not frame.shape[0]:
            raise InputError("The table has no rows.")
        encoder = cls(read_as(table := as_polars(frame), kinds or {}, y, embed))
        if not encoder.used and not may_be_empty:
            found = [f"{name}: {reason}" for name, reason in encoder.left_out.items()]
            mend = f" Left out: {listed(found)}. Use one with --number or --text, or pass an array."
            mend = f" {_IMAGE_HINT}" if IMAGE_PATHS in encoder.left_out.values() else mend
            raise InputError("The table has no column to learn from." + mend * bool(found))
        return encoder._settled_by(table, conventions)

    @classmethod
    def of_numbers(cls, names: Iterable[str]) -> Encoder:
        """For a model that was fitted on plain numbers."""
        return cls(tuple(map(Number, names)))

    @fork_safe
    def transform(self, frame: Any, conventions: Conventions = UNSTATED) -> Features:
        """Columns are found by name, so their order and any extra ones do not matter."""
        table = as_polars(frame, self.used)
        numbers = (self if self.fixed else self._settled_by(table, conventions))._numbers(table, conventions)
        codes = np.empty((len(table), len(self.categories)), np.int32)
        for place, category in enumerate(self.categories):
            codes[:, place] = category.codes(table[category.name])
        words = [text.weights(table[text.name]) for text in self.texts]
        return Features(numbers, codes, side_by_side(words) if words else None, self)

    @fork_safe
    def for_training(
        self, frame: Any, conventions: Conventions = UNSTATED, id_: str | None = None
    ) -> Features:
        """`transform`, with the keys of the id columns and of `id_`, if some of their cells repeat."""
        named = [*self.ids, *(column.name for column in self.categories if names.is_id(column.name))]
        table = as_polars(frame, list(dict.fromkeys([*named, id_] if id_ else named)))
        ids = {column.name: cells.as_groups(column) for column in table if column.n_unique() < len(column)}
        pixels = (
            [pixels_of(column, conventions) for column in as_polars(frame, self.images)]
            if self.images
            else []
        )
        return replace(self.transform(frame, conventions), ids=ids, pixels=tuple(pixels))

    @property
    def left_out(self) -> dict[str, str]:
        """Why each column that the model does not read was left out."""
        return {column.name: column.reason for column in self.columns if isinstance(column, LeftOut)}

    @property
    def notes(self) -> list[str]:
        """What was assumed and merged, in sentences."""
        assumed = defaultdict(list)
        for column in self.numeric:
            for assumption in column.assumptions():
                assumed[assumption].append(column.name)
        notes = [f"Read with {assumption}: {listed(own)}." for assumption, own in assumed.items()]
        for category in self.categories:
            if sets := category.merged():
                others = f", and so are the spellings of {len(sets) - 1:,} more" * (len(sets) > 1)
                notes.append(f"In column {category.name!r}, {listed(sets[0])} are one level{others}.")
        is_plain = any(not own.embedded for own in self.texts)
        return notes + [_TEXT_HINT] * is_plain + [_IMAGE_HINT] * (IMAGE_PATHS in self.left_out.values())

    @property
    def expected_encoding(self) -> str | None:
        """That of the training file, or else a code page that can write more of its letters than 1252 can."""
        words = [word for own in self.categories for word in own.levels]
        letters = "".join(words + [word for own in self.texts for word in own.vocabulary.words])
        best = max(_CODE_PAGES, key=lambda page: len(letters.encode(page, "ignore")))
        gains = len(letters.encode(best, "ignore")) - len(letters.encode(_CODE_PAGES[0], "ignore"))
        return self.encoding or (best if gains > 0.002 * len(letters) else None)

    @cached_property
    def used(self) -> list[str]:
        return [column.name for column in self.columns if not isinstance(column, LeftOut)]

    @cached_property
    def ids(self) -> list[str]:
        return [name for name, reason in self.left_out.items() if reason in (REASONS["id"], IMAGE_PATHS)]

    @cached_property
    def numeric(self) -> list[Number | Vector | Date | Embedded]:
        columns = (column.embedded if isinstance(column, Text) else column for column in self.columns)
        return [column for column in columns if isinstance(column, Number | Vector | Date | Embedded)]

    @cached_property
    def images(self) -> list[str]:
        return [own.name for own in self.columns if isinstance(own, Embedded) and own.medium == "image"]

    @cached_property
    def categories(self) -> list[Category]:
        return [column for column in self.columns if isinstance(column, Category)]

    @cached_property
    def texts(self) -> list[Text]:
        return [column for column in self.columns if isinstance(column, Text)]

    def feature_names(self, gaps: Array | None = None) -> list[str]:
        """Names for the columns of `Features.for_trees`, or, given its `gaps`, of a `Design` matrix."""
        names = [name for column in self.numeric for name in column.feature_names()]
        if gaps is None:
            names += [column.name for column in self.categories]
        else:
            names += [f"{names[place]} is missing" for place in gaps]
            names += [f"{column.name} = {level}" for column in self.categories for level in column.levels]
        return names + [name for column in self.texts for name in column.feature_names()]

    def sources(self, gaps: Array | None = None) -> Array:
        """For each of `feature_names(gaps)`, the name of the table's column that it came from."""
        numbers = [column.name for column in self.numeric for _ in column.feature_names()]
        spans = [(name, 1) for name in numbers + [numbers[place] for place in (() if gaps is None else gaps)]]
        spans += [(column.name, 1 if gaps is None else len(column.levels)) for column in self.categories]
        spans += [(column.name, len(column.vocabulary.keys)) for column in self.texts]
        names, widths = zip(*spans, strict=True)
        return np.repeat(np.array(names, dtype=object), widths)

    def _settled_by(self, table: pl.DataFrame, conventions: Conventions) -> Encoder:
        shown = amounts.mark_in([table[column.name] for column in self.numeric if isinstance(column, Number)])
        conventions = replace(conventions, shown_decimal=shown)
        columns = (
            own.settled_by(table[own.name], conventions) if isinstance(own, Number | Date) else own
            for own in self.columns
        )
        return replace(self, columns=tuple(columns))

    def _numbers(self, table: pl.DataFrame, conventions: Conventions) -> Array:
        """Columns that share a decimal mark also share any sign that this table has another."""
        marks = {
            column.name: column.notation.decimal for column in self.numeric if isinstance(column, Number)
        }
        texts = defaultdict(list)
        for name, mark in marks.items():
            if (column := table[name]).dtype == pl.String:
                texts[mark].append(column)
        shown = {mark: amounts.mark_in(columns) for mark, columns in texts.items()}
        contexts = {
            mark: replace(conventions, shown_decimal=shown.get(mark)) for mark in (None, "point", "comma")
        }
        parts = [
            part
            for own in self.numeric
            for part in own.numbers(table[own.name], contexts[marks.get(own.name)])
        ]
        return _dense(parts, len(table))


def _dense(parts: list[pl.Series], n_rows: int) -> Array:
    if not parts:
        return np.empty((n_rows, 0))
    frame = pl.DataFrame({str(place): part for place, part in enumerate(parts)})
    numbers = frame.to_numpy(order="c", writable=True)
    if (infinite := np.isinf(numbers).any(axis=0)).any():
        name = parts[infinite.argmax()].name
        raise InputError(f"Column {name!r} holds infinity. Make it a number or leave the cell empty.")
    return numbers
