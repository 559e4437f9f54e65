"""The one error type that Vidence raises on purpose."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypedDict

Stage = Literal[
    "request", "source", "captions", "comments", "speech", "screen", "frames", "model", "store", "search", "job",
    "analysis", "provider",
]  # fmt: skip
Code = Literal[
    "ambiguous_video",
    "bad_captions",
    "bad_media",
    "blocked",
    "cancelled",
    "crashed",
    "damaged",
    "internal",
    "invalid_argument",
    "io_error",
    "login_required",
    "media_missing",
    "model_unavailable",
    "network",
    "newer_format",
    "not_allowed",
    "not_found",
    "over_budget",
    "provider_error",
    "quality_unavailable",
    "rate_limited",
    "region_locked",
    "removed",
    "timeout",
    "too_large",
    "unsupported",
]

BLOCKS: tuple[Code, ...] = ("rate_limited", "blocked")
"""After one of these, asking the same site for more risks a ban."""


class Problem(TypedDict):
    """An error as it appears in a reply."""

    code: Code
    stage: Stage
    message: str
    retry: bool


class VidenceError(Exception):
    """`message` names the cause and the next step; `retry` says whether the same call may work later."""

    def __init__(self, code: Code, stage: Stage, message: str, retry: bool = False) -> None:
        super().__init__(code, stage, message, retry)
        self.code, self.stage, self.message, self.retry = code, stage, message, retry

    def __str__(self) -> str:
        return self.message

    @property
    def problem(self) -> Problem:
        return Problem(code=self.code, stage=self.stage, message=self.message, retry=self.retry)


def invalid(message: str) -> VidenceError:
    return VidenceError("invalid_argument", "request", message)


def internal(error: Exception) -> VidenceError:
    """Only the type is told: an unforeseen error's words might hold a secret."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return VidenceError(
        "internal", "request", f"Vidence failed with {type(error).__name__} in {place}. Please report it."
    )


@contextmanager
def reporting_io(stage: Stage) -> Iterator[None]:
    """Turn a refusal by the operating system (permissions, a full disk) into a VidenceError."""
    try:
        yield
    except OSError as error:
        raise VidenceError("io_error", stage, f"{error}. Check the path, its permissions and free space.") from error
