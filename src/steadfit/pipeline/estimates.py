"""The summary's figures: by the audit if there is one, and else by the model of random noise."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z, prediction_powered
from steadfit.noise.audit_design import audit_weights
from steadfit.noise.classes import ClassNoise, ClassScores, class_scores
from steadfit.noise.labels import Labels
from steadfit.noise.summary import CalibrationBin, Summary
from steadfit.noise.task import chance_of
from steadfit.noise.transition import Transition
from steadfit.pipeline.tally import Tally
from steadfit.stacking.beliefs import Beliefs

_BINS, _BIN_ROWS = 10, 25


def summarise(
    labels: Labels, beliefs: Beliefs, groups: Array | None, covered: Array, tally: Tally
) -> Summary:
    """Rates come from the sample, whose weights stand for the whole table, and counts from `tally`.

    `covered` marks the rows that an audit could have drawn.
    """
    counted = np.flatnonzero(labels.counted)
    rates = _Rates(
        labels[counted], beliefs[counted], None if groups is None else groups[counted], covered[counted]
    )
    predicted, plain = rates.beliefs.probabilities.argmax(axis=1), rates.beliefs.plain
    scores = class_scores(rates.beliefs.probabilities, rates.labels)
    noise = rates.noise(slice(None), beliefs.variances[0]).shifted(_sampling_error(labels, beliefs, tally))
    wrong = rates.adding_up_to(noise.value)
    return Summary(
        rows=int(tally.counts.sum()),
        verified=len(labels.answers),
        audited=int(np.count_nonzero(audit_weights(labels) * labels.weights)),
        flagged=int(tally.flagged.sum()),
        noise=noise,
        is_floor=not rates.audit.any(),
        classes=tuple(rates.class_noise(code, own, tally, wrong) for code, own in enumerate(scores)),
        matrix=Transition.fit(tally.statistics).matrix
        if labels.noise_matrix is None
        else labels.noise_matrix,
        accuracy=rates.accuracy(predicted),
        plain_accuracy=None if plain is None else rates.accuracy(plain),
        calibration=rates.calibration(predicted),
        agreement=rates.agreement(predicted),
        evidence=beliefs.evidence,
    )


def _sampling_error(labels: Labels, beliefs: Beliefs, tally: Tally) -> float:
    """By how much more of all labels look wrong than of the sample's, which reviews drain of its doubts."""
    if labels.counted.sum() == tally.counts.sum():
        return 0.0
    sample = Transition.statistics(labels.settled(beliefs.posterior), labels.observed, labels.weights)
    return float(sample.trace() / sample.sum() - tally.statistics.trace() / tally.statistics.sum())


class _Rates:
    def __init__(self, labels: Labels, beliefs: Beliefs, groups: Array | None, covered: Array) -> None:
        self.labels, self.beliefs, self.groups, self.covered = labels, beliefs, groups, covered
        self.audit = audit_weights(labels) * labels.weights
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
        known = self.wrong[rows], self.labels.weights[rows], self.audit[rows], self.covered[rows]
        share = prediction_powered(self.chances[rows], *known)
        if self.audit.any():
            # The chances were learned from the audit itself; the earlier ones keep the interval honest.
            return share.spanning(prediction_powered(self.suspicion[rows], *known))
        slips = Estimate.around(share.value, variance)
        unjudged = float(np.average(self.labels.rare[self.labels.given[rows]], weights=known[1]))
        low = max(slips.low * (self.beliefs.evidence > 0.95), share.low)
        return Estimate(share.value, low, min(slips.high + unjudged, share.high))

    def adding_up_to(self, share: float) -> Array:
        """Each label's chance of being wrong, with the odds of unchecked ones scaled to give that `share`."""
        labels, odds = self.labels, logit(self.chances.clip(1e-9, 1 - 1e-9))

        def chances(shift: float) -> Array:
            return np.where(labels.verified, self.wrong, expit(odds + shift) * ~labels.clean[labels.given])

        def excess(shift: float) -> float:
            return np.average(chances(shift), weights=labels.weights) - share

        return chances(brentq(excess, -50, 50) if excess(-50) < 0 < excess(50) else -50 * np.sign(excess(0)))

    def class_noise(self, code: int, scores: ClassScores, tally: Tally, wrong: Array) -> ClassNoise:
        labels, rows = self.labels, np.flatnonzero(self.labels.given == code)
        value = float(wrong[rows] @ labels.weights[rows] / (labels.weights[rows].sum() or 1))
        noise = Estimate(value, 0.0, 1.0) if labels.rare[code] else Estimate(value, value, value)
        if not labels.rare[code] and not labels.clean[code]:
            # A class has few audited rows, so they set its interval but the model shares out the errors.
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
        share = prediction_powered(chances, right, labels.weights, self.audit, self.covered)
        if self.audit.any():
            variance = (max(share.high - share.value, share.value - share.low) / Z) ** 2
        # Without an audit, a point of noise that was missed is about a point of accuracy.
        found = Estimate.of_mean(
            chances + share.value - np.average(chances, weights=labels.weights),
            labels.weights,
            variance,
            self.groups,
        )
        if self.audit.any():
            return found.complement.drawn_to(1 - np.average(chances, weights=labels.weights)).complement
        return found if self.beliefs.evidence > 0.95 else found.spanning(self.agreement(predicted))

    def calibration(self, predicted: Array) -> tuple[CalibrationBin, ...]:
        """Against the audit's answers, or else the given labels: never against the model's beliefs."""
        rows = np.flatnonzero(self.audit) if self.audit.any() else np.arange(len(predicted))
        confidence = self.beliefs.probabilities[rows].max(axis=1)
        right = (predicted == (self.labels.truth if self.audit.any() else self.labels.given))[rows]
        bins = np.array_split(np.argsort(confidence), np.clip(len(rows) // _BIN_ROWS, 1, _BINS))
        return tuple(
            CalibrationBin(float(confidence[b].mean()), float(right[b].mean()), len(b)) for b in bins
        )
