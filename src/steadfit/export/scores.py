"""Trees, kernels and monomials as ONNX operators."""

from functools import partial, reduce
from itertools import groupby

import numpy as np
from onnx import numpy_helper

from steadfit.boost import Forest
from steadfit.export.graph import DOUBLE, Graph
from steadfit.matrix import Nystroem, Polynomial


def forest_scores(graph: Graph, table: str, forest: Forest) -> str:
    """As `Forest.scores`. ONNX numbers each tree's nodes from 0, and lists a leaf once for each output."""
    if not len(forest.roots):
        return graph.affine(
            graph("Cast", graph("IsNaN", table), to=DOUBLE), np.zeros((len(forest.gains), 1)), forest.base
        )
    nodes, leaf, n_outputs = np.arange(len(forest.left)), forest.is_leaf, len(forest.base)
    tree = np.searchsorted(forest.roots, nodes, side="right") - 1
    own, left = nodes - forest.roots[tree], forest.left - forest.roots[tree]
    sums = graph(
        "TreeEnsembleRegressor",
        table,
        n_targets=n_outputs,
        nodes_treeids=tree.tolist(),
        nodes_nodeids=own.tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=forest.column.tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(np.where(leaf, 0, forest.threshold).astype(float)),
        nodes_missing_value_tracks_true=forest.missing_left.astype(int).tolist(),
        nodes_truenodeids=np.where(leaf, 0, left).tolist(),
        nodes_falsenodeids=np.where(leaf, 0, left + 1).tolist(),
        target_treeids=tree[leaf].repeat(n_outputs).tolist(),
        target_nodeids=own[leaf].repeat(n_outputs).tolist(),
        target_ids=np.tile(np.arange(n_outputs), leaf.sum()).tolist(),
        target_weights_as_tensor=numpy_helper.from_array(
            (forest.values * forest.steps[tree[leaf], None]).astype(float).ravel()
        ),
    )
    return graph("Add", graph("Cast", sums, to=DOUBLE), forest.base)


def similarities(graph: Graph, points: str, nystroem: Nystroem) -> str:
    """As `Nystroem.similarities`."""
    landmarks, gamma = nystroem.landmarks, float(nystroem.gamma)
    landmarks = landmarks if isinstance(landmarks, np.ndarray) else landmarks.toarray()
    if nystroem.kernel == "poly":
        return graph("Pow", graph.affine(points, gamma * landmarks.T, 1), float(nystroem.degree))
    centre = landmarks.mean(axis=0)  # distances lose no digits to a large offset
    points, landmarks = graph("Sub", points, centre), landmarks - centre
    cross = graph.affine(points, 2 * gamma * landmarks.T, -gamma * np.square(landmarks).sum(axis=1))
    return graph("Exp", graph("Sub", cross, graph("Mul", graph("ReduceSumSquare", points, axes=[1]), gamma)))


def monomials(graph: Graph, matrix: str, polynomial: Polynomial, width: int) -> str:
    """As `Polynomial.transform`: for each degree, a product of so many selections of columns."""
    blocks = [
        reduce(
            partial(graph, "Mul"), [graph.columns(matrix, factors) for factors in zip(*terms, strict=True)]
        )
        for _, terms in groupby(polynomial.terms(width), len)
    ]
    return graph.side_by_side(blocks)


def asinh(graph: Graph, x: str) -> str:
    """log(x + sqrt(x² + 1)): onnxruntime has no Asinh in float64."""
    return graph("Log", graph("Add", x, graph("Sqrt", graph("Add", graph("Mul", x, x), 1.0))))
