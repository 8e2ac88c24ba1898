"""The answers of several sources in a batch of rows, and the label that stands for each row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.noise.annotations import Annotations
from steadfit.noise.numbers.task import Regression
from steadfit.noise.tags.task import Tagging
from steadfit.tables import cells
from steadfit.tables.cells import UNSTATED, Conventions
from steadfit.tables.files.targets import label_keys, marked_tags, tag_texts, target_numbers
from steadfit.tables.labels import label_key
from steadfit.tables.roles import Roles
from steadfit.tables.tags import parted

SAID = "\0said"  # a list of each row's answers, once a table with a row for each answer has been gathered


def said_in(batch: pl.DataFrame, roles: Roles, tags: Sequence[Any] = ()) -> pl.DataFrame:
    """One entry an answer: its `row` in the batch, its `source`, and its `label` as text."""
    if SAID in batch.columns:
        said = batch.select(SAID).with_row_index("row").explode(SAID).unnest(SAID)
    else:
        rows = pl.int_range(len(batch), dtype=pl.UInt32, eager=True)
        said = pl.concat(
            pl.DataFrame({"row": rows, "source": name, "label": cells.as_text(batch[name])})
            for name in roles.label_columns
        )
    if roles.task == "multilabel" and SAID in batch.columns:
        said = said.drop_nulls("label")
        return said.with_columns(tag_texts(said["label"], tags)).drop_nulls("label")
    return said.filter(~label_keys(said["label"]).is_in(["", *map(label_key, roles.abstain)]))


def winners(said: pl.DataFrame) -> Array:
    """For each row that has an answer, the first entry of the label with the most support."""
    if said["label"].dtype.is_float():
        support = Regression.support(Annotations(said["row"].to_numpy(), 0, said["label"].to_numpy()))
    elif said["label"].dtype == pl.Object:
        tags = sorted({tag for own in said["label"] for tag in own})
        task, (codes,) = Tagging.coded(tags, [], said["label"].to_list())
        support = task.support(Annotations(said["row"].to_numpy(), 0, codes))
    else:
        keys = said.select("row", key=label_keys(said["label"]))
        support = keys.select(pl.len().over("row", "key").cast(pl.Int64)).to_series().to_numpy()
    order = np.lexsort([-support, said["row"].to_numpy()])
    return order[np.unique(said["row"].to_numpy()[order], return_index=True)[1]]


def answers_in(
    batch: pl.DataFrame, roles: Roles, conventions: Conventions, tags: Sequence[Any] = ()
) -> tuple[pl.DataFrame, Array]:
    """`said_in`, with numbers as such, and its `winners`."""
    said = said_in(batch, roles, tags)
    if roles.task == "regression":
        numbers = target_numbers(said["label"].alias(str(roles.label)), conventions)
        said = said.with_columns(label=numbers).drop_nulls("label")
    if roles.task == "multilabel":
        return said, winners(
            said.with_columns(label=pl.Series(values=[*map(parted, said["label"])], dtype=pl.Object))
        )
    return said, winners(said)


def label_cells(
    batch: pl.DataFrame, roles: Roles, conventions: Conventions = UNSTATED, tags: Sequence[Any] = ()
) -> pl.Series:
    """The column of labels or, of several sources, their vote. Tags are joined, and spelled as `tags`."""
    if roles.task == "multilabel" and not roles.has_sources:
        return (
            marked_tags(batch.select(pl.selectors.by_name(roles.sources)))
            if roles.sources
            else tag_texts(batch[str(roles.label)], tags)
        )
    if not roles.has_sources and not roles.abstain:
        return batch[str(roles.label)]
    said, best = answers_in(batch, roles, conventions, tags)
    blank = pl.repeat(None, len(batch), dtype=said["label"].dtype, eager=True)
    return blank.scatter(said["row"][best], said["label"][best]).alias(str(roles.label))
