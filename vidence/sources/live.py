"""Recording a live stream for a stated time."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, cast

from yt_dlp.networking.exceptions import TransportError

from vidence.media.container import Media
from vidence.media.stitching import Piece, stitch
from vidence.sources.fetcher import Resource
from vidence.sources.offers import Format
from vidence.sources.playlists import Segment
from vidence.sources.ranged import BLOCK, blocks_of
from vidence.sources.remote import RemoteMedia
from vidence.sources.segmented import SegmentedStream
from vidence.sources.spool import Budget

_POLL_SECONDS = 1.0
_STALL_SECONDS = 30.0


def record(
    remote: RemoteMedia, targets: dict[Path, Format], seconds: float, budget: Budget, reached: Callable[[float], None]
) -> None:
    """Write each format to its path, timed from zero. A stream that ends or stalls gives a shorter recording."""
    streams = {path: remote.stream(chosen) for path, chosen in targets.items()}
    listed = {path: stream for path, stream in streams.items() if isinstance(stream, SegmentedStream)}
    if not listed:
        path, chosen = next(iter(targets.items()))
        with remote.fetcher.persist(lambda: remote.fetcher.open(chosen, Resource(chosen.url))) as response:
            endless = cast(BinaryIO, _Endless(blocks_of(response, budget)))
            _write(path, iter([Piece(Media(remote.fetcher.name, lambda: nullcontext(endless)), 0.0)]), seconds)
        return
    taken = _follow(list(listed.values()), seconds, budget, reached)
    for (path, stream), segments in zip(listed.items(), taken, strict=True):
        _write(path, stream.pieces(segments, segments, budget), seconds)


def _follow(
    streams: list[SegmentedStream], seconds: float, budget: Budget, reached: Callable[[float], None]
) -> list[list[Segment]]:
    edges = [stream.playlist(afresh=True).segments[-1].number for stream in streams]
    # Sound and picture that are numbered alike must start on the same segment, to share a clock.
    firsts = [min(edges)] * len(edges) if max(edges) - min(edges) <= 2 else edges
    taken: list[list[Segment]] = [[] for _ in streams]
    last_news = time.monotonic()
    while True:
        for stream, segments, first in zip(streams, taken, firsts, strict=True):
            for segment in stream.playlist().segments:
                end = _end(segments)
                if end < seconds and segment.number > (segments[-1].number if segments else first - 1):
                    missed = segment.number - segments[-1].number - 1 if segments else 0
                    stream.content(segment, budget)
                    segments.append(segment._replace(start_seconds=end + missed * segment.seconds))
                    last_news = time.monotonic()
        reached(least := min(map(_end, taken)))
        ended = all(stream.playlist().has_ended for stream in streams)
        if least >= seconds or ended or time.monotonic() - last_news > _STALL_SECONDS:
            return taken
        time.sleep(_POLL_SECONDS)
        for stream in streams:
            stream.playlist(afresh=True)


def _end(segments: list[Segment]) -> float:
    return segments[-1].start_seconds + segments[-1].seconds if segments else 0.0


def _write(path: Path, pieces: Iterator[Piece], seconds: float) -> None:
    with path.open("wb") as file:
        stitch(pieces, file, seconds)


class _Endless(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._held = blocks, b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = BLOCK) -> bytes:
        try:
            self._held = self._held or next(self._blocks, b"")
        except TransportError:  # the stream ended, and what came before is kept
            return b""
        content, self._held = self._held[:size], self._held[size:]
        return content
