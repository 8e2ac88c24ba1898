"""The parts of a `RobustClassifier` as ONNX operators."""

import numpy as np

from steadfit.errors import InputError
from steadfit.estimators.members.ensemble import FAR, Ensemble, KernelPart, LinearPart, TreePart
from steadfit.export.features import Inputs
from steadfit.export.graph import Graph
from steadfit.export.scores import asinh, forest_scores, similarities


def ensemble_scores(graph: Graph, inputs: Inputs, ensemble: Ensemble) -> str:
    """The logits behind `Ensemble.probabilities`."""
    design = ensemble.reader.design
    matrix = inputs.matrix(design)
    if len(design.mean):
        matrix = graph("Clip", matrix, -FAR, FAR)
    terms = []
    for weight, part in zip(ensemble.weights, ensemble.parts, strict=True):
        match part:
            case LinearPart():
                scores = graph.affine(matrix, part.coef, part.intercept)
            case KernelPart():
                scores = _kernel_scores(graph, matrix, part)
            case TreePart():
                scores = forest_scores(graph, inputs.for_trees(), part.forest)
            case _:
                raise InputError("A model with scikit-learn members cannot be exported. Fit it without them.")
        terms.append(graph("Mul", scores, float(weight)))
    return graph("Sum", *terms, np.asarray(ensemble.bias, float))


def _kernel_scores(graph: Graph, matrix: str, part: KernelPart) -> str:
    # Beside many one-hot columns, the kernel sees only the numbers, which come first.
    width = part.nystroem.landmarks.shape[1] if part.metric is None else len(part.metric)
    points = asinh(graph, graph.columns(matrix, range(width)))
    if part.metric is not None:
        points = graph("MatMul", points, part.metric)
    return graph.affine(similarities(graph, points, part.nystroem), part.coef, part.intercept)
