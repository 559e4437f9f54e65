"""From a model's name or folder to a folder that is ready to run."""

import hashlib
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from vidence.errors import VidenceError

Weights = dict[str, NDArray[Any]]
Converter = Callable[[Path, Weights, Path], None]
"""Given a checkpoint's folder and weights, writes the runnable model into the last folder."""

_DOWNLOADED = ["*.json", "model.safetensors", "model-*.safetensors", "model.bin", "vocabulary.txt"]
_KEPT = ["tokenizer.json", "preprocessor_config.json"]


def model_folder(name: str, cache: str, convert: Converter, revision: str = "") -> Path:
    """Once a model has been converted, this touches no network."""
    local = Path(name).expanduser()
    if (local / "model.bin").is_file():  # a ready-made CTranslate2 model
        return local
    return built_once(
        converted_path(name, cache, revision),
        lambda draft: _build(name, local if local.is_dir() else _download(name), draft, convert),
    )


def built_once(target: Path, build: Callable[[Path], None]) -> Path:
    """The folder appears whole or not at all, however many processes want it."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                draft = target.with_name(f"{target.name}.draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                try:
                    build(draft)
                    draft.rename(target)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    return target


def converted_path(name: str, cache: str, revision: str = "") -> Path:
    """A converter takes a new `revision` when what it wrote before can no longer be run."""
    local = Path(name).expanduser()
    versions = sorted((str(file.resolve()), file.stat().st_mtime_ns) for file in local.glob("*.safetensors"))
    mark = hashlib.sha256(repr(versions or name).encode()).hexdigest()[:8]
    return Path(cache).expanduser() / f"{re.sub(r'[^A-Za-z0-9.]+', '-', local.name)}-{mark}{revision}"


def unavailable(name: str, reason: str, retry: bool = False) -> VidenceError:
    advice = "Check the name and the connection to huggingface.co, or give a folder that holds the model."
    return VidenceError("model_unavailable", "model", f"The model {name} is unavailable: {reason}. {advice}", retry)


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=_DOWNLOADED))
    except Exception as error:  # the hub client lets its HTTP library's errors through as well as its own
        raise unavailable(name, str(error).strip().partition("\n")[0].rstrip("."), retry=True) from error


def _build(name: str, source: Path, draft: Path, convert: Converter) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    if not (source / "tokenizer.json").exists():
        raise unavailable(name, "it has no tokenizer.json")
    if (source / "model.bin").exists():
        shutil.copytree(source, draft, dirs_exist_ok=True)
    else:
        try:
            weights = {
                key: tensor.astype(np.float32, copy=False)
                for file in source.glob("model*.safetensors")
                for key, tensor in load_file(file, backend="pread").items()  # mapped, it would be in memory twice
            }
            convert(source, weights, draft)
        except (KeyError, TypeError, ValueError, FileNotFoundError, SafetensorError) as error:
            raise unavailable(name, f"it is not a safetensors checkpoint of the needed kind ({error})") from error
        for kept in _KEPT:
            if (source / kept).exists():
                shutil.copyfile(source / kept, draft / kept)
