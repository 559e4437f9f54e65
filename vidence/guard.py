"""What a caller may reach. A video's text can talk an agent into anything, so agents get less than the user."""

import os
from pathlib import Path

import msgspec

from vidence.errors import VidenceError


class Guard(msgspec.Struct, frozen=True):
    public_only: bool = False
    """Loopback, private and link-local addresses are refused."""
    roots: list[str] | None = None
    """When set, only files under these folders are read."""

    def allows(self, path: Path) -> bool:
        if self.roots is None:
            return True
        real = Path(os.path.realpath(path))
        return any(real.is_relative_to(Path(root).expanduser().resolve()) for root in self.roots)

    def require(self, path: Path) -> Path:
        if not self.allows(path):
            message = "That path is outside the folders that this server may read. The operator lists them in `roots`."
            raise VidenceError("not_allowed", "source", message)
        return path
