"""The summary of a table of classes."""

from dataclasses import dataclass
from typing import Any

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Estimate
from steadfit.noise.classes import ClassNoise, class_table, commonest, poorly_found
from steadfit.noise.sources.quality import source_headline, source_table
from steadfit.noise.summary import Summary

_BADLY_HIT = 0.15


@dataclass(frozen=True)
class CalibrationBin:
    """Rows predicted with a mean `confidence`, and the share of them whose label or answer agreed."""

    confidence: float
    accuracy: float
    rows: int


@dataclass(frozen=True, kw_only=True, repr=False)
class ClassSummary(Summary):
    """`matrix` is [true, given]. The plain model is a linear one that takes the labels as given."""

    AGREEMENT, AGREES = "Agrees with the given labels", "agrees with {} of"
    LABELS, ACCURACY, LOOKALIKE = "labels", "accuracy on the true labels", "classes that overlap"

    classes: tuple[ClassNoise, ...]
    matrix: Array
    plain_accuracy: Estimate | None
    calibration: tuple[CalibrationBin, ...]

    @property
    def has_features(self) -> bool:
        return bool(self.calibration)

    @property
    def source_columns(self) -> dict[str, list[Any]]:
        columns = {
            name: [getattr(own, name) for own in self.sources] for name in ("source", "answers", "checked")
        }
        for name, end in (("accuracy", "value"), ("accuracy_low", "low"), ("accuracy_high", "high")):
            columns[name] = [own.accuracy and getattr(own.accuracy, end) for own in self.sources]
        columns["confusions"] = [own.confuses for own in self.sources]
        return columns | {
            name: [getattr(own, name) for own in self.sources]
            for name in ("information", "repeats", "adds_nothing")
        }

    @property
    def _measured(self) -> list[str]:
        agrees = f"On held-out rows, the model agrees with {self.agreement} of the given labels."
        return [
            source_headline(self.sources, not self.is_floor) if self.sources else "",
            f"{agrees} {commonest(self.classes)}" if self.agreement else "",
            self.repeats.recurrence,
            poorly_found(self.classes, settings.FEWEST_TO_JUDGE) * self.has_features,
        ]

    @property
    def _slips(self) -> str:
        if self.sources and self.noise.low:
            return f"If the sources err at random, {self.noise} of the votes are wrong."
        return super()._slips

    @property
    def _worst(self) -> str:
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
    def _tables(self) -> list[str]:
        table = class_table(
            self.classes, "Slips" if self.is_floor else "Wrong", [own.wrong for own in self.classes]
        )
        plain = f"A plain linear model that trusts the labels has an accuracy of {self.plain_accuracy}."
        return [
            source_table(self.sources) if self.sources else "",
            f"Held out, against the labels as given:\n{table}" * self.has_features,
            plain * bool(self.plain_accuracy and not self.is_floor),
        ]
