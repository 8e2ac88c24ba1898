"""When two spellings are one value. This is plain Python, so that arrays need no polars."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array

MISSING = ["", *r"na n/a <na> nan nat null none \n ? - -- – — .".split()]  # noqa: SIM905
MISSING += ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]

Fold: TypeAlias = Callable[[str], str]
Evidence: TypeAlias = Callable[[], Any]

_WHOLE_NUMBER = re.compile(r"(?:\+|(-))?0*(\d+)(?:\.0+)?")
_LAST_ZEROS = re.compile(r"(?<=\d)(\.\d*[1-9])0+$")
_PADDED = re.compile(r"0\d+")
_FEWEST_ROWS = 10
_STANDARD_ERRORS = 5  # chance gets this far once in a million columns


def key(text: str) -> str:
    """`text` without the case, outer spaces and zeros that typing or a spreadsheet changes."""
    text = (text if text.isascii() else unicodedata.normalize("NFKC", text)).strip().lower()
    number = not text[:1].isalpha() and _WHOLE_NUMBER.fullmatch(text)
    return (number[1] or "") + number[2] if number else text


def as_float_shows(text: str) -> str:
    """Without the last zero of 1.50."""
    return _LAST_ZEROS.sub(r"\1", text) if "." in text else text


class Lookup:
    """Finds a spelling among `names`, applying `folds` in turn until just one name is like it."""

    def __init__(self, names: Sequence[str], *folds: Fold) -> None:
        self._tables = []
        for fold in folds:
            names = [*map(fold, names)]
            self._tables.append((fold, _unambiguous(names)))

    def __call__(self, text: str) -> int | None:
        for fold, table in self._tables:
            if (index := table.get(text := fold(text))) is not None:
                return index
        return None


def alike(counts: Mapping[str, int], fold: Fold) -> dict[str, list[str]]:
    """The spellings that `fold` makes one, the commonest first."""
    groups = defaultdict(list)
    for text in counts:
        groups[fold(text)].append(text)
    for group in groups.values():
        if len(group) > 1:
            group.sort(key=lambda text: (-counts[text], text))
    return dict(groups)


def are_distinct(
    groups: Iterable[list[str]], rows_of: Callable[[str], Array], evidence: Evidence | None
) -> bool:
    """Whether the spellings in some group name two things.

    They do if they are codes of two lengths, since nothing turns 042 into 0042, or if their rows differ in
    `evidence()`, a matrix of what else is known about each row.
    """
    rivals = [group for group in groups if len(group) > 1 and len(set(map(str.strip, group))) > 1]
    if any(len({text for text in map(str.strip, group) if _PADDED.fullmatch(text)}) > 1 for group in rivals):
        return True
    pairs = [(first, next(t for t in rest if t.strip() != first.strip())) for first, *rest in rivals[:20]]
    masks = [both for pair in pairs if min(map(np.sum, both := [*map(rows_of, pair)])) >= _FEWEST_ROWS]
    if not masks or evidence is None:
        return False
    matrix = evidence()
    return any(_differ(matrix[np.flatnonzero(one)], matrix[np.flatnonzero(other)]) for one, other in masks)


def _unambiguous(names: list[str]) -> dict[str, int]:
    counts = Counter(names)
    return {name: index for index, name in enumerate(names) if counts[name] == 1}


def _differ(one: Any, other: Any) -> bool:
    """A t test of each column, with the larger variance for both sides, which rare values cannot fool."""
    sides = [side if sp.issparse(side) else np.nan_to_num(side.astype(float)) for side in (one, other)]
    means = [side.mean(axis=0) for side in sides]
    variance = np.maximum(
        *((side**2).mean(axis=0) - mean**2 for side, mean in zip(sides, means, strict=True))
    )
    error = np.sqrt(variance.clip(0) * (1 / one.shape[0] + 1 / other.shape[0]))
    return bool((np.abs(means[0] - means[1]) > _STANDARD_ERRORS * error + 1e-6 * np.abs(means[0])).any())
