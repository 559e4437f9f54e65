"""Turn a published Whisper checkpoint into a faster-whisper folder, without PyTorch."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from ctranslate2.specs import whisper_spec
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer


def converted(repo: str) -> Path:
    folder = Path(tempfile.gettempdir(), "yardstick-" + repo.replace("/", "-"))
    if not (folder / "tokenizer.json").exists():
        convert(Path(snapshot_download(repo, allow_patterns=["*.json", "model.safetensors"])), folder)
    return folder


def convert(source: Path, folder: Path) -> None:
    weights = load_file(source / "model.safetensors")
    config = json.loads((source / "config.json").read_text())
    generation = json.loads((source / "generation_config.json").read_text())

    def linear(spec, *names: str) -> None:
        parts = [weights[f"{name}.weight"] for name in names]
        spec.weight = np.concatenate(parts)
        spec.bias = np.concatenate(
            [weights.get(f"{name}.bias", np.zeros(len(part), part.dtype)) for name, part in zip(names, parts)]
        )

    def norm(spec, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    model = whisper_spec.WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    for side in ("encoder", "decoder"):
        stack = getattr(model, side)
        stack.position_encodings.encodings = weights[f"model.{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"model.{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            at = f"model.{side}.layers.{number}"
            linear(layer.self_attention.linear[0], *(f"{at}.self_attn.{x}_proj" for x in "qkv"))
            linear(layer.self_attention.linear[1], f"{at}.self_attn.out_proj")
            norm(layer.self_attention.layer_norm, f"{at}.self_attn_layer_norm")
            if side == "decoder":
                linear(layer.attention.linear[0], f"{at}.encoder_attn.q_proj")
                linear(layer.attention.linear[1], *(f"{at}.encoder_attn.{x}_proj" for x in "kv"))
                linear(layer.attention.linear[2], f"{at}.encoder_attn.out_proj")
                norm(layer.attention.layer_norm, f"{at}.encoder_attn_layer_norm")
            linear(layer.ffn.linear_0, f"{at}.fc1")
            linear(layer.ffn.linear_1, f"{at}.fc2")
            norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
    linear(model.encoder.conv1, "model.encoder.conv1")
    linear(model.encoder.conv2, "model.encoder.conv2")
    model.decoder.embeddings.weight = weights["model.decoder.embed_tokens.weight"]
    model.decoder.projection.weight = model.decoder.embeddings.weight

    model.config.suppress_ids = generation["suppress_tokens"]
    model.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    model.config.alignment_heads = generation["alignment_heads"]
    model.config.lang_ids = sorted(generation["lang_to_id"].values())
    vocabulary = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    model.register_vocabulary(sorted(vocabulary, key=vocabulary.__getitem__))
    model.validate()
    model.optimize(quantization="float16")
    folder.mkdir(exist_ok=True)
    model.save(str(folder))
    shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")
