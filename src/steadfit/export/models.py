"""Each estimator's way from its inputs to its scores, and from there to its predictions."""

import json
from functools import singledispatch
from os import PathLike
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto
from sklearn.utils.validation import check_is_fitted

from steadfit.atomic import replacing
from steadfit.boost import Forest
from steadfit.errors import InputError
from steadfit.estimators.boosting import BoostingClassifier
from steadfit.estimators.linear import LinearModel
from steadfit.estimators.mixture import MixtureClassifier
from steadfit.estimators.robust import RobustClassifier, RobustMultilabelClassifier, RobustRegressor
from steadfit.export.features import Inputs
from steadfit.export.graph import DOUBLE, STRING, Graph
from steadfit.export.robust import Parts, number_outputs, tag_chances
from steadfit.export.scores import forest_scores, monomials, similarities
from steadfit.matrix import Nystroem
from steadfit.tables.embedded import Embedded
from steadfit.wording import plain


def to_onnx(model: Any) -> ModelProto:
    """A graph from `numbers`, `categories` and words to `prediction` and any `probabilities` or `interval`.

    Its metadata holds, as JSON, the names of the columns of each input, and the `classes`.
    """
    check_is_fitted(model)
    graph = Graph()
    inputs = Inputs(graph, model)
    metadata: dict[str, Any] = dict(inputs.names)
    metadata |= {"word_pattern": inputs.word_patterns[0]} if inputs.word_patterns else {}
    encoders = [own for own in model.encoder_.numeric if isinstance(own, Embedded)] if model.encoder_ else []
    metadata |= {"encoders": {own.name: vars(own.checkpoint) for own in encoders}} if encoders else {}
    if isinstance(model, RobustMultilabelClassifier):
        chances, metadata["classes"] = tag_chances(graph, inputs, model.stacked_), plain(model.classes_)
        marks = graph("Cast", graph("Greater", chances, 0.5), to=TensorProto.INT64)
        graph.output("prediction", marks, TensorProto.INT64, len(model.classes_))
        graph.output("probabilities", chances, DOUBLE, len(model.classes_))
    elif isinstance(model, RobustRegressor):
        mean, ends = number_outputs(graph, inputs, model.stacked_)
        graph.output("prediction", graph("Squeeze", mean, [1]), DOUBLE)
        graph.output("interval", ends, DOUBLE, 2)
    elif hasattr(model, "classes_"):
        metadata["classes"] = _classify(graph, _scores(model, graph, inputs), model.classes_.tolist())
    else:
        graph.output("prediction", graph("Squeeze", _scores(model, graph, inputs), [1]), DOUBLE)
    return graph.model({key: json.dumps(names) for key, names in metadata.items()})


def write_onnx(model: Any, path: str | PathLike[str]) -> ModelProto:
    """Write `to_onnx(model)` to a file, and return it."""
    exported = to_onnx(model)
    with replacing(path) as file:
        file.write(exported.SerializeToString())
    return exported


def _classify(graph: Graph, logits: str, classes: list[Any]) -> list[Any]:
    """Add a classifier's outputs. Whole-number classes stay numbers, and any others become strings."""
    if len(classes) == 2:
        logits = graph("Mul", logits, [0.0, 1.0])
    whole = all(isinstance(label, int) for label in classes)
    names = [int(label) if whole else str(label) for label in classes]
    best = graph("ArgMax", logits, axis=1, keepdims=0)
    prediction = graph("Gather", np.array(names, np.int64 if whole else object), best)
    graph.output("prediction", prediction, TensorProto.INT64 if whole else STRING)
    graph.output("probabilities", graph("Softmax", logits, axis=1), DOUBLE, len(classes))
    return names


@singledispatch
def _scores(model: Any, graph: Graph, inputs: Inputs) -> str:
    """A classifier's logits, with one column for two classes, or a regression's prediction as a column."""
    raise InputError(f"A {type(model).__name__} cannot be exported.")


@_scores.register
def _(model: LinearModel, graph: Graph, inputs: Inputs) -> str:
    matrix = inputs.matrix(model.design_)
    if isinstance(model.expansion_, Nystroem):
        matrix = graph("MatMul", similarities(graph, matrix, model.expansion_), model.expansion_.projection)
    elif model.expansion_:
        width = (
            len(model.encoder_.feature_names(model.design_.gaps))
            if model.encoder_ and model.design_
            else model.n_features_in_
        )
        matrix = monomials(graph, matrix, model.expansion_, width)
    scores = graph.affine(matrix, np.atleast_2d(model.coef_).T, model.intercept_)
    return graph("Mul", scores, float(getattr(model, "temperature_", 1)))


@_scores.register
def _(model: MixtureClassifier, graph: Graph, inputs: Inputs) -> str:
    return graph.affine(inputs.matrix(model.design_), model.coef_.T, model.intercept_)


@_scores.register
def _(model: BoostingClassifier, graph: Graph, inputs: Inputs) -> str:
    ensemble = model.ensemble_
    if isinstance(ensemble, Forest):
        table = inputs.for_trees()
        scores = forest_scores(
            graph, table if model.columns_ is None else graph.columns(table, model.columns_), ensemble
        )
    else:
        scores = graph.affine(inputs.matrix(model.design_), ensemble.coef, ensemble.base)
    return graph("Mul", scores, float(model.sharpness_))


@_scores.register
def _(model: RobustClassifier, graph: Graph, inputs: Inputs) -> str:
    return Parts(graph, inputs, model.stacked_.ensemble.reader).scores(model.stacked_.ensemble)
