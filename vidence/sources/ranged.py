"""A remote file that can be read and sought in, through bounded range requests."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any, BinaryIO, cast

from yt_dlp.networking.exceptions import TransportError

from vidence.errors import VidenceError
from vidence.evidence.ranges import Range
from vidence.media.container import Media
from vidence.sources.fetcher import Fetcher, Resource
from vidence.sources.offers import Format
from vidence.sources.spool import Budget, Spool

BLOCK = 64 << 10
_LONGEST_RUNS = {"frames": 16, "window": 32, "whole": 128}
"""In blocks. The platforms refuse or slow down ranges over 10 MiB."""


class RangedFile:
    """Blocks are fetched once, and shared between all readers."""

    def __init__(self, fetcher: Fetcher, chosen: Format, spool: Spool) -> None:
        self.spool, self._fetcher, self._chosen = spool, fetcher, chosen
        self._size: int | None = None
        self._sequence = threading.Lock()

    def media(self, _span: Range, budget: Budget) -> Media:
        def opener() -> BinaryIO:
            self.load(0, 1, budget)
            assert self._size is not None
            if budget.purpose == "whole":
                budget.require(self._size - self.spool.size)
            return cast(BinaryIO, _Reader(self, budget, self._size))

        return Media(self._fetcher.name, opener)

    def load(self, first: int, count: int, budget: Budget) -> None:
        """Afterwards the first block is there, and usually the others."""

        def download() -> None:
            if first not in self.spool or self._size is None:
                end = next((block for block in range(first + 1, first + count) if block in self.spool), first + count)
                self._download(first, end, budget)

        # Sound and picture may be one file, read in step: they must not both fetch it. Frames lie apart.
        if first not in self.spool or self._size is None:
            with nullcontext() if budget.purpose == "frames" else self._sequence:
                self._fetcher.persist(download)

    def _download(self, first: int, end: int, budget: Budget) -> None:
        last_byte = min(end * BLOCK, self._size or end * BLOCK) - 1
        resource = Resource(self._fetcher.current(self._chosen).url, f"bytes={first * BLOCK}-{last_byte}")
        with self._fetcher.open(self._chosen, resource) as response:
            stated = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", response.headers.get("Content-Range", ""))
            if response.status == 206 and stated and int(stated[1]) == first * BLOCK:
                size, length = int(stated[3]), min(int(stated[2]), last_byte) + 1 - first * BLOCK
                if self._size not in (None, size):
                    raise VidenceError("network", "source", "The media changed while it was read. Try again.", True)
                self._size = size
                if self._keep(first, response, budget, length) < length:
                    raise TransportError("the server sent less than it stated")
            elif budget.purpose == "frames" or response.status != 200:
                message = "This server gives no part of a file, and a whole video is never downloaded for a frame."
                raise VidenceError("unsupported", "frames", message)
            else:
                budget.require(int(response.headers.get("Content-Length", 0)))
                self._size = self._keep(0, response, budget, None)

    def _keep(self, first: int, response: Any, budget: Budget, length: int | None) -> int:
        kept = 0
        for block, content in enumerate(blocks_of(response, budget, length), first):
            kept += len(content)
            if len(content) == BLOCK or length is None or first * BLOCK + kept == self._size:
                self.spool[block] = content
        if length and first not in self.spool:
            raise TransportError("the server sent too short a range")
        return kept


def blocks_of(response: Any, budget: Budget, length: int | None = None) -> Iterator[bytes]:
    """Each is whole but the last."""
    held, total = b"", 0
    while (length is None or total < length) and (piece := response.read(BLOCK - len(held))):
        budget.spend(len(piece))
        held, total = held + piece, total + len(piece)
        if len(held) == BLOCK:
            yield held
            held = b""
    if held:
        yield held


class _Reader(io.RawIOBase):
    """Asks for little after a jump, and for ever more while it is read straight on."""

    def __init__(self, file: RangedFile, budget: Budget, size: int) -> None:
        self._file, self._budget, self._size = file, budget, size
        self._position, self._run, self._failed = 0, 1, False
        self._last_block = -2
        self._ahead: threading.Thread | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        if self._failed or self._position >= self._size:  # PyAV keeps only the first error, and may read on
            return b""
        block, offset = divmod(self._position, BLOCK)
        longest = _LONGEST_RUNS[self._budget.purpose]
        if block - self._last_block not in (0, 1):
            self._run = 1
        if block not in self._file.spool:
            self._run, self._failed = min(2 * self._run, longest), True
            self._file.load(block, self._run, self._budget)
            self._failed = False
        if self._budget.purpose == "whole" and self._run == longest and block != self._last_block:
            self._read_ahead(block, longest)
        content = self._file.spool[block][offset : offset + size if size >= 0 else None]
        self._position, self._last_block = self._position + len(content), block
        return content

    def _read_ahead(self, block: int, run: int) -> None:
        """So that the network and the decoder work at the same time."""
        coming = range(block, min(block + run, -(-self._size // BLOCK)))
        first = next((number for number in coming if number not in self._file.spool), None)

        def load(first: int) -> None:
            with suppress(VidenceError, OSError):  # the reader meets the same fault when it gets there
                self._file.load(first, run, self._budget)

        if first is not None and not (self._ahead and self._ahead.is_alive()):
            self._ahead = threading.Thread(target=load, args=[first], daemon=True)
            self._ahead.start()
