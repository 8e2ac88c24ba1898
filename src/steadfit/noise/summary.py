"""What was found about a table's labels, as numbers and in plain words."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z
from steadfit.noise.classes import ClassNoise, class_table, commonest, poorly_found
from steadfit.noise.notes import Leak, Repeats, TimeOrder
from steadfit.noise.review_progress import ReviewProgress
from steadfit.noise.sources.quality import SourceQuality, source_headline, source_table
from steadfit.wording import counted, listed, plain

ASSUMPTION = "Every error is a random slip: none follows a pattern, and the features leave nothing to chance."

_SUGGESTED_AUDIT = 100
_FEW = 0.02
_BADLY_HIT = 0.15


@dataclass(frozen=True)
class CalibrationBin:
    """Rows predicted with a mean `confidence`, and the share of them whose label or answer agreed."""

    confidence: float
    accuracy: float
    rows: int


@dataclass(frozen=True)
class Summary:
    """`agreement` is measured: that of held-out predictions with the labels as given.

    `noise` is the share of wrong labels, and `accuracy` is against the true ones. An audit measures them.
    While there is none (`is_floor`), they rest on the `assumption`, and `evidence` is the probability that
    the labels have random errors at all. `matrix` is [true, given]. The plain model is a linear one that
    takes the labels as given. `features` and `members` are shares. `left_out` says why columns are not read,
    and `reading` what else was assumed or merged.
    """

    rows: int
    verified: int
    audited: int
    flagged: int
    noise: Estimate
    is_floor: bool
    classes: tuple[ClassNoise, ...]
    matrix: Array
    accuracy: Estimate
    plain_accuracy: Estimate | None
    calibration: tuple[CalibrationBin, ...]
    features: dict[str, float] = field(default_factory=dict)
    members: dict[str, float] = field(default_factory=dict)
    agreement: Estimate | None = None  # version 1 files have none
    evidence: float | None = None
    repeats: Repeats = field(default_factory=Repeats)
    time_order: TimeOrder | None = None
    leaks: tuple[Leak, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    reading: tuple[str, ...] = ()
    progress: ReviewProgress | None = None
    sources: tuple[SourceQuality, ...] = ()

    @property
    def assumption(self) -> str | None:
        return ASSUMPTION if self.is_floor else None

    @property
    def has_features(self) -> bool:
        return bool(self.calibration)

    @property
    def unchecked(self) -> int:
        """How many of the rows with a given label have no answer."""
        return self.rows - self.verified + (self.progress.labelled if self.progress else 0)

    @property
    def verdict(self) -> str:
        return " ".join(self.headlines)

    @property
    def headlines(self) -> list[str]:
        """What was measured, what casts doubt on it, and what can be said of the errors."""
        agrees = f"On held-out rows, the model agrees with {self.agreement} of the given labels."
        lines = [
            source_headline(self.sources, not self.is_floor) if self.sources else "",
            f"{agrees} {commonest(self.classes)}" if self.agreement else "",
            self.repeats.recurrence,
            poorly_found(self.classes, settings.FEWEST_TO_JUDGE) * self.has_features,
            *map(str, self.leaks),
            str(self.time_order.drop) if self.time_order and self.time_order.drop else "",
            self._slips if self.is_floor else self._errors,
            self._worst_class,
            self._advice,
        ]
        return list(filter(None, lines))

    @property
    def notes(self) -> list[str]:
        """How the rows were held out."""
        return list(filter(None, [str(self.repeats), str(self.time_order or "")]))

    @property
    def table_notes(self) -> list[str]:
        """How the table was read."""
        left_out = [
            f"Left out, {reason}: {listed([name for name, own in self.left_out.items() if own == reason])}."
            for reason in dict.fromkeys(self.left_out.values())
        ]
        return [*left_out, *self.reading]

    @property
    def _errors(self) -> str:
        return (
            f"Measured on {counted(self.audited)} checked at random, {self.noise} of the given labels "
            f"are wrong, and the model's accuracy on the true labels is {self.accuracy}."
        )

    @property
    def _slips(self) -> str:
        if self.sources and self.noise.low:
            return f"If the sources err at random, {self.noise} of the votes are wrong."
        if self.noise.high < _FEW:
            return f"Few disagreements look like random slips: up to {self.noise.high:.1%} of the labels."
        if not self.noise.low:
            return (
                "These data cannot tell wrong labels from classes that overlap: anything from none to "
                f"{self.noise.high:.0%} of the labels could be random slips."
                + " They lean towards slips, so some rows are flagged."
                * (self.flagged > _FEW * self.rows)
            )
        return f"Disagreements that look like random slips amount to {self.noise} of the labels."

    @property
    def _worst_class(self) -> str:
        """A class whose own labels suffer far more than the table's."""
        hits = [
            (share, text)
            for own in self.classes
            if self.noise.low and not own.too_few
            for share, text in [
                (
                    own.noise.value * (own.noise.low > self.noise.value),
                    f"of the rows labelled {own.label!r} look wrong",
                ),
                (own.missed or 0, f"of the rows that look like {own.label!r} carry another label"),
            ]
            if share > max(_BADLY_HIT, 2 * self.noise.value) and share * own.rows >= settings.FEWEST_TO_JUDGE
        ]
        return "One class is badly hit: about {:.0%} {}.".format(*max(hits)) if hits else ""

    @property
    def _advice(self) -> str:
        count = min(_SUGGESTED_AUDIT, self.unchecked + self.audited)
        reach = max(Z * np.sqrt(0.25 / max(count, 1) * max(1 - count / self.rows, 0)), 0.01)
        doubt = "Errors that follow a pattern hide from any model, and outcomes of chance look like slips. "
        advice = (
            f"To know, check {count} random rows: they count every kind of error, give or take {reach:.0%}."
        )
        return doubt * self.is_floor + advice if self.audited < count / 2 else ""

    def to_dict(self) -> dict[str, Any]:
        """Only values that JSON can hold."""
        recommendation = self.progress and self.progress.recommendation
        words = {"verdict": self.verdict, "assumption": self.assumption, "recommendation": recommendation}
        return plain(words | vars(self))

    def __str__(self) -> str:
        checked = self.rows - self.unchecked
        flags = f"{self.flagged:,} of {counted(self.unchecked)} look more likely wrong than right"
        flags += f", beside the {checked:,} that were verified." if checked else "."
        table = class_table(
            self.classes, "Slips" if self.is_floor else "Wrong", [own.wrong for own in self.classes]
        )
        progress = []
        if (so_far := self.progress) and so_far.has_begun:
            is_said = so_far.accuracy == self.accuracy
            progress = ["", *(replace(so_far, accuracy=None) if is_said else so_far).lines]
        lines = [
            *self.headlines,
            *progress,
            *(["", source_table(self.sources)] if self.sources else []),
            *["", "Held out, against the labels as given:", table] * self.has_features,
            "",
            *[flags] * bool(self.unchecked),
            *self.notes,
        ]
        if self.plain_accuracy and not self.is_floor:
            lines.append(
                f"A plain linear model that trusts the labels has an accuracy of {self.plain_accuracy}."
            )
        return "\n".join([*lines, *self.table_notes])

    __repr__ = __str__
