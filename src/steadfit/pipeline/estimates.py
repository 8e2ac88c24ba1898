"""The summary's figures: by the audit if there is one, and else by the model of random noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z, audit_weights, prediction_powered
from steadfit.noise.findings import RowFindings
from steadfit.noise.labels import Labels
from steadfit.noise.summary import CalibrationBin, ClassNoise, Summary
from steadfit.noise.task import chance_of
from steadfit.noise.transition import Transition
from steadfit.stacking.beliefs import Beliefs

_BINS = 10


@dataclass(frozen=True)
class Tally:
    """Sums over some of a table's rows. `counts` and `flagged` go by given label."""

    statistics: Array
    counts: Array
    flagged: Array
    rows: list[RowFindings]

    @classmethod
    def of(cls, positions: Array, labels: Labels, posterior: Array) -> Self:
        rows = RowFindings.of(positions, labels, posterior := labels.settled(posterior))
        marks = labels.counted, rows.unchecked & (rows.error_proba > 0.5)
        counts, flagged = (np.bincount(rows.given[own], minlength=labels.n_classes) for own in marks)
        return cls(Transition.statistics(posterior, labels.observed, labels.weights), counts, flagged, [rows])

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def joined(self) -> RowFindings:
        rows = RowFindings(*map(np.concatenate, zip(*self.rows, strict=True)))
        return rows.take(np.argsort(rows.row))


def summarise(labels: Labels, beliefs: Beliefs, groups: Array | None, tally: Tally) -> Summary:
    """Rates come from the sample, whose weights stand for the whole table, and counts from `tally`."""
    counted = np.flatnonzero(labels.counted)
    rates = _Rates(labels[counted], beliefs[counted])
    predicted, plain = rates.beliefs.probabilities.argmax(axis=1), rates.beliefs.plain
    return Summary(
        rows=int(tally.counts.sum()),
        verified=len(labels.answers),
        audited=int(np.count_nonzero(rates.audit)),
        flagged=int(tally.flagged.sum()),
        noise=rates.noise(slice(None), beliefs.variances[0]),
        is_floor=not rates.audit.any(),
        classes=tuple(rates.class_noise(code, tally) for code in range(labels.n_classes)),
        matrix=Transition.fit(tally.statistics).matrix
        if labels.noise_matrix is None
        else labels.noise_matrix,
        accuracy=rates.accuracy(predicted),
        plain_accuracy=None if plain is None else rates.accuracy(plain),
        agreement=Estimate.of_mean(
            predicted == rates.labels.given,
            rates.labels.weights,
            groups=None if groups is None else groups[counted],
        ),
        calibration=rates.calibration(predicted),
    )


class _Rates:
    def __init__(self, labels: Labels, beliefs: Beliefs) -> None:
        self.labels, self.beliefs, self.audit = labels, beliefs, audit_weights(labels)
        self.wrong = np.where(labels.verified, labels.truth != labels.given, np.nan)
        # What suspect rows teach about the others is a guess, unless an audit checks it.
        self.chances = labels.error_chance(beliefs.posterior) if self.audit.any() else beliefs.suspicion

    def noise(self, rows: Array | slice, variance: float) -> Estimate:
        known = self.wrong[rows], self.labels.weights[rows], self.audit[rows]
        share = prediction_powered(self.chances[rows], *known)
        if self.audit.any():
            # The chances were learned from the audit itself; the earlier ones keep the interval honest.
            safe = prediction_powered(self.beliefs.suspicion[rows], *known)
            return Estimate(share.value, min(share.low, safe.low), max(share.high, safe.high))
        floor = Estimate.around(share.value, variance)
        unjudged = float(np.average(self.labels.rare[self.labels.given[rows]], weights=known[1]))
        return Estimate(share.value, max(floor.low, share.low), min(floor.high + unjudged, share.high))

    def class_noise(self, code: int, tally: Tally) -> ClassNoise:
        labels, rows = self.labels, np.flatnonzero(self.labels.given == code)
        chances = np.where(labels.verified[rows], self.wrong[rows], self.chances[rows])
        value = float(chances @ labels.weights[rows] / (labels.weights[rows].sum() or 1))
        low, high = (0.0, 1.0) if labels.rare[code] else (value, value)
        if not labels.rare[code] and not labels.clean[code]:
            # A class has few audited rows, so they set its interval but the model gives its value.
            span = self.noise(rows, self.beliefs.variances[1 + code])
            low, high = min(value, span.low), max(value, span.high)
        names, count = labels.task.classes.tolist(), int(tally.counts[code])
        others = np.where(np.arange(len(names)) == code, 0, tally.statistics[:, code])
        really = names[others.argmax()] if value * count >= 1 else None
        noise = Estimate(value, low, high)
        return ClassNoise(
            names[code], count, int(tally.flagged[code]), noise, really, bool(labels.rare[code])
        )

    def accuracy(self, predicted: Array) -> Estimate:
        """A point of noise that was missed is about a point of accuracy, so its variance carries over."""
        labels, variance = self.labels, self.beliefs.variances[0]
        right = np.where(labels.verified, labels.truth == predicted, np.nan)
        share = prediction_powered(
            chance_of(self.beliefs.posterior, predicted), right, labels.weights, self.audit
        )
        if self.audit.any():
            variance = (max(share.high - share.value, share.value - share.low) / Z) ** 2
        return Estimate.of_mean(np.full(len(labels), share.value), labels.weights, variance)

    def calibration(self, predicted: Array) -> tuple[CalibrationBin, ...]:
        confidence = self.beliefs.probabilities.max(axis=1)
        right = chance_of(self.labels.settled(self.beliefs.posterior), predicted)
        bins = np.array_split(np.argsort(confidence), min(_BINS, len(confidence)))
        return tuple(
            CalibrationBin(float(confidence[b].mean()), float(right[b].mean()), len(b)) for b in bins
        )
