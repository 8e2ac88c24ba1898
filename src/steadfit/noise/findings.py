"""From beliefs about each row to what the user reads: errors, rates, accuracy and the list to review."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.accuracy import true_accuracy
from steadfit.noise.bayes import confusion_counts, error_chance, matrix_of_counts
from steadfit.noise.beliefs import Beliefs
from steadfit.noise.estimate import Estimate, Z, audited_share
from steadfit.noise.labels import Labels, chance_of
from steadfit.noise.review import choose_rows, random_among_verified
from steadfit.noise.summary import CalibrationBin, ClassNoise, Summary

if TYPE_CHECKING:
    import polars as pl

_SMALLEST_AUDIT = 20
_BINS = 10


@dataclass(frozen=True, repr=False)
class Findings:
    """The wrong labels of a table. `given` and `suggested` are positions in `classes_`."""

    classes_: Array
    error_proba_: Array
    given: Array
    suggested: Array
    unchecked: Array
    overview: Summary

    @classmethod
    def of(cls, classes: Array, labels: Labels, beliefs: Beliefs, audited: Array | None = None) -> Findings:
        """`audited` marks the verified rows that were drawn at random; None means to work that out."""
        if audited is None:
            audited = random_among_verified(labels, beliefs.suspicion)
        posterior = labels.settled(beliefs.posterior)
        error_proba = error_chance(posterior, labels.given) * (labels.weights > 0)
        others = np.where(labels.given[:, None] == np.arange(len(classes)), -1, posterior)
        given, suggested = labels.given.astype(np.int16), others.argmax(axis=1).astype(np.int16)
        unchecked = ~labels.verified & (labels.weights > 0)
        summary = _Tally(classes, labels, beliefs, audited, error_proba).summary(posterior)
        return cls(classes, error_proba, given, suggested, unchecked, summary)

    @property
    def noise_rate_(self) -> float:
        return self.overview.noise.value

    @property
    def noise_interval_(self) -> tuple[float, float]:
        return self.overview.noise.low, self.overview.noise.high

    @property
    def noise_matrix_(self) -> Array:
        return self.overview.matrix

    def summary(self) -> Summary:
        return self.overview

    def review(self, top: int = 300, audit: int = 100) -> pl.DataFrame:
        """The `top` likeliest errors, then `audit` rows drawn at random. No verified row is listed.

        `suggested` is the likeliest label other than the given one. The sum of `error_proba` is the number
        of errors to expect in the list.
        """
        import polars as pl

        suspects, drawn = choose_rows(self.error_proba_, self.unchecked, top, audit)
        rows, names = np.concatenate([suspects, drawn]), pl.Series(self.classes_.tolist())
        return pl.DataFrame(
            {
                "row": rows,
                "given": names.gather(self.given[rows]),
                "suggested": names.gather(self.suggested[rows]),
                "error_proba": self.error_proba_[rows],
                "audit": np.arange(len(rows)) >= len(suspects),
            }
        )

    def __repr__(self) -> str:
        return str(self.overview)


class _Tally:
    """Counts over the rows: by the audit if there is one, and else by the model of random noise."""

    def __init__(
        self, classes: Array, labels: Labels, beliefs: Beliefs, audited: Array, error_proba: Array
    ) -> None:
        self.names, self.labels, self.beliefs = classes.tolist(), labels, beliefs
        self.counted, self.error_proba = labels.weights > 0, error_proba
        self.audited = audited & self.counted
        self.is_floor = self.audited.sum() < min(_SMALLEST_AUDIT, self.counted.sum())
        self.too_few = labels.rare[labels.given]
        self.flagged = self.counted & (error_proba > 0.5)
        # What suspect rows teach about the others is a guess, and has no place in a floor.
        self.chances = beliefs.suspicion if self.is_floor else error_chance(beliefs.posterior, labels.given)
        self.wrong = np.where(labels.verified, labels.truth != labels.given, np.nan)

    def summary(self, posterior: Array) -> Summary:
        labels, plain = self.labels, self.beliefs.plain
        counts = confusion_counts(posterior, labels.given, labels.weights)
        predicted = self.beliefs.probabilities.argmax(axis=1)
        return Summary(
            rows=int(self.counted.sum()),
            verified=int(labels.verified.sum()),
            audited=int(self.audited.sum()),
            flagged=int((self.flagged & ~labels.verified).sum()),
            noise=self._noise(self.counted, self.beliefs.variances[0]),
            is_floor=bool(self.is_floor),
            classes=tuple(self._class_noise(code, counts[:, code]) for code in range(labels.n_classes)),
            matrix=matrix_of_counts(counts) if labels.noise_matrix is None else labels.noise_matrix,
            accuracy=self._accuracy(predicted),
            plain_accuracy=None if plain is None else self._accuracy(plain),
            calibration=self._calibration(chance_of(posterior, predicted)),
        )

    def _noise(self, rows: Array, variance: float) -> Estimate:
        weights, audited = self.labels.weights[rows], self.audited[rows] & (not self.is_floor)
        share = audited_share(self.chances[rows], self.wrong[rows], weights, audited)
        if not self.is_floor:
            # The chances were learned from the audit itself; the earlier ones keep the interval honest.
            safe = audited_share(self.beliefs.suspicion[rows], self.wrong[rows], weights, audited)
            return Estimate(share.value, min(share.low, safe.low), max(share.high, safe.high))
        floor = Estimate.around(share.value, variance)
        unjudged = float(np.average(self.too_few[rows], weights=weights))
        return Estimate(share.value, max(floor.low, share.low), min(floor.high + unjudged, share.high))

    def _class_noise(self, code: int, truths: Array) -> ClassNoise:
        rows = np.flatnonzero(self.counted & (self.labels.given == code))
        too_few = bool(self.labels.rare[code])
        value = (
            float(np.average(self.error_proba[rows], weights=self.labels.weights[rows])) if len(rows) else 0.0
        )
        if too_few:
            noise = Estimate(value, 0.0, 1.0)
        elif self.labels.trusted[code]:
            noise = Estimate(value, value, value)
        elif self.is_floor:
            noise = self._noise(rows, self.beliefs.variances[1][code])
        else:
            # A class has few audited rows, so they set its interval but the model gives its value.
            span = self._noise(rows, self.beliefs.variances[1][code])
            noise = Estimate(value, min(value, span.low), max(value, span.high))
        others = np.where(np.arange(len(truths)) == code, 0, truths)
        really = self.names[others.argmax()] if noise.value * len(rows) >= 1 else None
        flagged = int((self.flagged[rows] & ~self.labels.verified[rows]).sum())
        return ClassNoise(self.names[code], len(rows), flagged, noise, really, too_few)

    def _accuracy(self, predicted: Array) -> Estimate:
        chances, labels = chance_of(self.beliefs.posterior, predicted), self.labels
        labels = replace(labels, weights=labels.weights * (predicted >= 0))
        right = np.where(labels.verified, labels.truth == predicted, np.nan)
        if self.is_floor:
            chances = np.where(labels.verified, right, chances)
            return true_accuracy(chances, labels.weights, self.beliefs.variances[0])
        share = audited_share(chances, right, labels.weights, self.audited)
        variance = (max(share.high - share.value, share.value - share.low) / Z) ** 2
        return true_accuracy(np.full(len(labels), share.value), labels.weights, variance)

    def _calibration(self, chances_right: Array) -> tuple[CalibrationBin, ...]:
        confidence, right = self.beliefs.probabilities.max(axis=1)[self.counted], chances_right[self.counted]
        bins = np.array_split(np.argsort(confidence), min(_BINS, len(confidence)))
        return tuple(
            CalibrationBin(float(confidence[rows].mean()), float(right[rows].mean()), len(rows))
            for rows in bins
        )
