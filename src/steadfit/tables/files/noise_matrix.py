"""A noise matrix from a small table: a row for each true class, a column for each given label."""

from pathlib import Path

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.tables import amounts
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.files.targets import class_codes_of
from steadfit.wording import listed


def read_noise_matrix(path: Path, classes: Array) -> Array:
    """The first column names the true classes. Rows and columns may come in any order."""
    with Source(path) as source:
        table = Table(source, [])
        frame = table.whole()
    rows, columns = (
        class_codes_of(classes, names)
        for names in (frame.to_series(), pl.Series(frame.columns[1:], dtype=pl.String))
    )
    if not sorted(rows) == sorted(columns) == list(range(len(classes))):
        raise InputError(
            f"{path} needs each of {listed(classes.tolist())} once in its first column, as the true class, "
            "and once in the rest of its header, as the given label."
        )
    matrix = np.empty((len(classes), len(classes)))
    shares = [amounts.as_numbers(column, table.conventions) for column in frame.get_columns()[1:]]
    matrix[np.ix_(rows, columns)] = np.column_stack(shares)
    return matrix
