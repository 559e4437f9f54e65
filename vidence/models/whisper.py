"""Whisper checkpoints as published, converted without PyTorch."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from vidence.models.hub import Weights, model_folder

SPEECH_REVISION = "-2"
CPU_ENCODER, CPU_MEMORY, CPU_STEP = "encoder.onnx", "memory.onnx", "step.onnx"
CPU_BATCH = 2
"""Windows that are decoded together. Each holds 18 MB with base. It is built into the step's graph."""
_SHORT_NAME = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v[23])?|large-v3-turbo")


def whisper_name(name: str) -> str:
    """One name for a model however it is spelt, so that its tracks are recognised."""
    name = "large-v3-turbo" if name == "turbo" else name
    if _SHORT_NAME.fullmatch(name):
        return f"openai/whisper-{name}"
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


def is_published(name: str) -> bool:
    return name.startswith("openai/whisper-") and bool(_SHORT_NAME.fullmatch(name.removeprefix("openai/whisper-")))


def whisper_folder(name: str, cache: str) -> Path:
    return model_folder(name, cache, _convert, SPEECH_REVISION)


def _convert(source: Path, weights: Weights, target: Path) -> None:
    from vidence.models.whisper_graphs import save_encoder, save_memory, save_step

    generation = source / "generation_config.json"
    shape = json.loads((source / "config.json").read_bytes())
    shape |= json.loads(generation.read_bytes()) if generation.exists() else {}
    layers, heads = shape["decoder_layers"], shape["decoder_attention_heads"]
    upper_heads = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    shape["alignment_heads"] = shape.get("alignment_heads") or upper_heads
    save_encoder(shape, weights, target / CPU_ENCODER)
    save_memory(shape, weights, target / CPU_MEMORY)
    save_step(shape, weights, CPU_BATCH, target / CPU_STEP)
    specification = _specification(source, shape, weights)
    specification.validate()
    specification.optimize(quantization="int8")
    specification.save(str(target))


def _specification(source: Path, shape: dict[str, Any], weights: Weights) -> Any:
    """CTranslate2's form of the model. It takes the layers out of `weights`, so that none is held twice."""
    from ctranslate2.specs import WhisperSpec

    layers, heads = shape["decoder_layers"], shape["decoder_attention_heads"]
    model = WhisperSpec(shape["encoder_layers"], shape["encoder_attention_heads"], layers, heads)

    _fill_stack(model.encoder, weights, "model.encoder")
    _fill_stack(model.decoder, weights, "model.decoder")
    for convolution in ("conv1", "conv2"):
        _set_linear(getattr(model.encoder, convolution), weights, f"model.encoder.{convolution}")
    model.decoder.embeddings.weight = model.decoder.projection.weight = weights["model.decoder.embed_tokens.weight"]

    tokens = _vocabulary(source)
    # Older tokenizer files stop before the timestamp tokens.
    tokens += [f"<|{step * 0.02:.2f}|>" for step in range(shape["vocab_size"] - len(tokens))]
    model.register_vocabulary(tokens)
    model.config.alignment_heads = shape["alignment_heads"]
    model.config.suppress_ids = shape.get("suppress_tokens") or []
    model.config.suppress_ids_begin = shape.get("begin_suppress_tokens") or []
    model.config.lang_ids = [n for n, token in enumerate(tokens) if re.fullmatch(r"<\|[a-z]{2,3}\|>", token)]
    return model


def _fill_stack(stack: Any, weights: Weights, name: str) -> None:
    stack.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
    _set_norm(stack.layer_norm, weights, f"{name}.layer_norm")
    for number, layer in enumerate(stack.layer):
        prefix = f"{name}.layers.{number}"
        # CTranslate2 fuses the projections that read the same input.
        attentions = [(layer.self_attention, "self_attn", [["q", "k", "v"], ["out"]])]
        if hasattr(layer, "attention"):
            attentions.append((layer.attention, "encoder_attn", [["q"], ["k", "v"], ["out"]]))
        for attention, part, groups in attentions:
            _set_norm(attention.layer_norm, weights, f"{prefix}.{part}_layer_norm")
            for linear, group in zip(attention.linear, groups, strict=True):
                _set_linear(linear, weights, *(f"{prefix}.{part}.{role}_proj" for role in group))
        _set_norm(layer.ffn.layer_norm, weights, f"{prefix}.final_layer_norm")
        _set_linear(layer.ffn.linear_0, weights, f"{prefix}.fc1")
        _set_linear(layer.ffn.linear_1, weights, f"{prefix}.fc2")


def _set_linear(layer: Any, weights: Weights, *names: str) -> None:
    """Several names fuse into one layer. A missing bias is zero."""
    matrices = [weights.pop(f"{name}.weight") for name in names]
    biases = [weights.get(f"{name}.bias", np.zeros(len(matrices[0]), np.float32)) for name in names]
    layer.weight, layer.bias = np.concatenate(matrices), np.concatenate(biases)


def _set_norm(layer: Any, weights: Weights, name: str) -> None:
    layer.gamma, layer.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def _vocabulary(source: Path) -> list[str]:
    from tokenizers import Tokenizer

    numbers: dict[str, int] = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    return sorted(numbers, key=numbers.__getitem__)
