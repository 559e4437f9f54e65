"""Sentence embedders and rerankers of the BERT family, converted for ONNX Runtime without PyTorch."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from vidence.models.hub import Weights, model_folder, unavailable
from vidence.models.runtime import open_session

_GRAPH = "model.onnx"
_MOST_TOKENS = 256
_loaded: dict[Path, "TextModel"] = {}
_tokenizers: dict[bytes, Any] = {}
_loading = Lock()


class TextModel:
    """An embedder gives a vector for a text. A reranker gives one number for a question and a passage."""

    def __init__(self, folder: Path) -> None:
        with ThreadPoolExecutor(1) as thread:
            session = thread.submit(open_session, folder / _GRAPH, full_range=True)
            self._tokenizer = _tokenizer(folder / "tokenizer.json")
        self._session = session.result()

    def run(self, inputs: list[str] | list[tuple[str, str]], workers: int) -> NDArray[np.float32]:
        """A row for each input. They run one at a time, which wastes nothing on padding."""

        def run_one(given: str | tuple[str, str]) -> Any:
            encoded = self._tokenizer.encode(*given) if isinstance(given, tuple) else self._tokenizer.encode(given)
            feed = {"tokens": [encoded.ids], "segments": [encoded.type_ids], "positions": [range(len(encoded))]}
            return self._session.run(None, {name: np.array(row, np.int64) for name, row in feed.items()})[0].ravel()

        with ThreadPoolExecutor(workers, "text") as pool:
            return np.stack(list(pool.map(run_one, inputs)))


def _tokenizer(path: Path) -> Any:
    """The default embedder and reranker have the same one, spelt differently, and it takes most of a second to load."""
    from tokenizers import Tokenizer

    definition = path.read_bytes()
    parts = msgspec.json.decode(definition, type=dict[str, msgspec.Raw])
    vocabulary = msgspec.json.format(parts.pop("model"), indent=-1)  # far too large to decode for a comparison
    rules = {key: msgspec.json.decode(part) for key, part in parts.items() if key not in ("padding", "truncation")}
    name = hashlib.sha256(vocabulary + msgspec.json.encode(rules, order="sorted")).digest()
    if name not in _tokenizers:
        _tokenizers[name] = Tokenizer.from_buffer(definition)
        _tokenizers[name].no_padding()
        _tokenizers[name].enable_truncation(_MOST_TOKENS)
    return _tokenizers[name]


def text_model(name: str, cache: str) -> TextModel:
    """Loaded once for the process."""
    folder = prepare_text_model(name, cache)
    with _loading:
        if folder not in _loaded:
            _loaded[folder] = TextModel(folder)
        return _loaded[folder]


def prepare_text_model(name: str, cache: str) -> Path:
    folder = model_folder(name, cache, _convert)
    if not (folder / _GRAPH).exists():
        raise unavailable(name, "it is not a safetensors checkpoint of a BERT or RoBERTa model")
    return folder


def _convert(source: Path, weights: Weights, target: Path) -> None:
    from vidence.models.onnx_graph import Graph

    shape = json.loads((source / "config.json").read_bytes())
    if shape["model_type"] not in ("bert", "roberta", "xlm-roberta"):
        raise ValueError(f"it is of type {shape['model_type']}, not BERT or RoBERTa")
    graph = Graph(
        {name.removeprefix("bert.").removeprefix("roberta."): weights.pop(name) for name in list(weights)},
        full_range=True,  # a question is compared with stored embeddings, so it needs the weights that made them
    )

    def normed(name: str, *summands: str) -> str:
        return graph.layer("LayerNormalization", graph.node("Sum", *summands), name, epsilon=shape["layer_norm_eps"])

    def table(name: str) -> NDArray[Any]:
        return graph.weights.pop(f"embeddings.{name}_embeddings.weight")  # the words are most of the model

    first_position = 0 if shape["model_type"] == "bert" else shape["pad_token_id"] + 1
    state = normed(
        "embeddings.LayerNorm",
        graph.lookup(table("word"), "tokens"),
        graph.node("Gather", table("position")[first_position:], "positions"),
        graph.node("Gather", table("token_type")[[0, -1]], "segments"),
    )
    for layer in (f"encoder.layer.{number}" for number in range(shape["num_hidden_layers"])):
        roles = [graph.linear(state, f"{layer}.attention.self.{role}") for role in ("query", "key", "value")]
        attended = graph.node("MultiHeadAttention", *roles, num_heads=shape["num_attention_heads"])
        mixed = graph.linear(attended, f"{layer}.attention.output.dense")
        state = normed(f"{layer}.attention.output.LayerNorm", state, mixed)
        wide = graph.node("Gelu", graph.linear(state, f"{layer}.intermediate.dense"))
        state = normed(f"{layer}.output.LayerNorm", state, graph.linear(wide, f"{layer}.output.dense", by_row=True))

    first_token = graph.node("Gather", state, np.array([0]), axis=1)
    pooling = source / "1_Pooling" / "config.json"
    if "classifier.weight" in graph.weights:
        result = graph.linear(graph.node("Tanh", graph.linear(first_token, "pooler.dense")), "classifier")
    elif "classifier.out_proj.weight" in graph.weights:
        result = graph.linear(graph.node("Tanh", graph.linear(first_token, "classifier.dense")), "classifier.out_proj")
    elif pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token"):
        result = first_token
    else:
        result = graph.node("ReduceMean", state, axes=[1])
    graph.save(target / _GRAPH, dict.fromkeys(["tokens", "segments", "positions"], np.int64), result)
