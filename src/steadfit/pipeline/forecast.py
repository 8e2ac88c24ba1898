"""The errors that a review has left, by its audit, and what the next answers should bring."""

from dataclasses import replace

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z, corrected
from steadfit.noise.audit_design import audit_weights
from steadfit.noise.labels import Labels
from steadfit.noise.review_progress import ReviewProgress
from steadfit.noise.row_findings import RowFindings
from steadfit.noise.summary import Summary
from steadfit.noise.task import BLANK, chance_of
from steadfit.pipeline.tally import Tally
from steadfit.stacking.beliefs import Beliefs


def doubtful_answers(labels: Labels, beliefs: Beliefs) -> Array:
    """The rows whose answer neither their label and features nor the other answers support, worst first."""
    rows = np.flatnonzero(labels.verified)
    if not labels.has_classes:
        return rows[:0]
    before, after = (
        chance_of(own[rows], labels.truth[rows]) for own in (beliefs.if_noisy, beliefs.posterior)
    )
    against = np.where(
        labels.given[rows] == BLANK, chance_of(beliefs.probabilities[rows], labels.truth[rows]), before
    )
    after = np.where(labels.given[rows] == BLANK, against, after)
    is_doubtful = (
        (against < settings.SLIP_BEFORE) & (after < settings.SLIP_AFTER) & ~labels.rare[labels.truth[rows]]
    )
    return rows[is_doubtful][np.argsort(after[is_doubtful])]


def review_progress(
    labels: Labels, beliefs: Beliefs, tally: Tally, rows: RowFindings, summary: Summary, unaudited: int
) -> ReviewProgress:
    """`labels` and `beliefs` are of the sample, which holds every answer."""
    given, is_wrong = labels.given[labels.verified], labels.is_wrong[labels.verified] > 0
    kinds = ~is_wrong, is_wrong & (given != BLANK), given == BLANK
    counts = [*(int(own.sum()) for own in kinds), *tally.bases[1:].tolist()]
    progress = ReviewProgress(*counts, unaudited=unaudited)
    if not (audit := audit_weights(labels)).any():
        return progress
    labelled, blank = (_remaining(labels, beliefs, tally, blanks) for blanks in (False, True))
    n_rows, is_blank = progress.rows, labels.given == BLANK
    noise, fixed = _times(summary.noise, summary.rows / n_rows), progress.fixed / n_rows
    unfixed = Estimate(*(max(end - fixed, 0) for end in vars(noise).values()))
    accuracy = None if summary.is_floor or not labels.has_classes else summary.accuracy
    if labels.has_classes and progress.predicted > summary.rows and audit[is_blank].any():
        wrong = beliefs.probabilities.argmax(axis=1) != labels.truth
        drawn = is_blank & (audit > 0)
        accuracy = Estimate.of_mean(~wrong[drawn], audit[drawn], 0.0, None)
    return replace(
        progress,
        remaining=_sum(labelled, blank, unaudited / n_rows),
        unfixed=None if summary.is_floor else _sum(unfixed, blank),
        accuracy=accuracy,
        forecast=_forecast(progress, labels, beliefs, rows, labelled.value, blank.value),
    )


def _remaining(labels: Labels, beliefs: Beliefs, tally: Tally, blanks: bool) -> Estimate:
    """The wrong best labels among the unchecked rows with a given label, or among those without.

    A verified row's posterior has not seen its own answer, so the audit shows how all rows fare. The checked
    ones are then taken out, since a review leaves just the rows of which the model was too sure.
    """
    bases, n_rows = slice(3, 4) if blanks else slice(1, 3), tally.bases.sum()
    expected, share = tally.doubt[bases].sum() / n_rows, tally.bases[bases].sum() / n_rows
    own = labels.verified & ((labels.given == BLANK) == blanks)
    if not share or not (audit := audit_weights(labels)[own]).any():
        return Estimate(expected, 0.0, share)
    held_out = (beliefs.probabilities if blanks else beliefs.posterior)[own]
    # A model that has learned from unlabelled rows is surer of them than of the audit's.
    doubt = expected / share if blanks else labels.task.doubt(held_out)
    residuals, drawn = ~labels.task.is_best(held_out, labels.truth[own]) - doubt, audit > 0
    whole = share + own.sum() / n_rows
    found = corrected(
        expected - residuals.sum() / n_rows, whole, share / n_rows, residuals[drawn], audit[drawn]
    )
    return Estimate(*np.minimum([*vars(found.drawn_to(expected)).values()], share).tolist())


def _forecast(
    progress: ReviewProgress,
    labels: Labels,
    beliefs: Beliefs,
    rows: RowFindings,
    labelled: float,
    blank: float,
) -> Estimate:
    """What 100 answers put right themselves, and what they teach about the other rows.

    They teach as far as earlier ones have changed the model's mind, by which errors fall as 1 / answers.
    Errors among unlabelled rows fall as a power of the number of labels.
    """
    direct, count = (
        rows.doubt[np.concatenate(rows.choose(75, 25))].sum(),
        progress.answers + settings.FIRST_ANSWERS,
    )
    before, after = (
        own.argmax(axis=1) if labels.has_classes else labels.task.is_best(own, labels.given)
        for own in (beliefs.if_noisy, beliefs.posterior)
    )
    has_moved = (before != after)[labels.counted]
    pace = settings.TEACHING_ANSWERS * has_moved.mean() * (1 / count - 1 / (count + 100))
    growth = 1 + 100 / (progress.rows - progress.predicted)
    learned = (1 - growth**-settings.LEARNING_POWER) * labels.has_classes
    taught = progress.rows * (labelled * -np.expm1(-pace) + blank * learned)
    remaining = progress.rows * (labelled + blank)
    gain = min(direct + taught, remaining)
    variance = direct + (direct / 4) ** 2 + taught**2 + (settings.REFIT_SCATTER * remaining) ** 2
    ends = gain + Z * np.sqrt(variance) * np.array([0, -1, 1])
    return Estimate(*(ends.clip(0) / progress.rows).tolist())


def _times(share: Estimate, factor: float) -> Estimate:
    return Estimate(*(end * factor for end in vars(share).values()))


def _sum(one: Estimate, other: Estimate, unknown: float = 0.0) -> Estimate:
    """Of independent estimates. An `unknown` share of the rows could be anything."""
    value = one.value + other.value
    below = np.hypot(one.value - one.low, other.value - other.low) + unknown * value
    above = np.hypot(one.high - one.value, other.high - other.value) + unknown * (1 - value)
    return Estimate(*np.clip([value, value - below, value + above], 0, 1).tolist())
