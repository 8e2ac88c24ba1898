"""Sources that err together, such as copies of a rule or models of one family, share one vote."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse as sp

from steadfit import settings
from steadfit.arrays import Array
from steadfit.hashing import uniform
from steadfit.noise.annotations import Annotations
from steadfit.noise.labels import BLANK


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

    def dependence(self, posterior: Array, pairs: Array, chances: Array, power: float = 1.0) -> Dependence:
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
        variances, shared = squares.T @ self.asked, self.asked.T @ self.asked
        # Sources that never err on the rows that they share show nothing by agreeing.
        correlation = products / np.sqrt((variances + 2) * (variances.T + 2))
        surely = correlation - 2 * (1 - correlation**2) / np.sqrt(shared + 1e-9)
        # Hard rows make any two sources err together a little, which is no reason to weigh one less.
        excess = ((surely - settings.USUAL_CORRELATION) / (1 - settings.USUAL_CORRELATION)).clip(0, 1)
        excess *= (shared >= settings.SHARED_ROWS) & ~np.eye(count, dtype=bool)
        return Dependence(self.sources, (excess**power).astype(np.float32))
