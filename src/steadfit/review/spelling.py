"""What a reviewer's text means, for numbers and for tags."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from steadfit.errors import InputError
from steadfit.noise.numbers.task import ROUND_OFF
from steadfit.tables import amounts, cells
from steadfit.tables.answers import is_unsure
from steadfit.tables.files.dataset import Dataset
from steadfit.tables.tags import joined, tag_sets, tags_answered

UNSURE = "?"


@dataclass(frozen=True)
class Unreadable:
    reason: str


def values_in(texts: pl.Series, data: Dataset, are_answers: bool = True) -> list[Any]:
    """Each text as `data.y` would hold it, or else None for a blank, `UNSURE` or `Unreadable`."""
    if data.roles.task == "regression":
        return _numbers(texts, data)
    if not are_answers:
        return [
            joined(own) if text else None
            for text, own in zip(texts, tag_sets(texts.to_list(), data.names)[0], strict=True)
        ]
    known = {text: _tags(text, data.names) for text in set(texts)}
    return [known[text] for text in texts]


def _tags(text: str, known: list[str]) -> Any:
    try:
        return (joined(tags_answered(text, known)) or UNSURE) if text else None
    except InputError as error:
        return Unreadable(str(error))


def _numbers(texts: pl.Series, data: Dataset) -> list[Any]:
    numbers = texts.cast(pl.Float64, strict=False)
    if len(others := (numbers.is_null() & texts.str.contains(r"\d")).arg_true()):
        conventions = data.table.conventions if data.table else cells.UNSTATED
        numbers = numbers.scatter(others, amounts.as_numbers(texts[others], conventions))
    values, known = numbers.to_numpy(), data.classes
    # A spreadsheet keeps only some digits of a value that was copied.
    above = np.searchsorted(known, values).clip(1, max(len(known) - 1, 1))
    pairs = known[np.minimum([above - 1, above], len(known) - 1)]
    nearest = np.where(np.abs(pairs[0] - values) <= np.abs(pairs[1] - values), *pairs)
    values = np.where(
        np.abs(nearest - values) <= ROUND_OFF * np.minimum(np.abs(values), np.ptp(known)), nearest, values
    )
    return [
        value
        if np.isfinite(value)
        else None
        if not text
        else UNSURE
        if is_unsure(text)
        else Unreadable(f"{text!r} is no number. Write the right one, also where it is the given one")
        for value, text in zip(values.tolist(), texts, strict=True)
    ]
