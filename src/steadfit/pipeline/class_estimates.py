"""The summary of a table of classes."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z, prediction_powered
from steadfit.noise.class_summary import CalibrationBin, ClassSummary
from steadfit.noise.classes import ClassNoise, ClassScores, class_scores
from steadfit.noise.task import chance_of
from steadfit.noise.transition import Transition
from steadfit.pipeline.estimates import Rates
from steadfit.pipeline.source_estimates import source_qualities

_BINS, _BIN_ROWS = 10, 25


def summarise_classes(rates: Rates) -> ClassSummary:
    labels, beliefs, tally = rates.labels, rates.beliefs, rates.tally
    predicted, figures = beliefs.probabilities.argmax(axis=1), rates.figures(*beliefs.variances[[0, 0]])
    scores, wrong = class_scores(beliefs.probabilities, labels), _adding_up_to(rates, figures["noise"].value)
    return ClassSummary(
        **figures,
        classes=tuple(_class_noise(rates, code, own, wrong) for code, own in enumerate(scores)),
        matrix=Transition.fit(tally.statistics).matrix
        if labels.noise_matrix is None
        else labels.noise_matrix,
        accuracy=_accuracy(rates, predicted),
        plain_accuracy=None if beliefs.plain is None else _accuracy(rates, beliefs.plain),
        calibration=_calibration(rates, predicted),
        agreement=_agreement(rates, predicted),
        sources=source_qualities(labels, beliefs.posterior, beliefs.dependence, tally)
        if len(labels.sources) > 1
        else (),
    )


def _agreement(rates: Rates, predicted: Array) -> Estimate:
    right, count = predicted == rates.labels.given, len(predicted)
    variance = settings.FOLD_OVERLAP * right.var() / count + (settings.STACK_OPTIMISM / count) ** 2
    return Estimate.of_mean(right, rates.labels.weights, variance, rates.groups)


def _adding_up_to(rates: Rates, share: float) -> Array:
    """Each label's chance of being wrong, with the odds of unchecked ones scaled to give that `share`."""
    labels, odds = rates.labels, logit(rates.chances.clip(1e-9, 1 - 1e-9))

    def chances(shift: float) -> Array:
        return np.where(labels.verified, rates.wrong, expit(odds + shift) * ~labels.clean[labels.given])

    def excess(shift: float) -> float:
        return np.average(chances(shift), weights=labels.weights) - share

    return chances(brentq(excess, -50, 50) if excess(-50) < 0 < excess(50) else -50 * np.sign(excess(0)))


def _class_noise(rates: Rates, code: int, scores: ClassScores, wrong: Array) -> ClassNoise:
    labels, tally, rows = rates.labels, rates.tally, np.flatnonzero(rates.labels.given == code)
    value = float(wrong[rows] @ labels.weights[rows] / (labels.weights[rows].sum() or 1))
    noise = Estimate(value, 0.0, 1.0) if labels.rare[code] else Estimate(value, value, value)
    if not labels.rare[code] and not labels.clean[code]:
        # A class has few audited rows, so they set its interval but the model shares out the errors.
        noise = noise.spanning(rates.noise(rows, *rates.beliefs.variances[[1 + code] * 2]))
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


def _accuracy(rates: Rates, predicted: Array) -> Estimate:
    labels, variance = rates.labels, rates.beliefs.variances[0]
    right = np.where(labels.verified, labels.truth == predicted, np.nan)
    chances = chance_of(rates.posterior, predicted)
    share = prediction_powered(chances, right, labels.weights, rates.audit, rates.covered)
    if rates.audit.any():
        variance = (max(share.high - share.value, share.value - share.low) / Z) ** 2
    # Without an audit, a point of noise that was missed is about a point of accuracy.
    found = Estimate.of_mean(
        chances + share.value - np.average(chances, weights=labels.weights),
        labels.weights,
        variance,
        rates.groups,
    )
    if rates.audit.any():
        return found.complement.drawn_to(1 - np.average(chances, weights=labels.weights)).complement
    return found if rates.beliefs.evidence > 0.95 else found.spanning(_agreement(rates, predicted))


def _calibration(rates: Rates, predicted: Array) -> tuple[CalibrationBin, ...]:
    """Against the audit's answers, or else the given labels: never against the model's beliefs."""
    rows = np.flatnonzero(rates.audit) if rates.audit.any() else np.arange(len(predicted))
    confidence = rates.beliefs.probabilities[rows].max(axis=1)
    right = (predicted == (rates.labels.truth if rates.audit.any() else rates.labels.given))[rows]
    bins = np.array_split(np.argsort(confidence), np.clip(len(rows) // _BIN_ROWS, 1, _BINS))
    return tuple(CalibrationBin(float(confidence[b].mean()), float(right[b].mean()), len(b)) for b in bins)
