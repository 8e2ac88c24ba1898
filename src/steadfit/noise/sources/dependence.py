"""Sources that err together, such as copies of a rule or models of one family, share one vote."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse as sp

from steadfit import settings
from steadfit.arrays import Array
from steadfit.hashing import uniform
from steadfit.noise.annotations import Annotations
from steadfit.noise.task import BLANK

_COPY = 0.95


@dataclass(frozen=True)
class Dependence:
    """The `correlation` of the errors of these `sources`, given the truth. Its diagonal is 0."""

    sources: Array
    correlation: Array

    def weights(self, said: Annotations) -> Array:
        """One over the number of a row's answers that are in effect the same as this one."""
        weights, linked = np.ones(len(said), np.float32), np.flatnonzero(self.correlation.any(axis=1))
        if len(entries := np.flatnonzero(np.isin(said.source, self.sources[linked]))):
            cells = said.row[entries], np.searchsorted(self.sources[linked], said.source[entries])
            present = sp.csr_array((np.ones(len(entries), bool), cells), (cells[0].max() + 1, len(linked)))
            weights[entries] += (present @ sp.csr_array(self.correlation[np.ix_(linked, linked)]))[cells]
        return 1 / weights


@dataclass(frozen=True)
class Overlap:
    """The answers of the busiest `sources` for some `rows` that they share, as a table.

    A rule is `asked` on every row, since its silence is an answer too.
    """

    sources: Array
    rows: Array
    table: Array
    asked: Array

    @classmethod
    def of(cls, said: Annotations, sizes: Array, is_rule: Array, n_classes: int) -> Self:
        sources = np.sort(np.argsort(-sizes, kind="stable")[: settings.SOURCES_COMPARED])
        sources = sources[sizes[sources] >= settings.SHARED_ROWS]
        said = said[np.isin(said.source, sources)]
        rows = np.flatnonzero(np.bincount(said.row) > 1 - is_rule[sources].any())
        most = max(settings.OVERLAP_CELLS // (len(sources) * n_classes + 1), 500)
        said = said[np.isin(said.row, rows := rows[:: 1 + len(rows) // most])]
        table = np.full((len(rows), len(sources)), BLANK, np.int16)
        table[np.searchsorted(rows, said.row), np.searchsorted(sources, said.source)] = said.label
        return cls(sources, rows, table, ((table != BLANK) | is_rule[sources]).astype(np.float32))

    @cached_property
    def shared(self) -> Array:
        """On how many rows each two sources were both asked."""
        return (self.asked.T @ self.asked) * ~np.eye(len(self.sources), dtype=bool)

    def dependence(self, correlation: Array, agreement: Array, has_features: bool) -> Dependence:
        """`agreement` is the correlation of the answers themselves. Sources that always agree are copies.

        Two that agree often may just be good, unless features or a third source can tell the difference.
        """
        weakest = np.where(agreement > 0, agreement, np.inf).min(axis=1, initial=np.inf)
        is_identifiable = has_features | (np.minimum(weakest, weakest[:, None]) < 0.8 * agreement)
        return Dependence(
            self.sources, np.maximum(correlation * is_identifiable, agreement * (agreement > _COPY))
        )

    def correlation(self, posterior: Array, pairs: Array, chances: Array) -> Array:
        """`chances` are those of each of the `pairs` of source and label, under each true class.

        The truth is drawn from the `posterior`, under which independent sources leave no correlation.
        """
        n_classes, count = posterior.shape[1], len(self.sources)
        drawn = (posterior[self.rows].cumsum(axis=1) < uniform(self.rows, 0)[:, None]).sum(axis=1)
        drawn, (sources, labels) = drawn.clip(max=n_classes - 1), np.divmod(pairs, n_classes)
        products, squares = np.zeros((count, count)), np.zeros(self.table.shape, np.float32)
        is_compared = np.isin(sources, self.sources)
        for label in range(n_classes):
            own, expected = is_compared & (labels == label), np.zeros((n_classes, count), np.float32)
            expected[:, np.searchsorted(self.sources, sources[own])] = chances[own].T
            residuals = ((self.table == label) - expected[drawn]) * self.asked
            products += residuals.T @ residuals
            squares += residuals**2
        variances = squares.T @ self.asked
        # Sources that never err on the rows that they share show nothing by agreeing.
        return products / np.sqrt((variances + 2) * (variances.T + 2))

    def likeness(self, correlation: Array) -> float:
        """How far any two answers for a row go together. The fit absorbs most, so what is left is scaled."""
        least, scale, most = settings.ROW_LIKENESS
        left = np.sum(correlation * self.shared) / (self.shared.sum() + 1)
        return float(np.clip(least + scale * left, least, most))

    def excess(self, correlation: Array) -> Array:
        """The part of a correlation that neither chance nor hard rows explain, from 0 to 1."""
        surely = correlation - 2 * (1 - correlation**2) / np.sqrt(self.shared + 1e-9)
        excess = ((surely - settings.USUAL_CORRELATION) / (1 - settings.USUAL_CORRELATION)).clip(0, 1)
        return (excess * (self.shared >= settings.SHARED_ROWS)).astype(np.float32)
