"""What was found about a table's labels, as numbers and in plain words. Each task adds its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from steadfit.noise.audit import Estimate, Z
from steadfit.noise.notes import Leak, Repeats, TimeOrder
from steadfit.noise.review_progress import ReviewProgress
from steadfit.wording import aligned, counted, listed, plain

ASSUMPTION = "Every error is a random slip: none follows a pattern, and the features leave nothing to chance."
_SUGGESTED_AUDIT = 100
_FEW = 0.02
_MOST_LISTED = 14


class Listing(NamedTuple):
    """A table of a summary, whose first rows matter most."""

    title: str
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        more = f"\nand {len(self.rows) - _MOST_LISTED:,} more" * (len(self.rows) > _MOST_LISTED)
        return f"{self.title}:\n{aligned([self.header, *self.rows[:_MOST_LISTED]])}{more}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Summary(ABC):
    """`agreement` is measured: that of held-out predictions with the labels as given.

    `noise` is the share of wrong labels, and `accuracy` is against the true ones. An audit measures them.
    While there is none (`is_floor`), they rest on the `assumption`, and `evidence` is the probability that
    the labels have random errors at all. `features` and `members` are shares. `left_out` says why columns
    are not read, and `reading` what else was assumed or merged.
    """

    LABELS: ClassVar[str]  # what its labels are called
    AGREEMENT: ClassVar[str]  # and its measures
    AGREES: ClassVar[str]
    ACCURACY: ClassVar[str]
    LOOKALIKE: ClassVar[str]  # what else would look like errors

    rows: int
    verified: int
    audited: int
    flagged: int
    noise: Estimate
    is_floor: bool
    accuracy: Estimate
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
    sources: tuple[Any, ...] = ()

    @property
    def assumption(self) -> str | None:
        return ASSUMPTION if self.is_floor else None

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
        lines = [
            *self._measured,
            *map(str, self.leaks),
            str(self.time_order.drop) if self.time_order and self.time_order.drop else "",
            self._slips if self.is_floor else self._errors,
            self._worst,
            self._advice,
        ]
        return list(filter(None, lines))

    @property
    def listings(self) -> list[Listing]:
        return []

    @property
    def source_columns(self) -> dict[str, list[Any]]:
        return (
            {name: [getattr(own, name) for own in self.sources] for name in vars(self.sources[0])}
            if self.sources
            else {}
        )

    @property
    def notes(self) -> list[str]:
        """How the rows were held out."""
        return list(
            filter(
                None, [str(self.repeats), self.time_order.in_words(self.AGREES) if self.time_order else ""]
            )
        )

    @property
    def table_notes(self) -> list[str]:
        """How the table was read."""
        left_out = [
            f"Left out, {reason}: {listed([name for name, own in self.left_out.items() if own == reason])}."
            for reason in dict.fromkeys(self.left_out.values())
        ]
        return [*left_out, *self.reading]

    @property
    @abstractmethod
    def _measured(self) -> list[str]:
        """The headlines that rest on no assumption."""

    @property
    def _worst(self) -> str:
        return ""

    @property
    def _tables(self) -> list[str]:
        return [*map(str, self.listings)]

    @property
    def _errors(self) -> str:
        return (
            f"Measured on {counted(self.audited)} checked at random, {self.noise} of the given {self.LABELS} "
            f"are wrong, and the model's {self.ACCURACY} is {self.accuracy}."
        )

    @property
    def _slips(self) -> str:
        if self.noise.high < _FEW:
            return (
                f"Few disagreements look like random slips: up to {self.noise.high:.1%} of the {self.LABELS}."
            )
        if not self.noise.low:
            return (
                f"These data cannot tell wrong {self.LABELS} from {self.LOOKALIKE}: anything from none to "
                f"{self.noise.high:.0%} of the {self.LABELS} could be random slips."
                + " They lean towards slips, so some rows are flagged."
                * (self.flagged > _FEW * self.rows)
            )
        return f"Disagreements that look like random slips amount to {self.noise} of the {self.LABELS}."

    @property
    def _advice(self) -> str:
        count = min(_SUGGESTED_AUDIT, self.unchecked + self.audited)
        reach = max(Z * np.sqrt(0.25 / max(count, 1) * max(1 - count / self.rows, 0)), 0.01)
        doubt = "Errors that follow a pattern hide from any model, and outcomes of chance look like slips. "
        advice = f"To know, check {count} random rows: they count every kind of error, within {reach:.0%}."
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
        progress = []
        if (so_far := self.progress) and so_far.has_begun:
            is_said = so_far.accuracy == self.accuracy
            progress = (replace(so_far, accuracy=None) if is_said else so_far).lines
        closing = [*[flags] * bool(self.unchecked), *self.notes, *self.table_notes]
        paragraphs = "\n".join(self.headlines), "\n".join(progress), *self._tables, "\n".join(closing)
        return "\n\n".join(filter(None, paragraphs))

    def __repr__(self) -> str:
        return str(self)
