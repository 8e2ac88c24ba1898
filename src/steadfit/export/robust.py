"""The robust models as ONNX operators."""

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.export.features import Inputs
from steadfit.export.graph import Graph
from steadfit.export.scores import asinh, forest_scores, similarities
from steadfit.noise.numbers.transform import Transform
from steadfit.stacking.ensemble import Ensemble, KernelPart, LinearPart, Part, TreePart
from steadfit.stacking.number_model import NumberModel
from steadfit.stacking.tag_model import TagModel
from steadfit.stacking.views import Reader


class Parts:
    """The scores of any parts that have one `reader`."""

    def __init__(self, graph: Graph, inputs: Inputs, reader: Reader) -> None:
        self.graph, self.inputs, self.matrix = graph, inputs, inputs.matrix(reader.design)
        if len(reader.design.mean):
            self.matrix = graph("Clip", self.matrix, -reader.clip, reader.clip)

    def scores(self, part: Part) -> str:
        match part:
            case LinearPart():
                return self.graph.affine(self.matrix, part.coef, part.intercept)
            case KernelPart():
                return _kernel_scores(self.graph, self.matrix, part)
            case TreePart():
                return forest_scores(self.graph, self.inputs.for_trees(with_terms=False), part.forest)
            case Ensemble():
                total = _weighted(self.graph, part.weights, [*map(self.scores, part.parts)], part.bias)
                return total if part.blend is None else _blended(self.graph, total, part.blend)
        raise InputError("A model with scikit-learn members cannot be exported. Fit it without them.")


def number_outputs(graph: Graph, inputs: Inputs, model: NumberModel) -> tuple[str, str]:
    """The mean and the ends of the 90% interval, as `NumberModel.prediction` has them."""
    parts, spread, intervals = Parts(graph, inputs, model.ensemble.reader), model.spread, model.intervals
    location = parts.scores(model.location)
    mean = parts.scores(model.ensemble)
    if blend := model.blend:
        middle, low, high = (
            _inverse(graph, graph("Add", location, own), blend.transform) for own in (0.0, *blend.band)
        )
        mean = graph("Min", graph("Max", graph("Add", mean, graph("Mul", middle, blend.weight)), low), high)
    # The curve is a sum of ramps, one between each pair of knots.
    ramps = graph("Min", graph("Max", location, spread.knots[:-1]), spread.knots[1:])
    slopes = np.diff(spread.curve) / np.diff(spread.knots)
    level = spread.curve[0] - slopes @ spread.knots[:-1]
    log_scale = (
        graph.affine(ramps, slopes[:, None], [level])
        if len(slopes)
        else graph("Add", graph("Mul", location, 0.0), level)
    )
    log_scale = graph("Add", log_scale, parts.scores(spread.part)) if spread.part else log_scale
    low, high = (
        _inverse(
            graph, graph("Add", location, graph("Mul", graph("Exp", log_scale), end)), intervals.transform
        )
        for end in intervals.ends(0.9)
    )
    ends = graph.side_by_side([graph("Min", low, mean), graph("Max", high, mean)])
    return graph("Clip", mean, *intervals.limits), graph("Clip", ends, *intervals.limits)


def tag_chances(graph: Graph, inputs: Inputs, model: TagModel) -> str:
    """As `TagModel.prediction`."""
    scorer, stack, ensemble = model.scorer, model.stack, model.ensemble
    scores = [*map(Parts(graph, inputs, ensemble.reader).scores, ensemble.parts)]
    chances = [
        _expit(graph, own) if isinstance(part, TreePart) else own
        for part, own in zip(ensemble.parts, scores, strict=True)
    ]
    rough = _weighted(graph, ensemble.weights, chances, ensemble.bias)
    sides = graph("Div", rough, scorer.shares), graph("Div", graph("Sub", 1.0, rough), 1 - scorer.shares)
    link = graph("Sub", *(asinh(graph, own) for own in sides))
    mixed = graph("MatMul", graph("Sub", rough, scorer.shares), scorer.mixing)
    total = _weighted(graph, stack.weights, [*scores, link, mixed], np.zeros(1))
    applies = _expit(graph, graph("Add", graph("Mul", total, stack.slopes), stack.bias))
    return graph("Add", graph("Mul", applies, 1 - stack.floor - stack.headroom), stack.floor)


def _weighted(graph: Graph, weights: Array, terms: list[str], bias: Array) -> str:
    scaled = (graph("Mul", own, float(weight)) for weight, own in zip(weights, terms, strict=True))
    return graph("Sum", *scaled, np.asarray(bias, float))


def _expit(graph: Graph, odds: str) -> str:
    return graph("Reciprocal", graph("Add", graph("Exp", graph("Neg", odds)), 1.0))


def _inverse(graph: Graph, points: str, transform: Transform) -> str:
    bent = graph("Add", graph("Mul", points, transform.spread), transform.centre)
    if transform.is_straight:
        return bent
    rising = graph("Exp", graph("Clip", graph("Div", bent, transform.knee), -700.0, 700.0))
    return graph("Mul", graph("Sub", rising, graph("Reciprocal", rising)), transform.knee / 2)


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
