"""Which passages a search may look at."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from vidence.evidence.records import Kind
from vidence.search.index import Index, StoredLane
from vidence.search.schema import LANE_BITS, Card

Ids = NDArray[np.int64]


class Filters(msgspec.Struct, frozen=True):
    """Empty means any."""

    videos: frozenset[str] = frozenset()
    """By key."""
    kinds: frozenset[Kind] = frozenset()
    track: str | None = None
    """A track's id, or a model's name."""
    language: str | None = None
    uploader: str | None = None
    after: str | None = None
    before: str | None = None
    collection: str | None = None
    start_seconds: float = 0.0
    end_seconds: float = math.inf

    def admits_video(self, card: Card) -> bool:
        video = card.video
        return (
            not card.is_vacated
            and (not self.uploader or self.uploader.casefold() in (video.uploader or "").casefold())
            and (not self.after or (video.date or "") >= self.after)
            and (not self.before or (video.date is not None and video.date[: len(self.before)] <= self.before))
            and (not self.collection or _in_collection(card, self.collection))
        )

    def admits_lane(self, lane: StoredLane) -> bool:
        info = lane.info
        translation = info.origin == "machine_translation" and info.language == self.language
        return (
            (names_track(self.track, info.track, info.model) if self.track else not info.hidden or translation)
            and (not self.kinds or info.kind in self.kinds)
            and (not self.language or info.language == self.language)
        )


@dataclass(frozen=True)
class Scope:
    filters: Filters
    videos: list[str]
    lanes: list[StoredLane]
    stretch: int
    """How many passages lie between its first and last. A search reads only that much of the index."""
    only: Ids | None = None
    """When set, these passages are the whole scope."""
    never: Ids | None = None

    @cached_property
    def passages(self) -> int:
        return sum(lane.passages for lane in self.lanes) if self.only is None else len(self.only)

    @cached_property
    def bounds(self) -> tuple[int, int]:
        return (
            (self.lanes[0].number << LANE_BITS, (self.lanes[-1].number + 1 << LANE_BITS) - 1) if self.lanes else (0, 0)
        )

    @cached_property
    def by_video(self) -> dict[str, list[StoredLane]]:
        found: dict[str, list[StoredLane]] = {}
        for lane in self.lanes:
            found.setdefault(lane.video, []).append(lane)
        return found

    @cached_property
    def foreign_to(self) -> dict[bool, set[int]]:
        """The lanes in another script than a query's, by whether that query has Han characters."""
        han = {lane.number: lane.info.language in ("zh", "yue", "ja") for lane in self.lanes if lane.info.language}
        return {query: {number for number in han if han[number] != query} for query in (True, False)}

    def holds(self, ids: Ids) -> NDArray[np.bool_]:
        held = np.isin(ids >> LANE_BITS, self._numbers) if self.only is None else np.isin(ids, self.only)
        return held if self.never is None else held & ~np.isin(ids, self.never)

    def matching(self, index: Index, phrases: Iterable[str], every: bool = False, limit: int = -1) -> Ids:
        """In order of id."""
        listed = index.matching(phrases, every, self.bounds, limit)
        ids = np.fromstring(listed, np.int64, sep=",") if listed else np.empty(0, np.int64)
        return ids[self.holds(ids)]

    @cached_property
    def _numbers(self) -> Ids:
        return np.array([lane.number for lane in self.lanes], np.int64)


def scope_of(index: Index, filters: Filters) -> Scope:
    def build() -> Scope:
        cards = index.cards
        videos = [key for key in sorted(filters.videos) or cards if key in cards and filters.admits_video(cards[key])]
        wanted = set(videos)
        lanes = [lane for lane in index.lanes.values() if lane.video in wanted and filters.admits_lane(lane)]
        between = (n for n in index.lanes if lanes and lanes[0].number <= n <= lanes[-1].number)
        stretch = sum(index.lanes[number].passages for number in between)
        start, end = filters.start_seconds, filters.end_seconds
        if (start, end) == (0, math.inf):
            return Scope(filters, videos, lanes, stretch)
        during = [number for lane in lanes for number in index.passages_during(lane.number, start, end)]
        return Scope(filters, videos, lanes, stretch, np.array(during, np.int64))

    return index.remembered("whole scope", build) if filters == Filters() else build()


def names_track(name: str, track_id: str, model: str | None) -> bool:
    """`base` is enough for `openai/whisper-base`."""
    return name in (track_id, model) or (model or "").endswith((f"/{name}", f"/whisper-{name}"))


def _in_collection(card: Card, name: str) -> bool:
    """A tag, a playlist's title, or a folder by its path or its name."""
    folder = os.sep + name.strip("/\\").replace("/", os.sep) + os.sep
    return name.casefold() in map(str.casefold, card.tags) or any(folder in os.sep + path for path in card.paths)
