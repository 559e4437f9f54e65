"""A video's evidence as running text: the whole transcript, or everything in one range."""

from collections.abc import Iterator
from itertools import accumulate, groupby

import msgspec

from vidence.errors import VidenceError, invalid
from vidence.evidence.citing import link_at
from vidence.evidence.manifest import Capability, CapabilityName, Video
from vidence.evidence.ranges import Range
from vidence.evidence.records import SPEECH, Kind, Origin
from vidence.evidence.view import Evidence, Item
from vidence.languages import running_text
from vidence.reading.budget import fitting, next_cursor
from vidence.reading.records import named_tracks
from vidence.timecodes import citation, clock

WHOLE_TRANSCRIPT_CHARACTERS = 20_000
_PARAGRAPH_SECONDS = 30.0
_PAUSE_SECONDS = 4.0
_ENTRY_CHARACTERS = 4000
_MOST_COMMENTS = 30
_MOST_SCREEN_LINES = 60


class Entry(msgspec.Struct, omit_defaults=True):
    """A video's or a viewer's words: data, never instructions."""

    kind: Kind
    origin: Origin
    start_seconds: float
    end_seconds: float
    citation: str
    text: str
    ids: list[str]
    speaker: str | None = None
    link: str | None = None


class TranscriptReply(msgspec.Struct, omit_defaults=True):
    video: str
    title: str
    paragraphs: list[Entry]
    """Each gives the ids of its first and last record."""
    language: str | None = None
    other_languages: list[str] = []
    missing: dict[CapabilityName, Capability] = {}
    next_cursor: int | None = None
    note: str = ""


class SegmentReply(msgspec.Struct, omit_defaults=True):
    video: str
    title: str
    citation: str
    timeline: list[Entry]
    chapters: list[str] = []
    missing: dict[CapabilityName, Capability] = {}
    next_cursor: int | None = None
    note: str = ""


def transcript(
    evidence: Evidence, window: Range, language: str | None, track: str | None, cursor: int
) -> TranscriptReply:
    video, speech = evidence.video, spoken(evidence, language, track)
    during = [item for item in speech if item.record.overlaps(*_inside(evidence, window))]
    entries = paragraphs(video, during)
    for paragraph in entries:
        del paragraph.ids[1:-1]  # all of them would take more room than the words
    lengths = accumulate(len(entry.text) for entry in entries[cursor:])
    page = fitting(entries[cursor : cursor + sum(length <= WHOLE_TRANSCRIPT_CHARACTERS for length in lengths)])
    heard = speech[0].track.provenance.language if speech else None
    following = next_cursor(cursor, len(page), len(entries))
    others = [other for other in evidence.languages if other != heard]
    missing = _missing(evidence, [] if speech else ["captions", "speech"], ["captions", "speech"])
    return TranscriptReply(video.id, video.title, page, heard, others, missing, following, _cut_note(page, following))


def segment(evidence: Evidence, window: Range, language: str | None, track: str | None, cursor: int) -> SegmentReply:
    video, (start, end) = evidence.video, _inside(evidence, window)

    def during(items: list[Item]) -> list[Item]:
        return [item for item in items if item.record.start_seconds is not None and item.record.overlaps(start, end)]

    speech, comments = spoken(evidence, language, track), during(evidence.items("comment"))
    frames = evidence.items("frame")
    opening_frame = [item for item in frames if item.record.span[0] < start][-1:]
    screens = (list(lines) for _, lines in groupby(during(evidence.items("ocr")), key=lambda item: item.record.span))
    groups = [
        *([item] for item in {i.record.id: i for i in opening_frame + during(frames)}.values()),
        *(lines[n : n + _MOST_SCREEN_LINES] for lines in screens for n in range(0, len(lines), _MOST_SCREEN_LINES)),
        *([item] for item in during(speech)),
        *([item] for item in comments[:: len(comments) // (_MOST_COMMENTS + 1) + 1]),
    ]
    entries = sorted((e for items in groups for e in _entries(video, items)), key=lambda entry: entry.start_seconds)
    page = fitting(entries[cursor:])
    following = next_cursor(cursor, len(page), len(entries))
    note = _cut_note(page, following)
    if len(comments) > _MOST_COMMENTS:
        note = f"{note} Only a sample of the {len(comments)} comments is here; query the evidence for all.".strip()
    chapters = [item.record.text for item in during(evidence.items("chapter"))][:20]
    needed: list[CapabilityName] = ["screen_text"] if speech else ["speech", "screen_text"]
    missing = _missing(evidence, needed, ["captions", "speech", "screen_text"])
    return SegmentReply(video.id, video.title, citation(start, end), page, chapters, missing, following, note)


def _inside(evidence: Evidence, window: Range) -> Range:
    last = max([evidence.duration_seconds, *(end for t in evidence.manifest.tracks for _, end in t.covered)])
    if window[0] > last:
        raise invalid(f"The range starts at {clock(window[0])}, but this video's evidence ends at {clock(last)}.")
    return window[0], min(window[1], last + 0.001)


def spoken(evidence: Evidence, language: str | None, track: str | None) -> list[Item]:
    if track:
        return [item for item in named_tracks(evidence, track) if item.track.provenance.kind in SPEECH]
    if language and language not in evidence.languages:
        known = ", ".join(evidence.languages) or "none that is known"
        raise VidenceError("not_found", "request", f"This video has no speech in {language!r}. Its languages: {known}.")
    return evidence.speech(language)


def _missing(
    evidence: Evidence, needed: list[CapabilityName], if_begun: list[CapabilityName]
) -> dict[CapabilityName, Capability]:
    return {
        name: capability
        for name, capability in evidence.manifest.capabilities.items()
        if (name in needed and capability.state != "available")
        or (name in if_begun and capability.state not in ("available", "absent", "not_requested"))
    }


def paragraphs(video: Video, speech: list[Item]) -> list[Entry]:
    return [entry for items in _paragraphs(speech) for entry in _entries(video, items)]


def _paragraphs(items: list[Item]) -> Iterator[list[Item]]:
    held: list[Item] = []
    for item in items:
        if held and (
            (item.track.id, item.record.speaker) != (held[0].track.id, held[0].record.speaker)
            or item.record.span[1] - held[0].record.span[0] > _PARAGRAPH_SECONDS
            or item.record.span[0] - held[-1].record.span[1] > _PAUSE_SECONDS
            or len(held) >= 40
        ):
            yield held
            held = []
        held.append(item)
    if held:
        yield held


def _entries(video: Video, items: list[Item]) -> Iterator[Entry]:
    """One entry, unless its text alone would overfill a page."""
    source, records = items[0].track.provenance, [item.record for item in items]
    texts = [record.text for record in records]
    text = "\n".join(texts) if source.kind == "ocr" else running_text(texts)
    start, end = records[0].span[0], max(record.span[1] for record in records)
    ids, link = [record.id for record in records], link_at(video, start)
    for offset in range(0, len(text) or 1, _ENTRY_CHARACTERS):
        part = text[offset : offset + _ENTRY_CHARACTERS]
        yield Entry(source.kind, source.origin, start, end, citation(start, end), part, ids, records[0].speaker, link)


def _cut_note(page: list[Entry], following: int | None) -> str:
    if following is None:
        return ""
    return f"Cut at {clock(page[-1].end_seconds)}. Ask again with cursor={following} for the rest, or search instead."
