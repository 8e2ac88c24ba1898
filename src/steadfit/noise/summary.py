"""What was found about a table's labels, as numbers and in plain words."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z

_SUGGESTED_AUDIT = 100
_TOO_WIDE = 0.15
_MOST_LISTED = 10


@dataclass(frozen=True)
class ClassNoise:
    """The rows that carry one label. Where it is wrong, the truth is most often `mistaken_for`."""

    label: Any
    rows: int
    flagged: int
    noise: Estimate
    mistaken_for: Any
    too_few: bool

    def __str__(self) -> str:
        if self.too_few:
            return f"{self.label}: {_rows(self.rows)}, too few to judge"
        really = "" if self.mistaken_for is None else f", most often really {self.mistaken_for}"
        span = f"{self.noise.low:.1%} to {self.noise.high:.1%}"
        return f"{self.label}: {self.noise.value:.1%} of {_rows(self.rows)} ({span}){really}"


@dataclass(frozen=True)
class CalibrationBin:
    """Rows predicted with a mean `confidence`, and the estimated share of them that were truly right."""

    confidence: float
    accuracy: float
    rows: int


@dataclass(frozen=True)
class Repeats:
    copies: int = 0
    near_copies: int = 0
    repeated_items: int = 0
    item_columns: tuple[str, ...] = ()
    conflicts: int = 0
    conflicting_rows: int = 0


@dataclass(frozen=True)
class Drop:
    label: Any
    newest: float
    before: float
    after: float


@dataclass(frozen=True)
class TimeOrder:
    column: str | None
    blocked: bool
    hidden: bool
    agreement: Estimate
    drop: Drop | None


@dataclass(frozen=True)
class Summary:
    """`noise` is the share of wrong labels. Without an audit it `is_floor`: it misses systematic errors.

    `matrix` is [true, given]. The accuracies are of held-out predictions against the true labels, and
    the plain model is a linear one that takes the labels as given. `features` and `members` are shares.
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
    agreement: Estimate | None = None
    repeats: Repeats = Repeats()
    time_order: TimeOrder | None = None

    @property
    def verdict(self) -> str:
        """How many labels are wrong, and what would tell more."""
        if not self.is_floor:
            return (
                f"About {self.noise} of the given labels are wrong. "
                f"This counts errors of every kind: it rests on {_rows(self.audited)} checked at random."
            )
        if self.noise.high - self.noise.low > _TOO_WIDE:
            found = (
                "These data cannot tell wrong labels from classes that overlap: anything from "
                f"{self.noise.low:.0%} to {self.noise.high:.0%} of the labels may be wrong at random."
            )
        elif self.noise.low < 0.005:
            found = f"There is little sign of random errors in the labels: {self.noise}."
        else:
            found = f"At least {self.noise} of the labels are wrong."
        count = min(_SUGGESTED_AUDIT, self.rows - self.verified)
        reach = Z * np.sqrt(0.25 / max(count, 1) * (1 - count / self.rows))
        return (
            f"{found} Errors that follow a pattern look right to a model, so there may be more. "
            f"Check {count} random rows to count them all, give or take {max(reach, 0.01):.0%} of the rows."
        )

    @property
    def _flags(self) -> str:
        if not self.verified:
            return f"{self.flagged:,} of {_rows(self.rows)} are probably wrong."
        found = (
            f"{_rows(self.verified)} had been verified. Going by the answers, {self.flagged:,} of the other "
            f"{_rows(self.rows - self.verified)} are probably wrong."
        )
        return (
            found + " Too few answers are for random rows, so the rates leave that guess out." * self.is_floor
        )

    def to_dict(self) -> dict[str, Any]:
        """Only values that JSON can hold."""
        found = {"verdict": self.verdict, **asdict(self), "matrix": self.matrix.tolist()}
        for group in found["classes"]:
            group.update({key: _plain(group[key]) for key in ("label", "mistaken_for")})
        return found

    def __str__(self) -> str:
        lines = [self.verdict, self._flags, ""]
        judged = sorted((group for group in self.classes if not group.too_few), key=lambda g: -g.noise.value)
        for groups in (judged, [group for group in self.classes if group.too_few]):
            lines += ["Wrong labels, by given label:"] * (groups is judged)
            lines += [f"  {group}" for group in groups[:_MOST_LISTED]]
            lines += [f"  and {len(groups) - _MOST_LISTED} more"] * (len(groups) > _MOST_LISTED)
        proviso = ", if all errors are random" if self.is_floor else ""
        lines += ["", f"True accuracy on new rows{proviso}: {self.accuracy}"]
        if self.plain_accuracy:
            lines.append(f"A plain linear model that trusts the labels: {self.plain_accuracy}")
        return "\n".join(lines)

    __repr__ = __str__


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _plain(label: Any) -> Any:
    return label if label is None or isinstance(label, str | int | float) else str(label)
