"""A bounded number of evidence items out of the records of some ranges."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from vidence.analysis.results import Item
from vidence.evidence import view
from vidence.evidence.citing import link_at
from vidence.evidence.manifest import Video
from vidence.evidence.ranges import Range
from vidence.evidence.records import Record
from vidence.evidence.view import Evidence
from vidence.languages import running_text
from vidence.reading.comments import top_comments
from vidence.timecodes import citation

_SHORTEST_SPEECH_SECONDS = 15.0
_MOST_COMMENTS = 5

Group = list[view.Item]


class Wanted(NamedTuple):
    speech: bool
    screen: bool
    comments: bool = False
    language: str | None = None


def gather(evidence: Evidence, ranges: list[Range], wanted: Wanted, most: int) -> tuple[list[Item], bool]:
    """In time order, with whether they hold every record. Neighbouring records are joined rather than left out."""

    def within(items: list[view.Item]) -> list[Group]:
        taken: set[str] = set()
        runs = []
        for span in ranges:
            runs.append([item for item in items if item.record.overlaps(*span) and item.record.id not in taken])
            taken.update(item.record.id for item in runs[-1])
        return [list(run) for items in runs for _, run in groupby(items, lambda item: item.track.id)]

    language = wanted.language if wanted.language in evidence.languages else None
    speech = within(evidence.speech(language)) if wanted.speech else []
    screen = within(evidence.items("ocr")) if wanted.screen else []
    comments = _comments(evidence, ranges)[: min(_MOST_COMMENTS, most // 4)] if wanted.comments else []
    room = most - len(comments)
    screens = [[list(lines) for _, lines in groupby(run, lambda item: item.record.span[0])] for run in screen]
    for_screen = min(sum(map(len, screens)), room // 2 if speech else room)
    groups = [
        *_joined([[[item] for item in run] for run in speech], room - for_screen, _SHORTEST_SPEECH_SECONDS),
        *_joined(screens, for_screen, 0.0),
        *comments,
    ]
    items = sorted((_item(evidence.video, group) for group in groups), key=lambda item: item.start_seconds or 0.0)
    return items, sum(map(len, groups)) - len(comments) == sum(map(len, [*speech, *screen]))


def frame_items(evidence: Evidence, frames: Sequence[Record]) -> list[Item]:
    origins = {record.id: track.provenance.origin for track, record in evidence.items("frame")}
    times = {frame.id: frame.span[0] for frame in frames}
    return [Item(name, "frame", origins[name], "frame", at, at, citation(at, at)) for name, at in times.items()]


def _comments(evidence: Evidence, ranges: list[Range]) -> list[Group]:
    """The top ones, then those placed in the ranges."""
    top = [comment.id for comment in top_comments(evidence)]
    items = {item.record.id: item for item in evidence.items("comment")}
    placed = [
        name for name, (_, r) in items.items() if r.start_seconds is not None and any(r.overlaps(*s) for s in ranges)
    ]
    elsewhere = {name for name in top if items[name].record.start_seconds is not None} - set(placed)
    return [[items[name]] for name in dict.fromkeys([*top, *placed]) if name not in elsewhere]


def _joined(runs: list[list[Group]], most: int, shortest_seconds: float) -> list[Group]:
    """Join the shortest pair of neighbours within a run, again and again."""

    def seconds(place: tuple[int, int]) -> float:
        first, second = runs[place[0]][place[1] : place[1] + 2]
        return second[-1].record.span[1] - first[0].record.span[0]

    while pairs := [(number, place) for number, run in enumerate(runs) for place in range(len(run) - 1)]:
        number, place = min(pairs, key=seconds)
        if len(pairs) + len(runs) <= most and seconds((number, place)) >= shortest_seconds:
            break
        runs[number][place] += runs[number].pop(place + 1)
    return [group for run in runs for group in run][:most]


def _item(video: Video, group: Group) -> Item:
    source, records = group[0].track.provenance, [item.record for item in group]
    if source.kind == "ocr":
        text = "\n".join(dict.fromkeys(record.text for record in records))
    else:
        turns = groupby(records, lambda record: record.speaker)
        text = " ".join(f"{name}: " * bool(name) + running_text([r.text for r in said]) for name, said in turns)
    item = Item(records[0].id, source.kind, source.origin, source.precision, None, None, text=text)
    if records[0].start_seconds is None:
        return item
    start, end = records[0].span[0], max(record.span[1] for record in records)
    return msgspec.structs.replace(
        item, start_seconds=start, end_seconds=end, citation=citation(start, end), link=link_at(video, start)
    )


def shorten(items: list[Item], excess_bytes: int) -> bool:
    """Cut the longest texts by so much in all. Returns whether any was cut."""
    most_bytes, cut = sum(len(item.text.encode()) for item in items) - excess_bytes, False
    for done, item in enumerate(sorted(items, key=lambda item: len(item.text.encode()))):
        share, content = max(60, most_bytes // (len(items) - done) - 3), item.text.encode()
        if excess_bytes > 0 and len(content) > share:
            item.text, cut = content[:share].decode(errors="ignore") + "…", True
        most_bytes -= min(share, len(content))
    return cut
