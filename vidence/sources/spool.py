"""Fetched media on disk, and the budget that bounds it."""

import os
import tempfile
import threading
from collections.abc import Hashable
from pathlib import Path
from typing import Literal

from vidence.errors import VidenceError

Purpose = Literal["frames", "window", "whole"]


class Budget:
    """The bytes that one piece of work may download for one video."""

    def __init__(self, purpose: Purpose, most_bytes: float, refusal: VidenceError) -> None:
        self.purpose, self.spent = purpose, 0
        self._most_bytes, self._refusal = most_bytes, refusal
        self._lock = threading.Lock()

    def require(self, size: int) -> None:
        if self.spent + size > self._most_bytes:
            raise self._refusal

    def spend(self, size: int) -> None:
        with self._lock:
            self.spent += size
        self.require(0)


class Spool:
    """Pieces in a file that has no name, so that it goes with the process however that ends."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.size = folder, 0
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  (it lives as long as the spool)
        self._places: dict[Hashable, tuple[int, int]] = {}
        self._lock = threading.Lock()

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def __contains__(self, name: Hashable) -> bool:
        return name in self._places

    def __setitem__(self, name: Hashable, content: bytes) -> None:
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(content)
            self._places[name] = offset, len(content)
            self.size += len(content)

    def __getitem__(self, name: Hashable) -> bytes:
        offset, size = self._places[name]
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)
