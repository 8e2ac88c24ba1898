"""Who said what about which row, in long form."""

import warnings
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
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
            column = (
                np.fromiter(values, object)
                if name == "label" and isinstance(values, list)
                else np.asarray(values)
            )
            if column.ndim and column.shape != (len(self.row),):
                raise InputError(
                    f"Annotations has {len(self.row)} rows, but {name} has shape {column.shape}."
                )
            object.__setattr__(self, name, np.broadcast_to(column, len(self.row)))

    @classmethod
    def from_columns(cls, frame: Any, abstain: Any = "auto") -> Self:
        """From a data frame or a matrix with a column for each source. A blank cell is no answer.

        Nor is one that holds `abstain`, a value or a list. By default that is -1, as in Snorkel, in a matrix
        with a class 0 or 2 and in a frame whose columns mostly name one class each.
        """
        is_frame = hasattr(frame, "columns")
        if (
            not is_frame
            and np.ndim(frame := np.asarray(frame, object if isinstance(frame, list) else None)) != 2
        ):
            raise InputError(
                "Give a data frame or a matrix, with a row for each row and a column for each source."
            )
        names = list(frame.columns) if is_frame else list(range(frame.shape[1]))
        columns = [frame[name].to_list() if is_frame else frame[:, name].tolist() for name in names]
        if not names or not len(frame):
            raise InputError("There are no answers: give at least one row and one column.")
        if isinstance(abstain, str) and abstain == "auto":
            abstain = [-1] * abstains_as_snorkel([set(map(str, own)) for own in columns], is_frame)
        values = abstain if isinstance(abstain, list | tuple | set) else [abstain] * (abstain is not None)
        said = np.concatenate([np.fromiter(own, object) for own in columns])
        if keys := set(map(_key, values)):
            is_silent = cache(lambda text: _key(text) in keys)
            said[np.fromiter(map(is_silent, map(str, said)), bool)] = None
        return cls(
            np.tile(np.arange(len(frame)), len(names)),
            np.repeat(np.fromiter(names, object), len(frame)),
            said,
        )

    def pairs(self, n_classes: int) -> Array:
        """One number for each entry's source and label, if both are codes."""
        return self.source.astype(np.int64) * n_classes + self.label

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise InputError("Only the robust models themselves take Annotations. Give one label for each row.")

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, entries: Array) -> Self:
        if entries.dtype == bool and entries.all():
            return self
        return type(self)(self.row[entries], *(_taken(own, entries) for own in list(vars(self).values())[1:]))

    def __add__(self, other: Self) -> Self:
        if not len(other):
            return self
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def abstains_as_snorkel(values: list[set[str]], has_names: bool) -> bool:
    """Whether -1 is no answer, among the `values` of each source. Beside 1 alone, it is a class."""
    others = [{text.removesuffix(".0") for text in own} - {"-1", "nan", "None", ""} for own in values]
    classes = set().union(*others)
    are_rules = sum(len(own) <= 1 for own in others) > len(others) / 2
    if (
        len(classes) < 2
        or not all(map(str.isdecimal, classes))
        or set().union(*values).isdisjoint({"-1", "-1.0"})
    ):
        return False
    if not are_rules and (has_names or classes == {"0", "1"}):
        reading, other = (
            ("a class", "abstain=-1 or --abstain -1") if has_names else ("no answer", "abstain=None")
        )
        warnings.warn(f"The label -1 is read as {reading}. If it is not, give {other}.", stacklevel=3)
    return are_rules or not has_names


def _key(label: Any) -> str:
    return str(label).strip().casefold().removesuffix(".0")


def _taken(column: Array, entries: Array) -> Any:
    """A column of one value stays one value, and takes no memory."""
    return column[:1].reshape(()) if len(column) and not column.strides[0] else column[entries]
