"""Cutting a video's evidence into the passages that are searched.

A lane is a run of text that reads on from line to line: one track, or one language of a bilingual track.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import msgspec

from vidence.evidence.layout import in_reading_order
from vidence.evidence.manifest import Track
from vidence.evidence.records import SPEECH, Kind, Origin, Record
from vidence.evidence.view import Evidence
from vidence.languages import has_han, running_text

PASSAGE_SECONDS = 24.0
_PASSAGE_BYTES = 600
"""In UTF-8, which makes the limit about as much to say in Chinese as in English."""
_LINE_BYTES = 280
_PIECE_BYTES = 140
_PIECE = re.compile(r"\S.{0,59}?(?:[，。！？；]|[,.!?;](?=\s)|$)|\S.{0,39}(?=\s)|\S.{0,14}", re.DOTALL)


class Line(NamedTuple):
    """A record, or a part of a long one."""

    record: str
    start: float
    end: float
    text: str
    speaker: str | None = None
    estimated: bool = False
    """The times were interpolated within a long cue that has no word times."""


class Passage(NamedTuple):
    start: float
    end: float
    members: Sequence[int]
    """Positions among the lane's lines, in reading order."""


class LaneInfo(msgspec.Struct, frozen=True, array_like=True):
    track: str
    kind: Kind
    origin: Origin
    language: str | None
    model: str | None
    hidden: bool
    """Covered by a better track, and searched only when asked for by name."""


class Lane(NamedTuple):
    info: LaneInfo
    lines: list[Line]
    passages: list[Passage]

    def text(self, passage: Passage) -> str:
        return running_text([self.lines[member].text for member in passage.members])


def lanes(evidence: Evidence) -> Iterator[Lane]:
    for track in evidence.tracks(*SPEECH, "ocr", "comment", "chapter", "metadata"):
        visible, every = evidence.visible[track.id], evidence.records[track.id]
        yield from _lanes_of(track, visible, hidden=False)
        if len(visible) < len(every):
            shown = {record.id for record in visible}
            yield from _lanes_of(track, [record for record in every if record.id not in shown], hidden=True)


def _lanes_of(track: Track, records: list[Record], hidden: bool) -> Iterator[Lane]:
    source = track.provenance
    info = LaneInfo(track.id, source.kind, source.origin, source.language, source.model, hidden)
    if not records:
        return
    if source.kind == "ocr":
        lines = [Line(record.id, *record.span, record.text) for record in records]
        yield Lane(info, lines, list(_screens(records, lines)))
        return
    for language, part in _by_language(records, info):
        lines = [line for record in part for line in _lines(record)]
        if source.kind in SPEECH:
            passages = list(_windows(lines))
        else:
            by_record = groupby(range(len(lines)), key=lambda member: lines[member].record)
            passages = [passage for _, members in by_record for passage in _chunks(list(members), lines)]
        yield Lane(msgspec.structs.replace(info, language=language), lines, passages)


def _by_language(records: list[Record], info: LaneInfo) -> list[tuple[str | None, list[Record]]]:
    """Bilingual subtitles alternate between languages, which would break every phrase that crosses a cue."""
    sample = [has_han(row) for record in records[:: len(records) // 50 * 2 + 1] for row in record.text.split("\n")]
    if info.kind != "caption" or len(sample) < 4 or not 0.35 < sum(sample) / len(sample) < 0.65:
        return [(info.language, records)]
    sides: dict[bool, list[Record]] = {True: [], False: []}
    for record in records:
        for chinese, rows in groupby(record.text.split("\n"), key=has_han):
            sides[chinese].append(msgspec.structs.replace(record, text="\n".join(rows), words=()))
    return [("zh", sides[True]), ("en" if info.language in ("zh", None) else info.language, sides[False])]


def _lines(record: Record) -> list[Line]:
    """A long record is cut at punctuation, so that a quote can be tight."""
    start, end = record.span
    if len(record.text) <= _LINE_BYTES // 3 or len(record.text.encode()) <= _LINE_BYTES:
        return [Line(record.id, start, end, record.text, record.speaker)]
    cuts = [0]
    for piece in _PIECE.finditer(record.text):
        if len(record.text[cuts[-1] : piece.start()].encode()) >= _PIECE_BYTES * 0.7:
            cuts.append(piece.start())
    cuts.append(len(record.text))
    times = [start, *_times_at(record, cuts[1:-1]), end]
    estimated = not record.words and end > start
    return [
        Line(
            record.id,
            times[i],
            max(times[i : i + 2]),
            record.text[cuts[i] : cuts[i + 1]].strip(),
            record.speaker,
            estimated,
        )
        for i in range(len(cuts) - 1)
    ]


def _times_at(record: Record, offsets: list[int]) -> list[float]:
    start, end = record.span
    shares = [offset / len(record.text) for offset in offsets]
    if not record.words:
        return [round(start + share * (end - start), 1) for share in shares]
    reached = list(accumulate(len(word.text) + 1 for word in record.words))
    return [record.words[bisect_right(reached, share * reached[-1])].start_seconds for share in shares]


def _windows(lines: list[Line]) -> Iterator[Passage]:
    """Passages that overlap by half, so that whatever is said together is together in one of them."""
    sizes = [0, *accumulate(len(line.text.encode()) for line in lines)]
    first = 0
    while True:
        last = first + 1
        while last < len(lines) and (
            (
                lines[last].end - lines[first].start <= PASSAGE_SECONDS
                and sizes[last + 1] - sizes[first] <= _PASSAGE_BYTES
            )
            or (last == first + 1 and lines[last].start - lines[first].end < PASSAGE_SECONDS / 4)
        ):
            last += 1
        yield Passage(lines[first].start, max(line.end for line in lines[first:last]), range(first, last))
        if last == len(lines):
            return
        after_silence = lines[last].start - lines[last - 1].end > PASSAGE_SECONDS / 2
        first = last if after_silence else first + max(1, (last - first) // 2)


def _screens(records: list[Record], lines: list[Line]) -> Iterator[Passage]:
    """The fewest screenfuls that hold every line: one is taken just before a line not yet in any leaves."""
    shown: dict[int, Record] = {}
    untaken: set[int] = set()
    arrivals = [(line.start, 1, member) for member, line in enumerate(lines)]
    departures = [(line.end, 0 if line.end > line.start else 2, member) for member, line in enumerate(lines)]
    for _, event, member in sorted(arrivals + departures):
        if event == 1:
            shown[member] = records[member]
            untaken.add(member)
            continue
        if member in untaken:
            members = {record.id: member for member, record in shown.items()}
            ordered = [members[record.id] for record in in_reading_order(list(shown.values()))]
            together = max(lines[m].start for m in shown), lines[member].end
            yield from (Passage(*together, c.members) for c in _chunks(ordered, lines) if untaken & set(c.members))
            untaken.clear()
        del shown[member]


def _chunks(members: list[int], lines: list[Line]) -> Iterator[Passage]:
    """Consecutive chunks share a line, so that a phrase across their border is still found."""
    chunk: list[int] = []
    for member in members:
        if len(chunk) > 1 and sum(len(lines[m].text.encode()) for m in [*chunk, member]) > _PASSAGE_BYTES:
            yield Passage(lines[chunk[0]].start, lines[chunk[-1]].end, chunk)
            chunk = chunk[-1:]
        chunk.append(member)
    yield Passage(lines[chunk[0]].start, lines[chunk[-1]].end, chunk)
