"""The one error type that Vidence raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypedDict

Stage = Literal["request", "source", "captions", "speech", "screen", "frames", "model", "store", "search"]
Code = Literal[
    "ambiguous_video",
    "bad_captions",
    "bad_media",
    "cancelled",
    "damaged",
    "internal",
    "invalid_argument",
    "io_error",
    "media_missing",
    "model_unavailable",
    "newer_format",
    "not_allowed",
    "not_found",
    "too_large",
    "unsupported",
]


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


@contextmanager
def reporting_io(stage: Stage) -> Iterator[None]:
    """Turn a refusal by the operating system (permissions, a full disk) into a VidenceError."""
    try:
        yield
    except OSError as error:
        raise VidenceError("io_error", stage, f"{error}. Check the path, its permissions and free space.") from error
