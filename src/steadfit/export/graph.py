"""An ONNX graph that is written as a sequence of calls. A value in it is known by its name."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

DOUBLE, STRING = TensorProto.DOUBLE, TensorProto.STRING

_ML = "ai.onnx.ml"
_ML_OPERATORS = ("LabelEncoder", "TreeEnsembleRegressor")
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid(_ML, 3)]


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Apply `operator`. An operand that is not a name becomes a constant, in float64 if it is a float."""
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = f"{operator}_{len(self._nodes)}"
        domain = _ML if operator in _ML_OPERATORS else None
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def input(self, name: str, element: int, width: int | str) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, element, ["rows", width]))
        return name

    def output(self, name: str, value: str, element: int, *width: int) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, element, ["rows", *width]))

    def columns(self, matrix: str, indices: Any) -> str:
        return self("Gather", matrix, np.asarray(indices, np.int64), axis=1)

    def side_by_side(self, blocks: list[str]) -> str:
        return self("Concat", *blocks, axis=1)

    def affine(self, matrix: str, coef: Any, intercept: Any) -> str:
        """matrix @ coef + intercept."""
        return self("Add", self("MatMul", matrix, np.asarray(coef, float)), np.asarray(intercept, float))

    def model(self, metadata: dict[str, str]) -> ModelProto:
        graph = helper.make_graph(self._nodes, "steadfit", self._inputs, self._outputs, self._constants)
        model = helper.make_model(graph, opset_imports=_OPSETS, ir_version=8, producer_name="steadfit")
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(float) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name
