"""File writes that survive a crash: whole or not at all, and on disk before anything refers to them."""

import os
import time
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """The caller holds a lock on `path`, and calls `sync_folder` when it has written all of a folder's files."""
    draft = path.with_name(path.name + ".draft")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    # Windows refuses to replace a file during the instant that a reader has it open.
    for pause_seconds in (0.01, 0.1, 1.0):
        try:
            draft.replace(path)
            return
        except PermissionError:
            time.sleep(pause_seconds)
    draft.replace(path)


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # folders cannot be opened there, and NTFS journals their entries
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
