"""One remote video's sound and picture, as media that the indexers can open."""

import threading
from pathlib import Path

from vidence.evidence.ranges import Range
from vidence.media.container import Media
from vidence.sources.fetcher import Fetcher
from vidence.sources.offers import Format, Offer
from vidence.sources.ranged import RangedFile
from vidence.sources.segmented import SegmentedStream
from vidence.sources.spool import Budget, Spool
from vidence.sources.web import Page, Web


class RemoteMedia:
    """What is fetched is kept for as long as this object, so that no byte is fetched twice."""

    def __init__(self, web: Web, page: Page, folder: Path) -> None:
        self.fetcher, self._folder = Fetcher(web, page), folder
        self._streams: dict[str, RangedFile | SegmentedStream] = {}
        self._lock = threading.Lock()

    @property
    def offer(self) -> Offer:
        return self.fetcher.page.offer

    @property
    def size(self) -> int:
        with self._lock:
            return sum(stream.spool.size for stream in self._streams.values())

    def stream(self, chosen: Format) -> RangedFile | SegmentedStream:
        with self._lock:
            if chosen.format_id not in self._streams:
                kind = RangedFile if chosen.is_ranged else SegmentedStream
                self._streams[chosen.format_id] = kind(self.fetcher, chosen, Spool(self._folder))
            return self._streams[chosen.format_id]

    def drop_downloads(self) -> None:
        """Whoever is reading a stream keeps it until done."""
        with self._lock:
            self._streams = {}

    def media(self, chosen: Format, span: Range, budget: Budget) -> Media:
        """Holds at least `span`, at the source's own times."""
        return self.stream(chosen).media(span, budget)

    def measured_duration(self, budget: Budget) -> float | None:
        """For a site that states none. Only a header or a playlist is read."""
        chosen = self.offer.sound() or next(iter(self.offer.pictures), None)
        if chosen is None:
            return None
        stream = self.stream(chosen)
        if isinstance(stream, SegmentedStream):
            return stream.playlist().seconds or None
        return stream.media((0.0, 0.0), budget).probe().duration_seconds
