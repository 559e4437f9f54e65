"""RapidOCR's models, which come in its wheel. The recogniser is converted to 8 bits: as accurate, a fifth faster."""

from importlib.resources import files
from pathlib import Path

from vidence.models.hub import built_once

_FOLDER = Path(str(files("rapidocr") / "models"))
DETECTOR = _FOLDER / "PP-OCRv6_det_small.onnx"
_RECOGNISER = _FOLDER / "PP-OCRv6_rec_small.onnx"
_SMALLEST_LAYER = 90


def recogniser(cache: str) -> Path:
    target = Path(cache).expanduser() / f"{_RECOGNISER.stem}-{_RECOGNISER.stat().st_size}"
    return built_once(target, _convert) / "model.onnx"


def _convert(folder: Path) -> None:
    """Its time goes into one-by-one convolutions, which are matrix products once channels come last."""
    import onnx
    import onnxruntime

    from vidence.models.onnx_graph import Graph

    path = str(folder / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = path  # folds each bias into its convolution
    onnxruntime.InferenceSession(str(_RECOGNISER), options, providers=["CPUExecutionProvider"])
    model = onnx.load(path)
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    graph = Graph({})
    for node in model.graph.node:
        kernel = constants.get(node.input[1]) if node.op_type == "Conv" else None
        if kernel is None or kernel.shape[2:] != (1, 1) or min(kernel.shape[:2]) < _SMALLEST_LAYER:
            graph.nodes.append(node)
            continue
        graph.weights = {"layer.weight": kernel[:, :, 0, 0], "layer.bias": constants[node.input[2]]}
        product = graph.linear(graph.node("Transpose", node.input[0], perm=[0, 2, 3, 1]), "layer")
        graph.nodes.append(onnx.helper.make_node("Transpose", [product], node.output, perm=[0, 3, 1, 2]))
    used = {name for node in graph.nodes for name in node.input}
    kept = [tensor for tensor in model.graph.initializer if tensor.name in used] + graph.constants
    model.graph.CopyFrom(onnx.helper.make_graph(graph.nodes, "recogniser", model.graph.input, model.graph.output, kept))
    onnx.save(model, path)
