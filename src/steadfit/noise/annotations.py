"""Who said what about which row, in long form."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, Self

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError


class Picked(IntEnum):
    """How a row came to be verified. `NOT` marks the answer of a source that may be wrong."""

    NOT = 0
    AT_RANDOM = 1
    BY_CHOICE = 2
    UNKNOWN = 3


@dataclass(frozen=True)
class Annotations:
    """One entry an answer: `source` gave `label` to the row at position `row`. No entry, no label.

    A reviewer is one more source, whose entries say how the row was `picked_by` and, if at random, with
    what `inclusion_probability`, and `drawn_from` how many of the table's first rows.
    One value may stand for a whole column.
    """

    row: Any
    source: Any
    label: Any
    picked_by: Any = Picked.NOT
    inclusion_probability: Any = np.nan
    drawn_from: Any = 0

    def __post_init__(self) -> None:
        for name, values in vars(self).items():
            # NumPy would turn a number or NaN among strings into a string.
            column = np.asarray(values, object if name == "label" and isinstance(values, list) else None)
            if column.ndim and column.shape != (len(self.row),):
                raise InputError(
                    f"Annotations has {len(self.row)} rows, but {name} has shape {column.shape}."
                )
            object.__setattr__(self, name, np.broadcast_to(column, len(self.row)))

    @classmethod
    def from_columns(cls, frame: Any) -> Self:
        """From a data frame with a column for each source. A blank cell is no answer."""
        rows, names = np.arange(len(frame)), list(frame.columns)
        said = np.concatenate([np.fromiter(frame[name].to_list(), object) for name in names])
        return cls(np.tile(rows, len(names)), np.repeat(list(map(str, names)), len(rows)), said)

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise InputError("Only RobustClassifier itself takes Annotations. Give one label for each row.")

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, entries: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[entries] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))
