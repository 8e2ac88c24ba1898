"""From beliefs about a sample, and a tally of the other rows, to findings."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise import Annotations
from steadfit.noise.audit_design import (
    audit_priority,
    audit_rates,
    audit_reach,
    with_early_rows,
    with_inclusion,
    with_picks,
)
from steadfit.noise.findings import Findings
from steadfit.noise.row_findings import RowFindings
from steadfit.pipeline.acquisition import distrust, spread_out
from steadfit.pipeline.estimates import Rates
from steadfit.pipeline.forecast import doubtful_answers, review_progress
from steadfit.pipeline.methods import method_for
from steadfit.pipeline.rows import Rows
from steadfit.pipeline.tally import Scorer, Tally
from steadfit.stacking.beliefs import Beliefs
from steadfit.stacking.views import Reader


def scorer_for(sample: Rows, chances: Array, beliefs: Beliefs, n_blank: int) -> Scorer:
    labels = sample.labels
    counts = np.bincount(labels.strata[labels.counted], 1 / chances[labels.counted], labels.n_strata)
    doubt = labels.task.doubt(beliefs.probabilities if n_blank > counts.sum() else beliefs.posterior)
    return Scorer(
        method_for(labels).rows,
        audit_rates(counts, n_blank),
        distrust(doubt, len(labels.answers)),
        len(labels.answers),
    )


def findings_of(
    sample: Rows,
    chances: Array,
    beliefs: Beliefs,
    scorer: Scorer,
    others: Iterable[Tally] = (),
    rank: Callable[[RowFindings], RowFindings] = lambda rows: rows,
) -> Findings:
    """`sample.groups` are numbered from 0. `rank` may change the rows' priorities."""
    tally = sum(others, scorer.tally(sample, beliefs.posterior))
    rows = rank(tally.joined)
    n_rows = int(tally.bases.sum())
    labels = sample.labels
    positions = sample.positions
    # Rows that were appended since the last audit were never passed over.
    waiting = rows.unchecked & (rows.row <= positions[labels.verified].max(initial=0))
    is_early = audit_priority(positions, scorer.audit_rates[labels.strata]) < rows.audit_priority[
        waiting
    ].min(initial=np.inf)
    labels = with_picks(labels, is_early, labels.error_chance(beliefs.if_noisy), n_rows)
    labels, whole = (
        with_inclusion(own, positions, 1 / chances, scorer.audit_rates, n_rows)
        for own in (labels, with_early_rows(labels, is_early))
    )
    reach = audit_reach(labels)
    weighted = replace(labels, weights=labels.weights / chances)
    summary = (method := method_for(labels)).summarise(
        Rates(weighted, beliefs, sample.groups, positions < reach, tally)
    )
    progress = review_progress(whole, beliefs, tally, rows, summary, int(max(n_rows - reach, 0)))
    slips = doubtful_answers(labels, beliefs)
    doubtful = tuple(positions[slips if sample.closed is None else slips[~sample.closed[slips]]].tolist())
    summary = replace(summary, progress=replace(progress, doubtful=len(doubtful)))
    answers = replace(labels.answers, row=positions[labels.answers.row])
    return Findings(
        labels.task, rows, len(rows.row) == n_rows, answers, summary, doubtful=doubtful, order=method.order
    )


def with_answers_of(rows: Rows, found: Findings) -> Findings:
    """With several sources, a review list shows what each said."""
    if not found.overview.sources:
        return found
    said = rows.labels.said
    return replace(
        found, said=Annotations(rows.positions.astype(np.int32)[said.row], said.source, said.label)
    )


def diversified(rows: RowFindings, at_hand: Rows, reader: Reader, scorer: Scorer) -> RowFindings:
    """The first in line, among the rows whose features are `at_hand`, are spread out over the table."""
    waiting = np.flatnonzero(rows.unchecked & np.isin(rows.row, at_hand.positions))
    count = min(settings.CANDIDATES, (len(waiting) + 1) // 2)
    if not at_hand.features.width or not len(
        candidates := waiting[np.argsort(-rows.priority[waiting])[:count]]
    ):
        return rows
    answered = np.flatnonzero(at_hand.labels.verified)[: settings.CANDIDATES]
    own = at_hand.take(np.append(answered, np.searchsorted(at_hand.positions, rows.row[candidates])))
    doubt = rows.take(candidates).doubt + scorer.distrust
    first = candidates[spread_out(reader.views(own.features).matrix, own.labels.strata, doubt, len(answered))]
    priority = rows.priority.copy()
    priority[first] = 1 + np.arange(len(first))[::-1]
    return replace(rows, priority=priority)
