"""ONNX Runtime sessions, set up the same way everywhere."""

from pathlib import Path
from typing import Any


def open_session(model: Path) -> Any:
    """One thread a call. Callers run a call on each core, which scales far better than splitting one."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would be planned again for every new input size
    # Without this, 8-bit sums overflow on x86 processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
