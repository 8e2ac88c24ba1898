"""A table as the inputs of its model's graph: what a port to another language must reproduce."""

from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.tables import cells
from steadfit.tables.frames import as_polars


def onnx_inputs(model: Any, X: Any) -> dict[str, Array]:
    """For the rows of X, an array for each input of `to_onnx(model)`."""
    if not (encoder := model.encoder_):
        return {"numbers": np.asarray(model._read_columns(X).for_trees(), float)}
    table = as_polars(X, encoder.used)
    inputs = {"numbers": encoder.transform(table).numbers.astype(float)} if encoder.numeric else {}
    if encoder.categories:
        texts = [cells.as_text(table[own.name]).fill_null("").to_numpy() for own in encoder.categories]
        inputs["categories"] = np.column_stack(texts)
    for index, own in enumerate(encoder.texts):
        rows = own.vocabulary.split(cells.as_text(table[own.name]).fill_null("")).to_list()
        width = max([2, *map(len, rows)])
        inputs[f"words_{index}"] = np.array([row + [""] * (width - len(row)) for row in rows], object)
    return inputs
