"""The parts of a `RobustClassifier` as ONNX operators."""

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.export.features import Inputs
from steadfit.export.graph import Graph
from steadfit.export.scores import asinh, forest_scores, similarities
from steadfit.stacking.ensemble import Ensemble, KernelPart, LinearPart, TreePart


def ensemble_scores(graph: Graph, inputs: Inputs, ensemble: Ensemble) -> str:
    """The logits behind `Ensemble.probabilities`."""
    design = ensemble.reader.design
    matrix = inputs.matrix(design)
    if len(design.mean):
        matrix = graph("Clip", matrix, -ensemble.reader.clip, ensemble.reader.clip)
    terms = []
    for weight, part in zip(ensemble.weights, ensemble.parts, strict=True):
        match part:
            case LinearPart():
                scores = graph.affine(matrix, part.coef, part.intercept)
            case KernelPart():
                scores = _kernel_scores(graph, matrix, part)
            case TreePart():
                scores = forest_scores(graph, inputs.for_trees(with_terms=False), part.forest)
            case _:
                raise InputError("A model with scikit-learn members cannot be exported. Fit it without them.")
        terms.append(graph("Mul", scores, float(weight)))
    total = graph("Sum", *terms, np.asarray(ensemble.bias, float))
    return total if ensemble.blend is None else _blended(graph, total, ensemble.blend)


def _blended(graph: Graph, logits: str, blend: Array) -> str:
    binary = len(blend) == 2
    probabilities = graph("Softmax", graph("Mul", logits, [0.0, 1.0]) if binary else logits, axis=1)
    logs = graph("Log", graph("Add", graph("MatMul", probabilities, blend), 1e-300))
    return graph("MatMul", logs, [[-1.0], [1.0]]) if binary else logs


def _kernel_scores(graph: Graph, matrix: str, part: KernelPart) -> str:
    points = asinh(graph, graph.columns(matrix, range(part.width)))
    if part.metric is not None:
        points = graph("MatMul", points, part.metric)
    return graph.affine(similarities(graph, points, part.nystroem), part.coef, part.intercept)
