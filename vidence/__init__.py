"""A local evidence catalog and search engine for videos."""

from typing import TYPE_CHECKING

from vidence.errors import VidenceError

if TYPE_CHECKING:
    from vidence.library import Library

__version__ = "0.1.0"
__all__ = ["Library", "VidenceError"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `vidence --help` does not pay for it.
    if name == "Library":
        from vidence.library import Library

        return Library
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
