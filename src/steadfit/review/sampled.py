"""Whether the answers for a file's random rows still are a sample, and of which rows."""

import numpy as np
import polars as pl

from steadfit import settings
from steadfit.arrays import Array
from steadfit.review.filled import AUDIT, POSITION, SIZE, Filled
from steadfit.review.matching import LOST
from steadfit.review.sheet import ANSWER, CHANCE


def why_not_random(file: Filled, rows: Array, is_correction: Array, are_numbers: bool) -> str | None:
    """The arrays go by answered line. Numbers that were measured anew may all differ."""
    from scipy.stats import fisher_exact, mannwhitneyu

    drawn = file.lines.filter(AUDIT)
    answered, chances = (drawn[ANSWER] != "").to_numpy(), drawn[CHANCE].to_numpy()
    if answered.any() and is_correction.all() and not (are_numbers and answered.all()):
        return "only rows with a wrong label have an answer. Answer the others too"
    is_partial = answered.any() and not answered.all()
    if is_partial and mannwhitneyu(chances[answered], chances[~answered]).pvalue < settings.UNLIKE:
        return "the rows that have an answer are unlike those that have none. Answer the rest of them"
    audit = file.answered[AUDIT].fill_null(False).to_numpy()
    counts = np.bincount((2 * (rows == LOST) + is_correction)[audit], minlength=4).reshape(2, 2)
    if counts[1].any() and fisher_exact(counts).pvalue < settings.UNLIKELY:
        return "the table has lost rows that are unlike the rest. Review again for a new sample"
    return None


def drawn_from(lines: pl.DataFrame, positions: Array, n_rows: int) -> int | None:
    """How many of the table's first rows were there at the review, of which `lines` are now at `positions`.

    It is 0 if the file does not say, and None if the rows that came since cannot be told from the others.
    """
    size, order = (
        int(lines[SIZE].to_numpy().max(initial=0)),
        np.argsort(numbers := lines[POSITION].to_numpy()),
    )
    if not size:
        return 0
    shifts = (numbers - positions)[order]
    # Deleting rows moves the later ones up. A few answers may have gone to a copy of their row.
    if np.mean((np.diff(positions[order], prepend=-1) > 0) & (shifts >= 0)) > 0.9:
        return min(n_rows, size - int(np.median(shifts[-3:])))
    return n_rows if n_rows <= size * (1 + settings.KNOWN_WELL) else None
