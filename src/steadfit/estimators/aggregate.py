"""The findings of `RobustClassifier`, from several sources' answers alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from steadfit.errors import InputError
from steadfit.estimators.annotations import read_labels
from steadfit.estimators.targets import spelled
from steadfit.noise import Annotations, Findings
from steadfit.pipeline.rows import Rows
from steadfit.pipeline.run import InMemory, run
from steadfit.tables import Features


def aggregate(
    votes: Any, verified: Any = None, *, audited: Any = None, clean_classes: Any = None
) -> Findings:
    """The best label for each row, and how good each source is, with no features.

    `votes` is `Annotations`, or a frame or a matrix with a column for each source. Entry i of `labels_` and
    `label_proba_` is row i. The other arguments and the rest of the result are as for `RobustClassifier`.
    """
    votes = votes if isinstance(votes, Annotations) else Annotations.from_columns(votes)
    if not len(votes) or votes.row.dtype.kind not in "iu" or votes.row.max() > 100 * len(votes) + 10**6:
        raise InputError(
            "The rows of Annotations must be positions from 0. For ids, pass "
            "np.unique(ids, return_inverse=True)[1]."
        )
    count, found = int(votes.row.max()) + 1, spelled(votes.label, len(votes), None)
    labels, closed = read_labels(
        replace(votes, label=found.y), count, None, verified, audited, None, clean_classes
    )
    rows = Rows(Features.of(np.empty((count, 0))), labels, np.arange(count), closed=closed)
    findings = run(InMemory(rows), (), 0, None, independent=True)[1]
    return replace(findings, overview=replace(findings.overview, reading=tuple(found.notes)))
