"""Which rows an audit draws, and how much of the table each of them stands for.

Each row has a permanent random number, and audits draw the lowest. So a later fit can tell which rows were
drawn, and rows that were appended since come first in the next audit.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from steadfit import settings
from steadfit.arrays import Array, percentile_ranks
from steadfit.hashing import uniform
from steadfit.noise.annotations import Picked
from steadfit.noise.labels import Labels
from steadfit.noise.task import BLANK

_FEWEST_TO_TELL = 20  # fewer rows would look random however they were picked
_SEED = 2**40  # past any seed that draws a sample


def audit_rates(counts: Array, n_blank: float) -> Array:
    """How often rows with each label, and last those with none, are drawn: rare ones more often.

    The rates are powers of two, so that they stay the same as a table grows.
    """
    rare = settings.AUDIT_SHARE / len(counts) * counts.sum() / np.maximum(counts, 1)
    blank = settings.AUDIT_BLANKS * counts.sum() / max(n_blank, 1)
    return 2 ** np.round(np.log2(np.append(np.maximum(rare, 1), min(blank, 1))))


def audit_priority(positions: Array, rates: Array | float = 1.0) -> Array:
    return uniform(positions, _SEED) / rates


def audit_weights(labels: Labels) -> Array:
    """How many rows each row that was verified at random stands for; 0 for the others."""
    drawn, weights = labels.answers[labels.answers.picked_by == Picked.AT_RANDOM], np.zeros(len(labels))
    weights[drawn.row] = 1 / drawn.inclusion_probability
    return weights


def audit_reach(labels: Labels) -> float:
    """The position of the first row that came after the last audit."""
    return max(labels.answers.drawn_from[labels.answers.picked_by == Picked.AT_RANDOM], default=np.inf)


def with_picks(labels: Labels, is_early: Array, suspicion: Array, n_rows: int) -> Labels:
    """Record how rows were picked, for a user who has not said.

    The random ones are those that `is_early` marks, whose audit priority is below that of any unchecked row,
    if there are more than chance would have it. Otherwise they are all verified rows, if those look like a
    random sample, and else there are none.
    """
    entries, counted = labels.annotations, np.flatnonzero(labels.counted)
    if not (unknown := entries.picked_by == Picked.UNKNOWN).any():
        return labels
    drawn, share = np.flatnonzero(is_early & labels.verified), labels.verified.sum() / n_rows
    if not labels.verified[counted].all() and share ** len(drawn) >= settings.UNLIKELY**2:
        drawn = counted if _looks_random(labels[counted], suspicion[counted]) else counted[:0]
    guess = np.where(np.isin(entries.row, drawn), Picked.AT_RANDOM, Picked.BY_CHOICE)
    return replace(
        labels, annotations=replace(entries, picked_by=np.where(unknown, guess, entries.picked_by))
    )


def with_early_rows(labels: Labels, is_early: Array) -> Labels:
    """An audit passes over rows that were chosen before. With them, it is a sample of the whole table."""
    entries = labels.annotations
    if not (entries.picked_by == Picked.AT_RANDOM).any():
        return labels
    passed_over = (entries.picked_by == Picked.BY_CHOICE) & is_early[entries.row]
    picks = np.where(passed_over, Picked.AT_RANDOM, entries.picked_by)
    return replace(labels, annotations=replace(entries, picked_by=picks))


def with_inclusion(labels: Labels, positions: Array, sizes: Array, rates: Array, n_rows: int) -> Labels:
    """Record each random row's inclusion probability: the share of its stratum that was drawn.

    A stratum is the rows of one audit rate that came between the same two audits. `sizes` says for how many
    of the table's `n_rows` each row stands; those left over have no label.
    """
    entries = labels.annotations
    if not (random := entries.picked_by == Picked.AT_RANDOM).any():
        return labels
    rows = entries.row[random]
    last = positions[rows].max() + 1
    # Rows scattered over the table's first part, and not just its head, were drawn before the rest came.
    is_older = 2 * len(rows) < last and (last / n_rows) ** len(rows) < settings.UNLIKELY
    reach = last if is_older else n_rows
    drawn_from = np.where(random & (entries.drawn_from == 0), reach, entries.drawn_from)
    cohorts = np.searchsorted(np.unique(drawn_from[random]), positions, side="right")
    is_blank = labels.given == BLANK
    kinds = np.where(rates[labels.strata] > 1, labels.strata + 2, 1)
    strata = np.where(is_blank, 0, cohorts * (labels.n_strata + 2) + kinds)
    totals = np.bincount(strata, sizes)
    totals[0] = max(n_rows - sizes[~is_blank].sum(), is_blank.sum(), 1)
    shares = np.bincount(strata[rows], minlength=len(totals)) / np.maximum(totals, 1)
    unsaid = random & np.isnan(entries.inclusion_probability)
    chances = np.where(unsaid, shares[strata[entries.row]], entries.inclusion_probability)
    return replace(labels, annotations=replace(entries, inclusion_probability=chances, drawn_from=drawn_from))


def _looks_random(labels: Labels, suspicion: Array) -> bool:
    """Whether the verified rows are like the others in class and in `suspicion`, and not only corrections."""
    if (verified := labels.verified).sum() < _FEWEST_TO_TELL or labels.is_wrong[verified].all():
        return False
    ranks = percentile_ranks(suspicion)[verified] - 0.5
    expected = np.bincount(labels.strata, minlength=labels.n_strata) * verified.mean()
    misfit = (np.bincount(labels.strata[verified], minlength=len(expected)) - expected) ** 2 / (expected + 1)
    statistics = [12 * len(ranks) * ranks.mean() ** 2, misfit.sum()]
    return bool(chdtrc([1, max(len(expected) - 1, 1)], statistics).min() > settings.UNLIKELY)
