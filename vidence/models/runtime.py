"""Loaded models: set up the same way everywhere, and kept for as long as a batch of files needs them."""

import ctypes
import sys
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar, cast

T = TypeVar("T")

_kept: dict[Hashable, Any] = {}


def kept(load: Callable[..., T], *arguments: Hashable) -> T:
    if (model := _kept.get((load, arguments))) is None:
        model = _kept.setdefault((load, arguments), load(*arguments))
        return_freed_memory()
    return cast(T, model)


def forget_models() -> None:
    _kept.clear()
    return_freed_memory()


def return_freed_memory() -> None:
    """glibc holds on to what each thread has freed. Over hours, that comes to hundreds of megabytes."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def cuda_fault() -> str | None:
    """Why CTranslate2 could not use a GPU, as far as can be told without running a model."""
    import ctranslate2

    if not ctranslate2.get_cuda_device_count():
        return "no device"
    library = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"
    try:
        ctypes.CDLL(library)
    except OSError:
        return f"{library} is missing"
    return None


def open_session(model: Path, full_range: bool = False) -> Any:
    """One thread a call. Callers run a call on each core, which scales far better than splitting one.

    A graph that was built with `full_range` must be opened with it.
    """
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would be planned again for every new input size
    if full_range:
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
