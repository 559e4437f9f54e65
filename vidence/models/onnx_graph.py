"""Transformers as ONNX graphs, built from published weights.

On a CPU, ONNX Runtime runs them about twice as fast as CTranslate2.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from vidence.models.hub import Weights

_FUSED = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
_ROWS_AT_ONCE = 1024


class Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: Weights, full_range: bool = False) -> None:
        self.weights = weights
        self._full_range = full_range
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        return self.results(1, operator, *inputs, **attributes)[0]

    def results(self, count: int, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> list[str]:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        results = [f"value{len(self.nodes)}.{number}" for number in range(count)]
        domain = "com.microsoft" if operator in _FUSED else ""
        self.nodes.append(helper.make_node(operator, names, results, domain=domain, **attributes))
        return results

    def lookup(self, table: NDArray[Any], rows: str) -> str:
        """From a table that is kept in 8 bits."""
        levels, scales = quantised(table, self._full_range)
        found = self.node("Cast", self.node("Gather", levels, rows), to=TensorProto.FLOAT)
        return self.node("Mul", found, self.node("Gather", scales[:, None], rows))

    def layer(self, operator: str, value: str, name: str, **attributes: Any) -> str:
        return self.node(operator, value, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], **attributes)

    def linear(self, value: str, name: str, by_row: bool = False) -> str:
        """An 8-bit layer. Scaling its input `by_row` is slower, but one token's outliers then blur no other."""
        levels, scales = quantised(self.weights[f"{name}.weight"], self._full_range)
        bias = self.weights.get(f"{name}.bias", np.zeros_like(scales))
        if not by_row:
            return self.node("DynamicQuantizeMatMul", value, levels.T, scales, "", bias)
        peaks = self.node("Max", self.node("ReduceMax", self.node("Abs", value), axes=[-1]), np.array(1e-9, "f"))
        product = self.node("DynamicQuantizeMatMul", self.node("Div", value, peaks), levels.T, scales)
        return self.node("Add", self.node("Mul", product, peaks), bias)

    def save(self, path: Path, inputs: Mapping[str, type], *results: str) -> None:
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), None)
            for name, kind in inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(result) for result in results]
        graph = helper.make_graph(self.nodes, path.stem, declared, outputs)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        while self.constants:  # moved one by one, since each helper above would copy them all
            model.graph.initializer.append(self.constants.pop())
        path.write_bytes(model.SerializeToString())

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array, order="C"), name))
        return name


def quantised(matrix: NDArray[Any], full_range: bool = False) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Levels, and one scale for each row.

    Without VNNI, x86 multiplies levels by inputs of up to 255 and adds each neighbouring pair in 16 bits. So that this
    cannot overflow, no pair's sum passes 128 either. That costs a fraction of a bit. With `full_range` it is not paid,
    and such processors multiply in a slower way.
    """
    levels, scales = np.empty(matrix.shape, np.int8), np.empty(len(matrix), np.float32)
    for first in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        part = matrix[rows]
        peaks = np.abs(part if full_range else np.hstack([part, part[:, :-1:2] + part[:, 1::2]])).max(axis=1)
        scales[rows] = np.maximum(peaks, 1e-12) / 127
        levels[rows] = np.rint(part / scales[rows, None])
    return levels, scales
