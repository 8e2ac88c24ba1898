"""The pass that gives every row its chance of being wrong. Only sums and the rows to review come back."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.estimators.robust import RobustClassifier
from steadfit.noise import (
    Estimate,
    Findings,
    Summary,
    confusion_counts,
    error_chance,
    matrix_of_counts,
    posterior,
)
from steadfit.partitioned.census import Census, uniform
from steadfit.partitioned.pieces import Piece
from steadfit.partitioned.workers import for_each
from steadfit.tables import cells
from steadfit.tables.files.dataset import row_weights
from steadfit.tables.files.review import shown_columns
from steadfit.tables.labels import class_codes_of

_AUDIT_SEED = 2**40  # past any seed that draws a sample


class Sampled(NamedTuple):
    """The rows of a piece that the model has seen. Their chances come from held-out predictions."""

    places: Array
    error_proba: Array
    unchecked: Array


class Tally(NamedTuple):
    """`confusion` is weighted; `rows` and `flagged` count by given label. `listing` holds candidates."""

    confusion: Array
    rows: Array
    flagged: Array
    listing: pl.DataFrame
    content: pl.DataFrame


def score_every_row(
    model: RobustClassifier, census: Census, top: int, audit: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Make the findings of a model fitted on the sample those of the whole table.

    Returns what `review` would list, with `row` counting all data rows, and the cells of those rows.
    """
    data, found = census.sample, model.findings_
    # Per-row results are too many to keep, and the sample's alone would point at the wrong rows.
    model.findings_ = _without_rows(found)
    shown = [name for name in [data.roles.id, *shown_columns(data)] if name]
    cuts = np.searchsorted(data.places, census.starts[1:-1])
    sampled = map(
        Sampled, *(np.split(each, cuts) for each in (data.places, found.error_proba_, found.unchecked))
    )
    work = list(zip(census.pieces, census.starts, sampled, strict=False))
    scorer = _Scorer(copy(model), shown, top, audit)
    tally = reduce(scorer.merged, filter(None, for_each(census.client, "Scoring every row", scorer, work)))
    overview = _for_all_rows(found, data.weights, tally, keep_matrix=model.noise_matrix is not None)
    model.findings_ = replace(model.findings_, overview=overview)
    suspects, drawn = _best(tally.listing, top, audit)
    chosen = np.concatenate([suspects, drawn])
    names = pl.Series(model.classes_.tolist())
    listing = tally.listing[chosen].with_columns(
        pl.lit(names).gather("given").alias("given"),
        pl.lit(names).gather("suggested").alias("suggested"),
        audit=np.arange(len(chosen)) >= len(suspects),
    )
    return listing, tally.content[chosen]


@dataclass(frozen=True)
class _Scorer:
    model: Any
    shown: list[str]
    top: int
    audit: int

    def __call__(self, work: tuple[Piece, int, Sampled]) -> Tally | None:
        piece, start, sampled = work
        tallies = (self._tally(batch, piece, start + done, sampled) for done, batch in piece.batches())
        first = next(filter(None, tallies), None)
        return first and reduce(self.merged, filter(None, tallies), first)

    def merged(self, one: Tally, other: Tally) -> Tally:
        sums = (one.confusion + other.confusion, one.rows + other.rows, one.flagged + other.flagged)
        return self._trimmed(
            Tally(*sums, one.listing.vstack(other.listing), one.content.vstack(other.content))
        )

    def _tally(self, batch: pl.DataFrame, piece: Piece, start: int, sampled: Sampled) -> Tally | None:
        model, roles, spelling = self.model, piece.layout.roles, piece.layout.spelling
        given = class_codes_of(model.classes_, batch[str(roles.label)])
        weights = np.zeros(len(batch))
        weights[given >= 0] = (
            row_weights(batch[roles.weights].filter(given >= 0), spelling) if roles.weights else 1
        )
        if not (counted := weights > 0).any():
            return None
        batch, given, places = batch.filter(counted), given[counted], start + np.flatnonzero(counted)
        belief = posterior(
            model.predict_proba(model.encoder_.transform(batch, spelling)), given, model.noise_matrix_
        )
        others = np.where(given[:, None] == np.arange(len(model.classes_)), 0, belief + 1e-30)
        chance, unchecked = error_chance(belief, given), np.ones(len(given), bool)
        _, here, there = np.intersect1d(places, sampled.places, assume_unique=True, return_indices=True)
        chance[here], unchecked[here] = sampled.error_proba[there], sampled.unchecked[there]
        belief = others * (chance / others.sum(axis=1))[:, None]
        belief[np.arange(len(given)), given] = 1 - chance
        listing = pl.DataFrame(
            {"row": places, "given": given, "suggested": others.argmax(axis=1), "error_proba": chance}
        )
        count = partial(np.bincount, minlength=len(model.classes_))
        sums = (
            confusion_counts(belief, given, weights[counted]),
            count(given),
            count(given[unchecked & (chance > 0.5)]),
        )
        return self._trimmed(Tally(*sums, listing.filter(unchecked), batch.filter(unchecked)))

    def _trimmed(self, tally: Tally) -> Tally:
        # A random row that a later piece displaces may then belong among the suspects.
        kept = np.union1d(
            _best(tally.listing, self.top + self.audit, 0)[0], _best(tally.listing, 0, self.audit)[1]
        )
        # Copied through Python: a selection of polars strings would keep, and send, the whole batch.
        content = {name: cells.as_text(tally.content[name].gather(kept)).to_list() for name in self.shown}
        return tally._replace(
            listing=tally.listing[kept], content=pl.DataFrame(content, dict.fromkeys(content, pl.String))
        )


def _best(listing: pl.DataFrame, top: int, audit: int) -> tuple[Array, Array]:
    """Positions of the likeliest errors and of the random rows. As in `choose_rows`, the latter go first."""
    drawn = np.argsort(uniform(listing["row"], _AUDIT_SEED))[:audit]
    chance = listing["error_proba"].to_numpy(writable=True)
    chance[drawn] = 0
    suspects = np.argsort(-chance, kind="stable")[:top]
    return suspects[chance[suspects] > 0], drawn


def _without_rows(found: Findings) -> Findings:
    per_row = ("error_proba_", "given", "suggested", "unchecked")
    return replace(found, **{name: getattr(found, name)[:0].copy() for name in per_row})


def _for_all_rows(found: Findings, weights: Any, tally: Tally, keep_matrix: bool) -> Summary:
    """Counts and the matrix come from all rows. Rates come from the sample, which holds the audit."""
    summary, totals = found.overview, tally.confusion.sum(axis=0)

    def widened(rate: Estimate, among: Array, total: float) -> Estimate:
        """Verified rows were not drawn fairly, so only the others stand for the rest of the table."""
        checked = among & ~found.unchecked
        known, wrong = weights[checked].sum(), weights[checked] @ found.error_proba_[checked]
        if not (rest := weights[among & found.unchecked].sum()):
            return rate
        others = (np.array([rate.value, rate.low, rate.high]) * (known + rest) - wrong) / rest
        return Estimate(*((wrong + others.clip(0, 1) * (total - known)) / total).tolist())

    classes = [
        replace(
            each,
            rows=int(rows),
            flagged=int(flagged),
            noise=widened(each.noise, found.given == code, totals[code]),
        )
        for code, (each, rows, flagged) in enumerate(
            zip(summary.classes, tally.rows, tally.flagged, strict=True)
        )
    ]
    return replace(
        summary,
        rows=int(tally.rows.sum()),
        flagged=int(tally.flagged.sum()),
        noise=widened(summary.noise, np.ones(len(weights), bool), totals.sum()),
        classes=tuple(classes),
        matrix=summary.matrix if keep_matrix else matrix_of_counts(tally.confusion),
    )
