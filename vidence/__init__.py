"""A local evidence catalog and search engine for videos."""

from typing import TYPE_CHECKING

from vidence.errors import VidenceError
from vidence.version import __version__

if TYPE_CHECKING:
    from vidence.library import Library

__all__ = ["Library", "VidenceError", "__version__"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `vidence --help` does not pay for it.
    if name == "Library":
        from vidence.library import Library

        return Library
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
