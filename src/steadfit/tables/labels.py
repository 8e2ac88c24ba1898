"""Labels as people type them. Any word is a label, `NA` too. This is plain Python, as `spellings` is."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables.spellings import Evidence, Lookup, alike, are_distinct, as_float_shows, key
from steadfit.wording import listed

_LIST_OF_ONE = re.compile(r"""\[\s*(?:'([^']*)'|"([^"]*)"|(\d*))\s*]""")
_LIST_OF_MORE = re.compile(r"""\[\s*['"].*['"][,\s]+['"].*['"]\s*]""")
_BETWEEN_TAGS = re.compile(r"\s*[;|,#]\s*")
_MULTI_LABEL = "That is a multi-label task: use --task multilabel, or RobustMultilabelClassifier in Python."
_MOST_SIGNALS = 50


@dataclass(frozen=True)
class Spelled:
    """`y` with each class under one spelling, and None for a blank.

    `merged` has the sets of spellings that became one class, and `apart` those that did not.
    """

    y: Any
    merged: list[list[str]] = field(default_factory=list)
    apart: list[list[str]] = field(default_factory=list)
    joined_tags: str | None = None

    @property
    def notes(self) -> list[str]:
        notes = [f"The labels {listed(same)} count as one class." for same in self.merged[:10]]
        notes += ["A categorical type, or --category, would keep them apart."] * bool(notes)
        notes += [f"The labels {listed(alike)} are kept apart as classes." for alike in self.apart[:3]]
        return [*notes, self.tags_note] if self.tags_note else notes

    @property
    def tags_note(self) -> str | None:
        return (
            self.joined_tags and f"Labels such as {self.joined_tags!r} look like several tags. {_MULTI_LABEL}"
        )


def label_key(text: str) -> str:
    """What the spellings of one label have in common, or "" for a blank."""
    return re.sub(r"(?<=[^\W\d])\.$", "", key(unwrapped(text)))


def label_lookup(texts: list[str]) -> Lookup:
    return Lookup(texts, str, str.strip, label_key, as_float_shows)


def unwrapped(text: str) -> str:
    """`one_label`, or the text itself if that lists several."""
    return text if _LIST_OF_MORE.fullmatch(text) else one_label(text)


def one_label(value: Any) -> Any:
    """The label in a list of one, or in such a list as text. An empty list is a blank."""
    if isinstance(value, str) and not _LIST_OF_MORE.fullmatch(value):
        return "".join(found.groups("")) if (found := _LIST_OF_ONE.fullmatch(value)) else value
    if not isinstance(value, str | list | tuple | set | np.ndarray):
        return value
    if isinstance(value, str) or len(value) > 1:
        raise InputError(f"A row has several labels: {str(value)[:60]}. {_MULTI_LABEL}")
    return next(iter(value), None)


def spell_labels(labels: Array, evidence: Evidence | None = None, exact: bool = False) -> Spelled:
    """Labels that differ only a little are one class, unless `exact`, or `evidence` parts them."""
    if labels.dtype.kind not in "OUT" or labels.ndim != 1:
        return Spelled(labels)
    values = labels.tolist()
    written = {value: rows for value, rows in Counter(values).items() if isinstance(value, str)}
    counts: Counter[str] = Counter()
    for text, rows in written.items():
        counts[one_label(text)] += rows
    groups = alike({text: rows for text, rows in counts.items() if text.strip()}, label_key)
    similar = [group for group in groups.values() if len(set(map(str.strip, group))) > 1]
    # Where words come in two cases, the column was typed carelessly. Only codes can mean it.
    are_codes = all(any(map(_is_code, group)) for group in similar)
    if exact or are_distinct(
        similar,
        lambda text: np.array([isinstance(own, str) and own == text for own in values]),
        evidence if are_codes else None,
    ):
        groups = alike({text: counts[text] for group in groups.values() for text in group}, str.strip)
    else:
        similar = []
    names = {text: group[0].strip() if group[1:] else text for group in groups.values() for text in group}
    renamed = {text: name for text in written if (name := names.get(one_label(text))) != text}
    y = np.fromiter((renamed.get(value, value) for value in values), object) if renamed else labels
    return Spelled(y, [group for group in groups.values() if group[1:]], similar, _joined_tags(list(names)))


def as_evidence(y: Any) -> Array:
    """A target as columns of numbers: ranks, or a mark for each of its commonest values."""
    y = np.fromiter(y, object) if isinstance(y, list) else np.asarray(y)
    if y.ndim != 1:
        return y.reshape(len(y), -1) if y.dtype.kind in "biuf" else np.empty((len(y), 0))
    texts = np.array([*map(str, y.tolist())])
    marks = [texts == text for text, _ in Counter(texts.tolist()).most_common(_MOST_SIGNALS)]
    return np.column_stack([*marks, np.unique(y, return_inverse=True)[1]] if y.dtype.kind in "iuf" else marks)


def _is_code(text: str) -> bool:
    text = text.strip()
    return (
        len(text) <= 2
        or text.isdecimal()
        or (len(text) <= 6 and text not in (text.lower(), text.upper(), text.capitalize()))
    )


def _joined_tags(classes: list[str]) -> str | None:
    """A class whose parts all stand in other classes too."""
    parts = {text: set(_BETWEEN_TAGS.split(text.strip())) for text in classes}
    uses = Counter(part for own in parts.values() for part in own)
    return next((text for text, own in parts.items() if len(own) > 1 and all(uses[p] > 1 for p in own)), None)
