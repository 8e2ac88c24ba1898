"""The share of wrong labels, for any task: by the audit if there is one, and else by the label model."""

from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, prediction_powered
from steadfit.noise.audit_design import audit_weights
from steadfit.noise.labels import Labels
from steadfit.pipeline.tally import Tally
from steadfit.stacking.beliefs import Beliefs


class Rates:
    """Of the sample's rows that have a label. Their weights stand for the table, whose counts are in `tally`.

    `covered` marks the rows that an audit could have drawn.
    """

    def __init__(
        self, labels: Labels, beliefs: Beliefs, groups: Array | None, covered: Array, tally: Tally
    ) -> None:
        self.answers, self.audited = (
            len(labels.answers),
            np.count_nonzero(audit_weights(labels) * labels.weights),
        )
        counted, self.tally = np.flatnonzero(labels.counted), tally
        labels, beliefs = labels[counted], beliefs[counted]
        self.labels, self.beliefs, self.covered = labels, beliefs, covered[counted]
        self.groups = None if groups is None else groups[counted]
        self.audit, self.wrong = audit_weights(labels) * labels.weights, labels.is_wrong
        # What suspect rows teach about the others is a guess, unless an audit checks it.
        self.posterior = beliefs.posterior if self.audit.any() else beliefs.if_noisy
        self.chances = labels.error_chance(self.posterior)
        self.suspicion = labels.error_chance(beliefs.if_noisy)

    def figures(self, below: float, above: float) -> dict[str, Any]:
        """Those of every `Summary`. The arguments are the label model's variances of the share of errors."""
        return {
            "rows": int(self.tally.counts.sum()),
            "verified": self.answers,
            "audited": int(self.audited),
            "flagged": int(self.tally.flagged.sum()),
            "noise": self.noise(slice(None), below, above).shifted(self._sampling_error),
            "is_floor": not self.audit.any(),
            "evidence": self.beliefs.evidence,
        }

    def noise(self, rows: Array | slice, below: float, above: float) -> Estimate:
        known = self.wrong[rows], self.labels.weights[rows], self.audit[rows], self.covered[rows]
        share = prediction_powered(self.chances[rows], *known)
        if self.audit.any():
            # The chances were learned from the audit itself; the earlier ones keep the interval honest.
            return share.spanning(prediction_powered(self.suspicion[rows], *known))
        unjudged = float(np.average(self.labels.rare[self.labels.strata[rows]], weights=known[1]))
        low = max(Estimate.around(share.value, below).low * (self.beliefs.evidence > 0.95), share.low)
        return Estimate(
            share.value, low, min(Estimate.around(share.value, above).high + unjudged, share.high)
        )

    def score(self, expected: tuple[Array, Array], known: tuple[Array, Array]) -> Estimate:
        """`Estimate.of_ratio` against the truth. Each pair has the rows' misses and sizes: as the posterior
        has `expected` them, and as they are `known` where a row is verified."""
        verified, weights, variance = self.labels.verified, self.labels.weights, 0.0
        misses, sizes = np.where(verified, known, expected)
        if (drawn := self.audit > 0).any():
            votes, unchecked = self.audit[drawn] / self.audit.sum(), np.average(~verified, weights=weights)
            residuals = np.subtract(known, expected)[:, drawn]
            misses, sizes = np.array([misses, sizes]) + np.outer(residuals @ votes, ~verified)
            size = np.average(sizes, weights=weights) or 1
            apart = unchecked * ([1, -np.average(misses, weights=weights) / size] @ residuals) / size
            variance = votes**2 @ (apart - votes @ apart) ** 2 + (votes @ votes * unchecked) ** 2
        return Estimate.of_ratio(misses, sizes, weights, self.groups, variance)

    @property
    def _sampling_error(self) -> float:
        """By how much more of all labels look wrong than of the sample's, which reviews drain of doubt."""
        if len(labels := self.labels) == self.tally.counts.sum():
            return 0.0
        sample = np.average(
            labels.error_chance(labels.settled(self.beliefs.posterior)), weights=labels.weights
        )
        return float(np.divide(*self.tally.errors) - sample)
