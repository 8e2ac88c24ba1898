"""The graph's inputs, and from them the matrices that `steadfit.tables` would make."""

from typing import Any

import numpy as np

from steadfit.export.graph import DOUBLE, STRING, Graph
from steadfit.tables import Design
from steadfit.tables.columns import Category
from steadfit.tables.features import UNKNOWN
from steadfit.tables.text import Vocabulary


class Inputs:
    """`numbers` is float64 with NaN for a missing cell; `categories` is strings with "" for one.

    Each text column has an input `words_0`, `words_1`, ... of its words, padded with "".
    """

    def __init__(self, graph: Graph, model: Any) -> None:
        self._graph = graph
        encoder = model.encoder_
        self._categories = encoder.categories if encoder else []
        if encoder:
            numbers = [name for column in encoder.numeric for name in column.feature_names()]
        else:
            numbers = list(
                getattr(model, "feature_names_in_", map("x{}".format, range(model.n_features_in_)))
            )
        self.names = {"numbers": numbers, "categories": [column.name for column in self._categories]}
        texts = encoder.texts if encoder else []
        self.names |= {f"words_{index}": [own.name] for index, own in enumerate(texts)}
        self.word_patterns = [own.vocabulary.word_pattern for own in texts]
        self._terms = [_tf_idf(graph, f"words_{index}", own.vocabulary) for index, own in enumerate(texts)]
        self._numbers = [graph.input("numbers", DOUBLE, len(numbers))] if numbers else []
        if getattr(model, "stacked_", None) and model.columns_ is not None:
            self._numbers = [graph.columns(self._numbers[0], model.columns_)]
        self._codes = self._read_categories() if self._categories else []

    def for_trees(self, with_terms: bool = True) -> str:
        """As `Features.for_trees`."""
        graph = self._graph
        codes = [
            graph("Where", graph("Equal", code, UNKNOWN), np.nan, graph("Cast", code, to=DOUBLE))
            for code in self._codes
        ]
        return graph.side_by_side(self._numbers + codes + self._terms * with_terms)

    def matrix(self, design: Design | None) -> str:
        """As `Design.matrix`. Without a design, the numbers as they are."""
        graph = self._graph
        if design is None:
            return self._numbers[0]
        blocks = [block for numbers in self._numbers for block in self._filled(numbers, design)]
        for code, column in zip(self._codes, self._categories, strict=True):
            blocks.append(graph("Cast", graph("Equal", code, np.arange(len(column.levels))), to=DOUBLE))
        if self._terms:
            terms = graph.side_by_side(self._terms)
            blocks.append(terms if design.sparse_scale is None else graph("Div", terms, design.sparse_scale))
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
            graph("LabelEncoder", graph.columns(cells, [index]), default_int64=UNKNOWN, **_look_up(column))
            for index, column in enumerate(self._categories)
        ]


def _look_up(column: Category) -> dict[str, list[Any]]:
    """ONNX cannot fold case reliably, so the graph lists the spellings that are likely."""
    known = {*column.levels, *column.spellings, *column.missing}
    spellings = sorted({*known, *map(str.upper, known), *map(str.title, known)})
    return {"keys_strings": spellings, "values_int64s": [*map(column.code, spellings)]}


def _tf_idf(graph: Graph, name: str, vocabulary: Vocabulary) -> str:
    """As `Vocabulary.transform`, from words. The keys of single words sort before those of pairs."""
    words = graph(
        "LabelEncoder",
        graph.input(name, STRING, f"{name}_width"),
        default_int64=UNKNOWN,
        keys_strings=vocabulary.words,
        values_int64s=range(len(vocabulary.words)),
    )
    firsts, lasts = np.divmod(vocabulary.keys, len(vocabulary.words))
    singles, pairs = lasts[firsts == 0], np.column_stack([firsts - 1, lasts])[firsts > 0]
    pool = {"pool_int64s": [*singles.tolist(), *pairs.ravel().tolist()], "ngram_counts": [0, len(singles)]}
    lengths = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 0}
    counts = graph("TfIdfVectorizer", words, mode="TF", ngram_indexes=range(len(firsts)), **pool, **lengths)
    counts = graph("Cast", counts, to=DOUBLE)
    weights = graph(
        "Mul",
        graph("Add", graph("Log", graph("Max", counts, 1.0)), graph("Min", counts, 1.0)),
        vocabulary.idf,
    )
    return graph("Div", weights, graph("Max", graph("ReduceL2", weights, axes=[1]), 1e-300))
