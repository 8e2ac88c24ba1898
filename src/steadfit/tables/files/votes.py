"""The answers of several sources in a batch of rows, and each row's vote."""

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.tables import cells
from steadfit.tables.files.targets import label_keys
from steadfit.tables.labels import label_key
from steadfit.tables.roles import Roles

SAID = "\0said"  # a list of each row's answers, once a table with a row for each answer has been gathered


def said_in(batch: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """One entry an answer: its `row` in the batch, its `source`, and its `label` as text."""
    if SAID in batch.columns:
        said = batch.select(SAID).with_row_index("row").explode(SAID).unnest(SAID)
    else:
        rows = pl.int_range(len(batch), dtype=pl.UInt32, eager=True)
        said = pl.concat(
            pl.DataFrame({"row": rows, "source": name, "label": cells.as_text(batch[name])})
            for name in roles.label_columns
        )
    return said.filter(~label_keys(said["label"]).is_in(["", *map(label_key, roles.abstain)]))


def winners(said: pl.DataFrame) -> Array:
    """For each row that has an answer, the first entry of its commonest label."""
    entries = said.select("row", key=label_keys(said["label"])).with_row_index("entry")
    support = entries.group_by("row", "key").agg(pl.col("entry").min(), pl.len().cast(pl.Int64))
    order = np.lexsort([support["entry"], -support["len"], support["row"]])
    return support["entry"].to_numpy()[order[np.unique(support["row"][order], return_index=True)[1]]]


def label_cells(batch: pl.DataFrame, roles: Roles) -> pl.Series:
    """The column of labels or, of several sources, their vote."""
    if not roles.has_sources and not roles.abstain:
        return batch[str(roles.label)]
    said = (said := said_in(batch, roles))[winners(said)]
    return (
        pl.repeat(None, len(batch), dtype=pl.String, eager=True)
        .scatter(said["row"], said["label"])
        .alias(str(roles.label))
    )
