"""The answers of all rounds together, in the form that `fit` takes as `verified`."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.review.filled import AUDIT, SIZE, Filled
from steadfit.review.matching import LOST, RowFinder
from steadfit.review.sampled import drawn_from, why_not_random
from steadfit.review.sheet import ANSWER, GIVEN, ROUND
from steadfit.review.spelling import UNSURE, Unreadable, values_in
from steadfit.tables import cells
from steadfit.tables.answers import NEW, OtherAnswers
from steadfit.tables.files.dataset import Dataset
from steadfit.tables.files.header import LINE
from steadfit.tables.files.targets import class_codes_of
from steadfit.tables.tags import parted
from steadfit.wording import counted, listed

Place = tuple[Path, int]

_MOST_NAMED = 50


@dataclass(frozen=True)
class Answer:
    """`row` is a position in the data set, or `LOST`. `given` is the label that was checked."""

    where: Place
    row: int
    answer: Any
    given: Any
    audit: bool | None
    drawn_from: int
    round: int


@dataclass(frozen=True)
class Answers:
    """`found` is in the order in which they were given. `lost` says where those stand whose row is gone."""

    found: list[Answer]
    lost: list[Place]
    unsure: int
    changed: int
    last_round: int
    has_tags: bool = False

    @property
    def verified(self) -> pl.DataFrame:
        names = "row", "answer", "given", "audit", "drawn_from"
        found = self.found
        if self.has_tags:
            found = [
                replace(
                    own,
                    given=parted(own.given),
                    answer=own.answer if own.answer == UNSURE else parted(own.answer),
                )
                for own in found
            ]
        return pl.DataFrame(
            [pl.Series(name, [getattr(own, name) for own in found], pl.Object) for name in names]
        )

    def where(self, rows: Sequence[int]) -> list[Place]:
        """Where the standing answers for these `rows` are written."""
        places = {own.row: own.where for own in self.found}
        return [places[row] for row in rows]


def read_answers(paths: Sequence[Path], data: Dataset) -> Answers:
    """Later rounds come last, and a line of no round goes with the file before it."""
    files = [Filled.read(path, data.roles, data.columns) for path in paths]
    rounds = (
        pl.Series([file.lines[ROUND].max() for file in files], dtype=pl.Int64).forward_fill().fill_null(0)
    )
    finder = RowFinder(data)
    every = [
        own
        for file, latest in zip(files, rounds, strict=True)
        for own in _answers_in(file, data, finder, latest)
    ]
    every.sort(key=lambda own: own.round)
    lost = [own.where for own in every if own.row == LOST]
    found = _checked([own for own in every if own.row != LOST], data)
    if lost:
        warnings.warn(
            f"Left out {counted(len(lost), 'answer')} whose row is not in the table: {lines_of(lost)}.",
            stacklevel=2,
        )
    seen = {number for file in files for number in file.lines[ROUND].drop_nulls()}
    if skipped := sorted(set(range(1, max(seen, default=0))) - seen):
        warnings.warn(
            f"The answers of round {skipped[0]} are not among these files. Pass every round to --verified.",
            stacklevel=2,
        )
    said = defaultdict(list)
    for own in found:
        said[own.row].append(own)
    for place, own in enumerate(found):
        # A label that no answer explains has been changed for good.
        if data.y[own.row] not in [each.answer for each in said[own.row]]:
            found[place] = replace(own, given=data.y[own.row])
    unsure = sum(own[-1].answer == UNSURE for own in said.values())
    changed = sum(own[0].answer != own[-1].answer for own in said.values())
    return Answers(found, lost, unsure, changed, max(seen, default=0), data.roles.task == "multilabel")


def lines_of(places: Sequence[Place], most: int = 8) -> str:
    """As in "lines 3, 8 of a.csv and line 2 of b.csv"."""
    by_file = defaultdict(list)
    for path, line in sorted(places[:most]):
        by_file[path].append(str(line))
    parts = [f"line{'s' * (len(own) > 1)} {', '.join(own)} of {path}" for path, own in by_file.items()]
    return " and ".join([*parts, *[f"{len(places) - most:,} more"] * (len(places) > most)])


def _answers_in(file: Filled, data: Dataset, finder: RowFinder, round_number: int) -> list[Answer]:
    if (lines := file.answered).is_empty():
        warnings.warn(f"{file.path} holds no answers. They go in its column {ANSWER!r}.", stacklevel=2)
        return []
    said = _labels(lines[ANSWER], data)
    given = _labels(lines[GIVEN], data, are_answers=False) if GIVEN in lines.columns else None
    rows = finder.find(file, list(zip(given or said, said, strict=True)))
    now = data.y[rows].tolist()
    garbled = file.garbled(cells.texts_of(data.names))
    unread = [own in garbled for own in said]
    given = [label if was in garbled else was for was, label in zip(given or now, now, strict=True)]
    if data.roles.task == "classification":
        said, given = _respelled(said, given, now, rows != LOST, data.classes.tolist())
    _require_same_table(file, rows, [label in own for label, *own in zip(now, given, said, strict=True)])
    sizes = {
        size: drawn_from(lines.filter(own), data.positions[rows[own]], data.n_rows)
        for size in set(lines[SIZE])
        if (own := (lines[SIZE] == size).to_numpy() & (rows != LOST)).any()
    }
    is_correction = np.array([was is not None and own != was for own, was in zip(said, given, strict=True)])
    flaw = why_not_random(file, rows, is_correction, data.roles.task == "regression")
    if None in sizes.values() and lines[AUDIT].any():
        warnings.warn(
            f"The table has grown since {file.path} drew its random rows, and not at its end, so they no "
            "longer count as a random sample. Those that are drawn from now on will.",
            stacklevel=2,
        )
    if any(unread):
        flaw = "some of the answers cannot be read"
        warnings.warn(
            f"A spreadsheet has made the labels {listed(garbled)} alike in {file.path}, so "
            f"{counted(sum(unread), 'answer')} cannot be read, and may be asked for again. Review in an "
            ".xlsx file, which keeps them apart.",
            stacklevel=2,
        )
    if flaw and lines[AUDIT].any():
        warnings.warn(
            f"The random rows of {file.path} do not count as a random sample: {flaw}.", stacklevel=2
        )
    facts = lines.select(LINE, AUDIT, SIZE, pl.col(ROUND).fill_null(round_number)).iter_rows()
    return [
        Answer(
            (file.path, line),
            row,
            answer,
            was,
            audit and not flaw and sizes.get(size) is not None,
            sizes.get(size) or 0,
            number,
        )
        for (line, audit, size, number), row, answer, was, skip in zip(
            facts, rows.tolist(), said, given, unread, strict=True
        )
        if not skip
    ]


def _labels(texts: pl.Series, data: Dataset, are_answers: bool = True) -> list[Any]:
    """Each cell's class, or None for a blank. Others stay text, unless they and the classes are numbers."""
    if data.roles.task != "classification":
        return values_in(texts, data, are_answers)
    classes = data.classes.tolist()
    numbers = texts.str.replace(rf"(?i)^{NEW}\s*", "").cast(pl.Float64, strict=False).fill_nan(None)

    def label(code: int, text: str, number: float | None) -> Any:
        if code >= -1:
            return [*classes, None][code]
        if number is None or isinstance(classes[0], str):
            return text
        return int(number) if number % 1 == 0 and isinstance(classes[0], int) else number

    return [*map(label, class_codes_of(data.classes, texts), texts, numbers)]


def _respelled(
    said: list[Any], given: list[Any], now: list[Any], found: Array, classes: list[Any]
) -> tuple[list[Any], list[Any]]:
    """A given label that is no class now has been renamed: by the user, or by a spreadsheet into a date."""
    became, known = defaultdict(set), {*classes, None}
    for answer, was, label in compress(zip(said, given, now, strict=True), found):
        if was not in known and answer != label:
            became[was].add(label)
    names = {was: labels.pop() for was, labels in became.items() if len(labels) == 1}
    renamed = [names.get(was, was) for was in given]
    return [names.get(own, own) for own in said], [
        was if was in known else label for was, label in zip(renamed, now, strict=True)
    ]


def _require_same_table(file: Filled, rows: Array, fits: list[bool]) -> None:
    """A few labels may have been changed since the review. Many mean that these are other rows."""
    strange = file.answered[LINE].filter((rows != LOST) & ~np.array(fits))
    if (rows == LOST).all():
        raise InputError(f"The table has none of the rows that {file.path} answers. Is it the right table?")
    if len(strange) > 0.1 * len(rows) + 1:
        raise InputError(
            f"The table has other labels for {lines_of([(file.path, line) for line in strange])}. "
            "Use the table that the review was made from, in the same order."
        )


def _checked(answers: list[Answer], data: Dataset) -> list[Answer]:
    """With doubt and new classes spelled so that they need no second check."""
    others = OtherAnswers(
        problems={own.answer: own.answer.reason for own in answers if isinstance(own.answer, Unreadable)}
    )
    if data.roles.task == "classification":
        known = set(data.names)
        others = OtherAnswers.of([own.answer for own in answers if own.answer not in known], data.names)
    places = defaultdict(list)
    for own in answers:
        if own.answer in others.problems:
            places[own.answer].append(own.where)
    if places:
        problems = [
            f"{lines_of(where, _MOST_NAMED)}: {others.problems[own]}." for own, where in places.items()
        ]
        raise InputError(
            "\n  ".join(["Some answers cannot be used. Mend them, or empty their cells.", *problems])
        )
    spelled = {
        own: f"{NEW} {label}" if isinstance(label, str) else label for own, label in others.new.items()
    }
    spelled |= dict.fromkeys(others.unsure, UNSURE)
    return [replace(own, answer=spelled.get(own.answer, own.answer)) for own in answers]
