"""A review that goes on row by row, while the model is fitted again and again beside it."""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steadfit import settings
from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.hashing import uniform
from steadfit.noise.audit_design import audit_priority
from steadfit.review.answers import read_answers
from steadfit.review.log import AnswerLog, is_filled
from steadfit.review.sheet import ANSWER, GIVEN, ROUND, ROW, TICKET, header_for, review_sheet, shown_columns
from steadfit.review.spelling import UNSURE, Unreadable, values_in
from steadfit.tables import cells
from steadfit.tables.answers import NEW, OtherAnswers
from steadfit.tables.files.dataset import Dataset
from steadfit.tables.files.targets import class_codes_of
from steadfit.tables.tags import joined, parted, tag_sets

_AHEAD = 2000  # rows of each list: more than anyone answers during a fit


@dataclass(frozen=True)
class Fit:
    """A model that knows the first `changes` to the answers, and the rows next in line by it.

    `by_suspicion` has all rows: the likeliest errors first, and the answered ones last.
    """

    model: Any
    chosen: list[int]
    drawn: list[int]
    by_suspicion: Array
    changes: int = 0

    @classmethod
    def of(cls, model: Any) -> "Fit":
        listing = model.review(_AHEAD, _AHEAD // 4)
        chosen, drawn = (listing.filter(audit=own)["row"].to_list() for own in (False, True))
        order = np.argsort(-model.error_proba_ - 2 * model.findings_.rows.unchecked, kind="stable")
        return cls(model, chosen, drawn, order)


class Session:
    """Any thread may call it. `data.frame` holds the table's cells, and labels are given as text.

    `fit` learns from the answers in some files.
    """

    def __init__(
        self, data: Dataset, fit: Callable[[list[Path]], Fit], path: Path, earlier: Sequence[Path]
    ) -> None:
        assert data.frame is not None
        self.data, self.frame, self._fit, self._earlier = data, data.frame, fit, list(earlier)
        self.shown = shown_columns(data.features.encoder, data.roles)
        self.latest: Fit | None = None
        self.failure: str | None = None
        self._changed, self._changes, self._failed_at = threading.Condition(), 0, -1
        self._is_audit: dict[int, bool] = {}
        self._at_random = np.argsort(audit_priority(np.arange(len(data.y))))[:_AHEAD].tolist()
        self._known = cells.texts_of(data.names)
        self.answers: dict[int, str] = {}
        self._before: dict[int, str] = {}  # the answers of the other files
        self._lines = lru_cache(16)(self._line)
        self._load(path)

    @property
    def classes(self) -> list[str]:
        """What the page offers: the classes or the tags."""
        answered = set(self.answers.values()) - {UNSURE} if self.data.roles.task != "regression" else set()
        if self.data.roles.task == "multilabel":
            answered = {tag for own in answered for tag in parted(own) or ()}
        return [*self._known, *sorted(answered - set(self._known))]

    @property
    def is_current(self) -> bool:
        return self._changes in (self._failed_at, self.latest and self.latest.changes)

    def upcoming(self, count: int) -> list[int]:
        """The next rows to ask about. Until there is a model, all are drawn at random."""
        with self._changed:
            self.follow_the_file()
            lists = (
                {True: self.latest.drawn, False: self.latest.chosen}
                if self.latest
                else {True: self._at_random, False: []}
            )
            waiting = {key: (row for row in rows if row not in self.answers) for key, rows in lists.items()}
            found = []
            for is_audit in (
                uniform(len(self.answers) + np.arange(count), 0) < settings.RANDOM_SHARE
            ).tolist():
                for key in (is_audit, not is_audit):
                    if (row := next(waiting[key], None)) is not None:
                        found.append((row, key))
                        break
            # A row that was drawn at random stays so, whichever list has it by the time of its answer.
            self._is_audit |= {row: key or self._is_audit.get(row, False) for row, key in found[:1]}
            return [row for row, _ in found]

    def answer(self, row: int, label: str | None) -> None:
        """It is on disk when this returns. `label` is a class, `UNSURE`, or None to take an answer back."""
        with self._changed:
            self.follow_the_file()
            if label is None:
                self._log.remove(row)
                self.answers = {key: own for key, own in self.answers.items() if key != row}
                self.answers |= {row: self._before[row]} if row in self._before else {}
            else:
                self._log.put(row, self.line(row).with_columns(pl.Series(ANSWER, [self._spelled(label)])))
                self.answers = self.answers | {row: label}
            self._changes += 1
            self._changed.notify_all()

    def line(self, row: int) -> pl.DataFrame:
        """Ask for it while the person reads the row, and the answer has only to be written."""
        return self._lines(row, self._is_audit.get(row, False), self._round)

    def as_label(self, typed: str, insist: bool) -> str:
        """The label that a person means, which may be a new one. An error says why it looks like a slip."""
        if self.data.roles.task == "classification":
            return self._as_class(typed, insist)
        if self.data.roles.task == "multilabel":
            tags = tag_sets([typed], self.classes)[0][0] or ()
            typed = json.dumps(
                [
                    f"{NEW} {tag}" if tag not in self._known and (insist or tag in self.classes) else tag
                    for tag in tags
                ]
            )
        if isinstance(label := values_in(pl.Series([typed.strip() or "blank"]), self.data)[0], Unreadable):
            raise InputError(label.reason.partition(". ")[0] + ".")
        return cells.texts_of([label])[0]

    def _as_class(self, typed: str, insist: bool) -> str:
        if (code := class_codes_of(np.array(self.classes, object), pl.Series([typed]))[0]) >= 0:
            return self.classes[code]
        is_text = isinstance(self.data.classes[0], str)
        number = pl.Series([typed.strip()]).cast(pl.Float64, strict=False).fill_nan(None)[0]
        label = f"{NEW} {typed}" if is_text and insist else typed if is_text or number is None else number
        found = OtherAnswers.of([label], self.classes if is_text else self.data.classes.tolist())
        if not found.new:
            raise InputError(
                found.problems.get(label, f"{typed!r} is no name for a class").partition(". If it is")[0]
                + "."
            )
        return cells.texts_of([found.new[label]])[0]

    def current(self) -> Fit:
        """Waits for a model that knows every answer so far."""
        with self._changed:
            self.follow_the_file()
            wanted = self._changes
            self._changed.wait_for(
                lambda: max(self._failed_at, self.latest.changes if self.latest else -1) >= wanted
            )
            if self.latest is None or self.latest.changes < wanted:
                raise InputError(str(self.failure))
            return self.latest

    def keep_fitting(self) -> None:
        """For a thread of its own. It never returns."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: not self.is_current)
                changes = self._changes
            try:
                self.latest, self.failure = (
                    replace(self._fit(self._paths(self._log.path)), changes=changes),
                    None,
                )
            except InputError as error:  # the answers are safe, so the review goes on with the last model
                self._failed_at, self.failure = changes, str(error)
            with self._changed:
                self._changed.notify_all()

    def _paths(self, path: Path) -> list[Path]:
        return [*self._earlier, *[path] * is_filled(path)]

    def _load(self, path: Path) -> None:
        answers = read_answers(self._paths(path), self.data)
        id_ = self.data.roles.id
        self._log = AnswerLog(path, answers, id_ and header_for(id_))
        labels = [
            str(own.answer).removeprefix(f"{NEW} ")
            if isinstance(own.answer, str)
            else cells.texts_of([own.answer])[0]
            for own in answers.found
        ]
        self.answers = {own.row: label for own, label in zip(answers.found, labels, strict=True)}
        others = [
            (own, label) for own, label in zip(answers.found, labels, strict=True) if own.where[0] != path
        ]
        self._before = {own.row: label for own, label in others}
        self._round = max(answers.last_round, 1 + max((own.round for own, _ in others), default=0))

    def follow_the_file(self) -> None:
        """Takes in what something else has written there."""
        with self._changed:
            if self._log.is_stale:
                self._load(self._log.path)
                self._changes += 1
                self._changed.notify_all()

    def _spelled(self, label: str) -> str:
        if label == UNSURE:
            return UNSURE if "unsure" in self.classes else "unsure"
        if self.data.roles.task == "multilabel":
            return str(joined(tag if tag in self._known else f"{NEW} {tag}" for tag in parted(label) or ()))
        return label if label in self._known or not self._known else f"{NEW} {label}"

    def _line(self, row: int, is_audit: bool, round_number: int) -> pl.DataFrame:
        """The row's line in the file, without its cells or an answer."""
        id_, latest = self.data.roles.id, self.latest
        facts = {
            "row": row,
            "given": cells.texts_of([self.data.y[row]]),
            "suggested": None,
            "audit": is_audit,
        }
        facts |= {
            "error_proba": latest.model.error_proba_[row] if latest else 0.0,
            "drawn_from": len(self.data.y),
        }
        content = self.frame[[row]]
        sheet = review_sheet(pl.DataFrame(facts), content, id_, self.shown, round_number)
        return sheet[[*[header_for(id_ or "")] * bool(id_), ROW, GIVEN, ANSWER, ROUND, TICKET]].cast(
            pl.String
        )
