"""The graph's inputs, and from them the matrices that `steadfit.tables` would make."""

from typing import Any

import numpy as np

from steadfit.errors import InputError
from steadfit.export.graph import DOUBLE, STRING, Graph
from steadfit.tables import Design
from steadfit.tables.columns import Category, Date, Text
from steadfit.tables.features import UNKNOWN


class Inputs:
    """`numbers` is float64 with NaN for a missing cell; `categories` is strings with "" for one."""

    def __init__(self, graph: Graph, model: Any) -> None:
        self._graph = graph
        encoder = model.encoder_
        _require_exportable(encoder.columns if encoder else ())
        self._categories = encoder.categories if encoder else []
        if encoder:
            numbers = [name for column in encoder.numeric for name in column.feature_names()]
        else:
            numbers = list(
                getattr(model, "feature_names_in_", map("x{}".format, range(model.n_features_in_)))
            )
        self.names = {"numbers": numbers, "categories": [column.name for column in self._categories]}
        self._numbers = [graph.input("numbers", DOUBLE, len(numbers))] if numbers else []
        if getattr(model, "stacked_", None) and model.columns_ is not None:
            self._numbers = [graph.columns(self._numbers[0], model.columns_)]
        self._codes = self._read_categories() if self._categories else []

    def for_trees(self) -> str:
        """As `Features.for_trees`."""
        graph = self._graph
        codes = [
            graph("Where", graph("Equal", code, UNKNOWN), np.nan, graph("Cast", code, to=DOUBLE))
            for code in self._codes
        ]
        return graph.side_by_side(self._numbers + codes)

    def matrix(self, design: Design | None) -> str:
        """As `Design.matrix`. Without a design, the numbers as they are."""
        graph = self._graph
        if design is None:
            return self._numbers[0]
        blocks = [block for numbers in self._numbers for block in self._filled(numbers, design)]
        for code, column in zip(self._codes, self._categories, strict=True):
            blocks.append(graph("Cast", graph("Equal", code, np.arange(len(column.levels))), to=DOUBLE))
        return graph.side_by_side(blocks)

    def _filled(self, numbers: str, design: Design) -> list[str]:
        graph = self._graph
        if not len(design.mean):  # fitted on a sparse matrix
            return [numbers if design.sparse_scale is None else graph("Div", numbers, design.sparse_scale)]
        missing = graph("IsNaN", numbers)
        filled = graph("Where", missing, design.mean, numbers)
        if design.scale is not None:
            filled = graph("Div", graph("Sub", filled, design.mean), design.scale)
        return [filled, graph("Cast", graph.columns(missing, design.gaps), to=DOUBLE)]

    def _read_categories(self) -> list[str]:
        graph = self._graph
        cells = graph.input("categories", STRING, len(self._categories))
        return [
            graph("LabelEncoder", graph.columns(cells, [place]), default_int64=UNKNOWN, **_look_up(column))
            for place, column in enumerate(self._categories)
        ]


def _look_up(column: Category) -> dict[str, list[Any]]:
    """ONNX cannot fold case reliably, so the graph lists the spellings that are likely."""
    known = {*column.levels, *column.spellings, *column.missing}
    spellings = sorted({*known, *map(str.upper, known), *map(str.title, known)})
    return {"keys_strings": spellings, "values_int64s": [*map(column.code, spellings)]}


def _require_exportable(columns: Any) -> None:
    kinds = {Text: "text", Date: "dates"}
    if others := [f"{column.name!r} ({kinds[type(column)]})" for column in columns if type(column) in kinds]:
        raise InputError(
            f"Only number and category columns can be exported, and the model reads {', '.join(others)}. "
            "Fit without them (--ignore), or deploy the model file itself."
        )
