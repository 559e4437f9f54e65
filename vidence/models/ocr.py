"""RapidOCR's models, which come in its wheel. Their large layers are converted to 8 bits: as accurate, and faster."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from vidence.models.hub import built_once

DETECTOR, RECOGNISER = "PP-OCRv6_det_small", "PP-OCRv6_rec_small"
_REVISION = "-2"
_SMALLEST_LAYER = 90


def ocr_model(name: str, cache: str) -> Path:
    source = Path(str(files("rapidocr") / "models" / f"{name}.onnx"))
    target = Path(cache).expanduser() / f"{name}-{source.stat().st_size}{_REVISION}"
    return built_once(target, lambda folder: _convert(source, folder / "model.onnx")) / "model.onnx"


def _convert(source: Path, path: Path) -> None:
    """The time goes into one-by-one convolutions, which are matrix products once channels come last."""
    import onnx
    import onnxruntime

    from vidence.models.onnx_graph import Graph

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)  # folds each bias into its convolution
    onnxruntime.InferenceSession(str(source), options, providers=["CPUExecutionProvider"])
    model = onnx.load(path)
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    graph = Graph({})
    for node in model.graph.node:
        kernel = constants.get(node.input[1]) if node.op_type in ("Conv", "MatMul") else None
        if kernel is None or kernel.shape[2:] not in ((), (1, 1)) or min(kernel.shape[:2]) < _SMALLEST_LAYER:
            graph.nodes.append(node)
        elif node.op_type == "MatMul":
            graph.weights = {"layer.weight": kernel.T}
            graph.nodes.append(onnx.helper.make_node("Identity", [graph.linear(node.input[0], "layer")], node.output))
        else:
            bias = constants[node.input[2]] if node.input[2:] else np.zeros(len(kernel), np.float32)
            graph.weights = {"layer.weight": kernel[:, :, 0, 0], "layer.bias": bias}
            product = graph.linear(graph.node("Transpose", node.input[0], perm=[0, 2, 3, 1]), "layer")
            graph.nodes.append(onnx.helper.make_node("Transpose", [product], node.output, perm=[0, 3, 1, 2]))
    used = {name for node in graph.nodes for name in node.input}
    kept = [tensor for tensor in model.graph.initializer if tensor.name in used] + graph.constants
    model.graph.CopyFrom(onnx.helper.make_graph(graph.nodes, source.stem, model.graph.input, model.graph.output, kept))
    onnx.save(model, path)
