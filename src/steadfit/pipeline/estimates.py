"""The summary's figures: by the audit if there is one, and else by the model of random noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z, audit_weights, prediction_powered
from steadfit.noise.classes import ClassNoise, ClassScores, class_scores
from steadfit.noise.findings import RowFindings
from steadfit.noise.labels import Labels
from steadfit.noise.summary import CalibrationBin, Summary
from steadfit.noise.task import chance_of
from steadfit.noise.transition import Transition
from steadfit.stacking.beliefs import Beliefs

_BINS, _BIN_ROWS = 10, 25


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
    rates = _Rates(labels[counted], beliefs[counted], None if groups is None else groups[counted])
    predicted, plain = rates.beliefs.probabilities.argmax(axis=1), rates.beliefs.plain
    scores = class_scores(rates.beliefs.probabilities, rates.labels)
    return Summary(
        rows=int(tally.counts.sum()),
        verified=len(labels.answers),
        audited=int(np.count_nonzero(rates.audit)),
        flagged=int(tally.flagged.sum()),
        noise=rates.noise(slice(None), beliefs.variances[0]),
        is_floor=not rates.audit.any(),
        classes=tuple(rates.class_noise(code, own, tally) for code, own in enumerate(scores)),
        matrix=Transition.fit(tally.statistics).matrix
        if labels.noise_matrix is None
        else labels.noise_matrix,
        accuracy=rates.accuracy(predicted),
        plain_accuracy=None if plain is None else rates.accuracy(plain),
        calibration=rates.calibration(predicted),
        agreement=rates.agreement(predicted),
        evidence=beliefs.evidence,
    )


class _Rates:
    def __init__(self, labels: Labels, beliefs: Beliefs, groups: Array | None) -> None:
        self.labels, self.beliefs, self.groups, self.audit = labels, beliefs, groups, audit_weights(labels)
        self.wrong = np.where(labels.verified, labels.truth != labels.given, np.nan)
        # What suspect rows teach about the others is a guess, unless an audit checks it.
        self.posterior = beliefs.posterior if self.audit.any() else beliefs.if_noisy
        self.chances = labels.error_chance(self.posterior)
        self.suspicion = labels.error_chance(beliefs.if_noisy)

    def agreement(self, predicted: Array) -> Estimate:
        right, count = predicted == self.labels.given, len(predicted)
        variance = settings.FOLD_OVERLAP * right.var() / count + (settings.STACK_OPTIMISM / count) ** 2
        return Estimate.of_mean(right, self.labels.weights, variance, self.groups)

    def noise(self, rows: Array | slice, variance: float) -> Estimate:
        known = self.wrong[rows], self.labels.weights[rows], self.audit[rows]
        share = prediction_powered(self.chances[rows], *known)
        if self.audit.any():
            # The chances were learned from the audit itself; the earlier ones keep the interval honest.
            return share.spanning(prediction_powered(self.suspicion[rows], *known))
        slips = Estimate.around(share.value, variance)
        unjudged = float(np.average(self.labels.rare[self.labels.given[rows]], weights=known[1]))
        low = max(slips.low * (self.beliefs.evidence > 0.95), share.low)
        return Estimate(share.value, low, min(slips.high + unjudged, share.high))

    def class_noise(self, code: int, scores: ClassScores, tally: Tally) -> ClassNoise:
        labels, rows = self.labels, np.flatnonzero(self.labels.given == code)
        chances = np.where(labels.verified[rows], self.wrong[rows], self.chances[rows])
        value = float(chances @ labels.weights[rows] / (labels.weights[rows].sum() or 1))
        noise = Estimate(value, 0.0, 1.0) if labels.rare[code] else Estimate(value, value, value)
        if not labels.rare[code] and not labels.clean[code]:
            # A class has few audited rows, so they set its interval but the model gives its value.
            noise = noise.spanning(self.noise(rows, self.beliefs.variances[1 + code]))
        count, truly = int(tally.counts[code]), tally.statistics[code]
        others = np.where(np.arange(labels.n_classes) == code, 0, tally.statistics[:, code])
        return ClassNoise(
            **vars(scores) | {"rows": count},
            flagged=int(tally.flagged[code]),
            noise=noise,
            mistaken_for=labels.task.classes.tolist()[others.argmax()] if value * count >= 1 else None,
            too_few=bool(labels.rare[code]),
            missed=float(1 - truly[code] / truly.sum()) if truly.any() else None,
        )

    def accuracy(self, predicted: Array) -> Estimate:
        labels, variance = self.labels, self.beliefs.variances[0]
        right = np.where(labels.verified, labels.truth == predicted, np.nan)
        chances = chance_of(self.posterior, predicted)
        share = prediction_powered(chances, right, labels.weights, self.audit)
        if self.audit.any():
            variance = (max(share.high - share.value, share.value - share.low) / Z) ** 2
        # Without an audit, a point of noise that was missed is about a point of accuracy.
        found = Estimate.of_mean(
            chances + share.value - np.average(chances, weights=labels.weights),
            labels.weights,
            variance,
            self.groups,
        )
        return (
            found
            if self.audit.any() or self.beliefs.evidence > 0.95
            else found.spanning(self.agreement(predicted))
        )

    def calibration(self, predicted: Array) -> tuple[CalibrationBin, ...]:
        """Against the audit's answers, or else the given labels: never against the model's beliefs."""
        rows = np.flatnonzero(self.audit) if self.audit.any() else np.arange(len(predicted))
        confidence = self.beliefs.probabilities[rows].max(axis=1)
        right = (predicted == (self.labels.truth if self.audit.any() else self.labels.given))[rows]
        bins = np.array_split(np.argsort(confidence), np.clip(len(rows) // _BIN_ROWS, 1, _BINS))
        return tuple(
            CalibrationBin(float(confidence[b].mean()), float(right[b].mean()), len(b)) for b in bins
        )
