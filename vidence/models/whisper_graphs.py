"""Whisper as three ONNX graphs, for a CPU: the encoder, its states as the decoder attends to them, and one step."""

from pathlib import Path
from typing import Any

import numpy as np

from vidence.models.hub import Weights
from vidence.models.onnx_graph import Graph

Shape = dict[str, Any]
"""A checkpoint's configuration."""


def save_encoder(shape: Shape, weights: Weights, path: Path) -> None:
    graph = _graph(weights, "encoder")
    state = graph.node("Gelu", graph.layer("Conv", "features", "conv1", pads=[1, 1]))
    state = graph.node("Gelu", graph.layer("Conv", state, "conv2", pads=[1, 1], strides=[2]))
    state = graph.node("Add", graph.node("Transpose", state, perm=[0, 2, 1]), graph.weights["embed_positions.weight"])
    for layer in (f"layers.{number}" for number in range(shape["encoder_layers"])):
        normed = graph.layer("LayerNormalization", state, f"{layer}.self_attn_layer_norm")
        roles = [graph.linear(normed, f"{layer}.self_attn.{role}_proj") for role in "qkv"]
        attended = graph.node("MultiHeadAttention", *roles, num_heads=shape["encoder_attention_heads"])
        state = graph.node("Add", state, graph.linear(attended, f"{layer}.self_attn.out_proj"))
        state = _feed_forward(graph, state, layer)
    graph.save(path, {"features": np.float32}, graph.layer("LayerNormalization", state, "layer_norm"))


def save_memory(shape: Shape, weights: Weights, path: Path) -> None:
    """From one window's states to its keys and values, for each of the decoder's layers in turn."""
    graph, heads = _graph(weights, "decoder"), shape["decoder_attention_heads"]
    by_head = np.array([1, -1, heads, shape["d_model"] // heads])
    results = []
    for number in range(shape["decoder_layers"]):
        for role, order in (("k", [2, 0, 3, 1]), ("v", [2, 0, 1, 3])):
            projected = graph.linear("states", f"layers.{number}.encoder_attn.{role}_proj")
            results.append(graph.node("Transpose", graph.node("Reshape", projected, by_head), perm=order))
    graph.save(path, {"states": np.float32}, *results)


def save_step(shape: Shape, weights: Weights, windows: int, path: Path) -> None:
    """Each row is a guess at one window's text, and takes one or more tokens further.

    `parents` says which row of the past each continues, and `counts` how many tokens belong to each window.
    `bias` is added to the logits. A window's `weights` are added to its attention scores, since a key may stand for
    several ticks. Each window's memory is an input of its own, since to stack them would copy them.

    It gives the next token's log probabilities, the likeliest tokens, the timing heads' attention, and the new past.
    """
    graph, heads = _graph(weights, "decoder"), shape["decoder_attention_heads"]
    parts = range(2 * shape["decoder_layers"])
    positions = graph.node("Gather", graph.weights["embed_positions.weight"], "positions")
    state = graph.node("Add", graph.lookup(graph.weights["embed_tokens.weight"], "tokens"), positions)
    past, attention = [], []
    for number in range(shape["decoder_layers"]):
        layer, keys, values = f"layers.{number}", 2 * number, 2 * number + 1
        normed = graph.layer("LayerNormalization", state, f"{layer}.self_attn_layer_norm")
        roles = [graph.linear(normed, f"{layer}.self_attn.{role}_proj", by_row=True) for role in "qkv"]
        earlier = [graph.node("Gather", f"past{part}", "parents") for part in (keys, values)]
        attended, *kept = graph.results(
            3, "MultiHeadAttention", *roles, "", "", "", *earlier, num_heads=heads, unidirectional=1
        )
        past += kept
        state = graph.node("Add", state, graph.linear(attended, f"{layer}.self_attn.out_proj", by_row=True))

        memories = [(f"memory{w}.{keys}", f"memory{w}.{values}", f"weights{w}") for w in range(windows)]
        state, shares = _listen(graph, shape, state, layer, memories)
        if chosen := [head for at, head in shape["alignment_heads"] if at == number]:
            attention.append(graph.node("Gather", graph.node("Concat", *shares, axis=1), np.array(chosen)))
        state = _feed_forward(graph, state, layer)

    last = graph.layer("LayerNormalization", graph.node("Gather", state, np.array(-1), axis=1), "layer_norm")
    scores = graph.node("LogSoftmax", graph.node("Add", graph.linear(last, "embed_tokens", by_row=True), "bias"))
    likeliest = graph.results(2, "TopK", scores, "choices")[1]
    whole = dict.fromkeys(["tokens", "positions", "parents", "counts", "choices"], np.int64)
    real = ["bias", *(f"past{n}" for n in parts), *(f"memory{w}.{n}" for w in range(windows) for n in parts)]
    real += [f"weights{window}" for window in range(windows)]
    inputs = whole | dict.fromkeys(real, np.float32)
    graph.save(path, inputs, scores, likeliest, graph.node("Concat", *attention, axis=0), *past)


def _listen(
    graph: Graph, shape: Shape, state: str, layer: str, memories: list[tuple[str, str, str]]
) -> tuple[str, list[str]]:
    """Attention to the sound. Gives the new state, and each window's attention."""
    heads = shape["decoder_attention_heads"]
    size = shape["d_model"] // heads
    normed = graph.layer("LayerNormalization", state, f"{layer}.encoder_attn_layer_norm")
    queries = graph.linear(normed, f"{layer}.encoder_attn.q_proj", by_row=True)
    # Each query is a matrix of one row. With more, the keys are first copied into tiles, which doubles the time.
    queries = graph.node("Reshape", queries, np.array([-1, heads, 1, size]))
    by_head = graph.node("Transpose", graph.node("Mul", queries, np.array(size**-0.5, "f")), perm=[1, 0, 2, 3])
    by_window = graph.results(len(memories), "Split", by_head, "counts", axis=1)
    shares, heard = [], []
    for query, (keys, values, weights) in zip(by_window, memories, strict=True):
        shares.append(graph.node("Softmax", graph.node("Add", graph.node("MatMul", query, keys), weights)))
        heard.append(graph.node("MatMul", shares[-1], values))
    by_token = graph.node("Transpose", graph.node("Concat", *heard, axis=1), perm=[1, 0, 2, 3])
    joined = graph.node("Reshape", by_token, graph.node("Shape", state))
    return graph.node("Add", state, graph.linear(joined, f"{layer}.encoder_attn.out_proj", by_row=True)), shares


def _feed_forward(graph: Graph, state: str, layer: str) -> str:
    normed = graph.layer("LayerNormalization", state, f"{layer}.final_layer_norm")
    wide = graph.node("Gelu", graph.linear(normed, f"{layer}.fc1", by_row=True))
    return graph.node("Add", state, graph.linear(wide, f"{layer}.fc2", by_row=True))


def _graph(weights: Weights, half: str) -> Graph:
    return Graph({name.removeprefix(f"model.{half}."): tensor for name, tensor in weights.items()})
