"""Writing an export whole or not at all, and never over a file by accident."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from vidence.errors import invalid


class ExportReply(msgspec.Struct, omit_defaults=True):
    files: list[str]
    notes: list[str] = []
    text: str | None = None
    """The export itself, when it was given no path."""


@contextmanager
def writing(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    if path.is_dir() or (path.exists() and not overwrite):
        raise invalid(
            f"{path} exists. Choose another name" + ("." if path.is_dir() else ", or overwrite it (--force).")
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".vidence-{secrets.token_hex(4)}.draft")
    try:
        with draft.open("w+b") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(text: str, path: Path | None, overwrite: bool, notes: list[str]) -> ExportReply:
    if path is None:
        return ExportReply([], notes, text)
    with writing(path, overwrite) as file:
        file.write(text.encode())
    return ExportReply([str(path)], notes)
