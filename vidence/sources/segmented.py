"""One HLS or DASH format as media: the segments near a stretch of time, fetched and joined."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import groupby
from typing import BinaryIO

from vidence.errors import VidenceError
from vidence.evidence.ranges import Range
from vidence.media.container import Media, origin_of
from vidence.media.stitching import Piece, stitch
from vidence.sources.fetcher import Fetcher, Resource
from vidence.sources.gateway import MAX_PAGE_BYTES
from vidence.sources.offers import Format
from vidence.sources.playlists import Playlist, Segment, dash_playlist, decrypted, hls_playlist
from vidence.sources.ranged import blocks_of
from vidence.sources.spool import Budget, Spool

MAX_SEGMENT_BYTES = 256 << 20
_MARGIN_SECONDS = 0.5


class SegmentedStream:
    def __init__(self, fetcher: Fetcher, chosen: Format, spool: Spool) -> None:
        self.spool, self._fetcher, self._chosen = spool, fetcher, chosen
        self._listed: tuple[object, Playlist] | None = None

    def media(self, span: Range, budget: Budget) -> Media:
        @contextmanager
        def opener() -> Iterator[BinaryIO]:
            listed = self.playlist().segments
            later = [s for s in listed if s.start_seconds + s.seconds > span[0] - _MARGIN_SECONDS or not s.seconds]
            near = [s for s in later if s.start_seconds < span[1] + _MARGIN_SECONDS] or listed[-1:]
            with tempfile.TemporaryFile(dir=self.spool.folder) as file:
                stitch(self.pieces(listed, near, budget), file)
                file.seek(0)
                yield file

        return Media(self._fetcher.name, opener)

    def playlist(self, afresh: bool = False) -> Playlist:
        """Read again whenever the addresses have been renewed."""
        fetcher = self._fetcher

        def download() -> Playlist:
            current = fetcher.current(self._chosen)
            if current.protocol == "http_dash_segments":
                return dash_playlist(current)
            with fetcher.open(current, Resource(current.url)) as response:
                return hls_playlist(response.read(MAX_PAGE_BYTES), response.url)

        if afresh or self._listed is None or self._listed[0] is not fetcher.page:
            playlist = fetcher.persist(download)
            self._listed = fetcher.page, playlist
        return self._listed[1]

    def pieces(self, listed: list[Segment], wanted: list[Segment], budget: Budget) -> Iterator[Piece]:
        for run, members in groupby(wanted, lambda segment: segment.run):
            segments, opening = list(members), next(segment for segment in listed if segment.run == run)
            with tempfile.TemporaryFile(dir=self.spool.folder) as file:
                for segment in segments:
                    file.write(self.content(segment, budget, with_header=segment is segments[0]))
                file.seek(0)
                start = self._start_of(segments[0], opening, budget)
                yield Piece(Media(self._fetcher.name, lambda file=file: nullcontext(file)), start)  # type: ignore[misc]

    def content(self, segment: Segment, budget: Budget, with_header: bool = True) -> bytes:
        def download() -> bytes:
            listed = self.playlist().segments
            place = segment.number - listed[0].number
            fresh = listed[place] if 0 <= place < len(listed) else segment
            body = self._fetched(segment.number, fresh.content, budget)
            if segment.key and fresh.key:
                body = decrypted(body, self._fetched(segment.key, fresh.key, budget), segment.vector)
            if with_header and segment.header and fresh.header:
                return self._fetched(segment.header, fresh.header, budget) + body
            return body

        return self._fetcher.persist(download)

    def _fetched(self, name: int | Resource, resource: Resource, budget: Budget) -> bytes:
        if name not in self.spool:
            content = bytearray()
            with self._fetcher.open(self._chosen, resource) as response:
                if resource.byte_range and response.status != 206:
                    raise VidenceError("unsupported", "source", "The server does not give the stream's byte ranges.")
                for block in blocks_of(response, budget):
                    content += block
                    if len(content) > MAX_SEGMENT_BYTES:
                        raise VidenceError("too_large", "source", "A segment of the stream is over 256 MB.")
            self.spool[name] = bytes(content)
        return self.spool[name]

    def _start_of(self, segment: Segment, opening: Segment, budget: Budget) -> float:
        """A playlist's durations are rounded, so timestamps are trusted over them where the two roughly agree."""
        if segment is opening:
            return segment.start_seconds

        def timestamp(of: Segment) -> float:
            with Media(self._fetcher.name, lambda: io.BytesIO(self.content(of, budget))).open() as container:
                return origin_of(container)

        listed, measured = segment.start_seconds - opening.start_seconds, timestamp(segment) - timestamp(opening)
        return opening.start_seconds + (measured if abs(measured - listed) < 0.5 * listed else listed)
