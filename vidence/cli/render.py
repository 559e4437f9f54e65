"""Replies as text for people."""

from collections.abc import Iterator
from functools import singledispatch
from importlib import import_module
from textwrap import indent
from typing import Any

import msgspec

from vidence.evidence.manifest import Capability, CapabilityName
from vidence.evidence.records import VERBS, Kind
from vidence.ingest.upkeep import CacheReply, ClearReply, VerifyReply
from vidence.ingest.workshop import IngestReply
from vidence.reading.context import ContextReply
from vidence.reading.frames import FrameView
from vidence.reading.records import RecordsReply
from vidence.reading.timeline import SegmentReply, TranscriptReply
from vidence.search.appearances import SimilarReply
from vidence.search.coverage import Searched
from vidence.search.moments import Moment
from vidence.search.quotes import QuoteReply
from vidence.search.searcher import SearchReply
from vidence.timecodes import clock

_NOUNS: dict[Kind, str] = {
    "caption": "captions", "asr": "recognised speech", "ocr": "screen text", "frame": "frames", "comment": "comments",
    "chapter": "chapters", "metadata": "metadata",
}  # fmt: skip


class SavedFrames(msgspec.Struct):
    video: str
    title: str
    frames: list[FrameView]
    notes: list[str]
    images: list[str]
    """Paths."""


class DemoStep(msgspec.Struct):
    command: str
    reply: Any


class DemoReply(msgspec.Struct):
    steps: list[DemoStep]


@singledispatch
def render(reply: object) -> Iterator[str]:
    """The renderings of less common replies are loaded when one turns up."""
    import_module("vidence.cli.render_work")
    if render.dispatch(type(reply)) is render.dispatch(object):
        raise TypeError(f"{type(reply).__name__} has no rendering")
    return render(reply)


@render.register
def _ingest(reply: IngestReply) -> Iterator[str]:
    for video in reply.videos:
        yield f"{video.title}  ({video.video})" + ("" if video.changed else "  already up to date")
        if counts := [
            f"{_NOUNS[kind]} {count}" for kind, count in video.records.items() if count and kind != "metadata"
        ]:
            yield f"  records: {', '.join(counts)}"
        yield from _states(
            {n: c for n, c in video.capabilities.items() if c.state not in ("available", "not_requested")}
        )
        yield from (f"  warning: {warning}" for warning in video.warnings)
    yield from reply.notes


@render.register
def _search(reply: SearchReply) -> Iterator[str]:
    for moment in reply.moments:
        yield from moment_lines(moment)
    if reply.total:
        yield f"{reply.total} in all." + (f" Go on with --cursor {reply.next_cursor}." if reply.next_cursor else "")
    yield {
        "strong": "Confidence: strong.",
        "weak": "Confidence: weak. These may not be what you asked for.",
        "none": "Nothing found.",
    }[reply.confidence]
    yield from _searched(reply.searched)
    yield from reply.notes


@render.register
def _quote(reply: QuoteReply) -> Iterator[str]:
    yield f"{reply.verdict.replace('_', ' ').capitalize()}. {reply.explanation}\n"
    for match in reply.matches:
        yield from moment_lines(match.moment, match.differences)
    yield from _searched(reply.searched)


@render.register
def _similar(reply: SimilarReply) -> Iterator[str]:
    for found in reply.appearances:
        yield f"{found.citation} {found.title}  ({found.video})  likeness {found.likeness:.2f}  {found.ids[0]}"
    yield f"{len(reply.appearances) or 'No'} appearances in {reply.frames_searched} stored frames."


@render.register
def _transcript(reply: TranscriptReply) -> Iterator[str]:
    origins = ", ".join(dict.fromkeys(entry.origin for entry in reply.paragraphs)) or "no speech"
    yield f"{reply.title}  ({reply.video})  {origins}\n"
    yield from (f"{entry.citation} {_spoken(entry.speaker, entry.text)}\n" for entry in reply.paragraphs)
    if reply.other_languages:
        yield f"Also in: {', '.join(reply.other_languages)}."
    yield from _states(reply.missing)


@render.register
def _segment(reply: SegmentReply) -> Iterator[str]:
    yield " ".join([f"{reply.title}  ({reply.video})  {reply.citation}", *reply.chapters])
    for entry in reply.timeline:
        yield labelled(f"{entry.citation} {VERBS[entry.kind]:6} ", _spoken(entry.speaker, entry.text) or entry.ids[0])
    yield from _states(reply.missing)
    yield from filter(None, [reply.note])


@render.register
def _context(reply: ContextReply) -> Iterator[str]:
    yield f"{reply.title}  ({reply.video})"
    yield "  " + " · ".join(filter(None, [clock(reply.duration_seconds), reply.uploader, reply.date, *reply.languages]))
    yield from (f"  {place}" for place in filter(None, [reply.url, *reply.files, ", ".join(reply.tags)]))
    if reply.description:
        yield "\n" + indent(reply.description, "  ")
    if reply.chapters or reply.outline:
        yield "\nChapters" if reply.chapters else "\nOutline, from its words"
    yield from (f"  {chapter.citation} {chapter.title}" for chapter in reply.chapters)
    yield from (f"  {section.citation} {', '.join(section.key_terms)}" for section in reply.outline)
    if reply.comments:
        yield "\nViewers' comments"
    yield from (labelled(f"  {c.likes:6} likes  ", f"{c.citation or ''} {c.text}".strip()) for c in reply.comments)
    yield "\nEvidence"
    yield from _states(reply.capabilities)
    if reply.largest_frame_gap_seconds is not None:
        yield f"  largest gap between frames: {reply.largest_frame_gap_seconds} s"
    yield "\nTracks"
    for track in reply.tracks:
        details = ", ".join(filter(None, [track.origin, track.language, track.model, track.settings.get("file")]))
        yield f"  {track.id}  {track.kind:8} {track.records:6}  {details}"


@render.register
def _records(reply: RecordsReply) -> Iterator[str]:
    for record in reply.records:
        label = f"{record.id} {record.citation or '':13} {record.kind:8} {record.origin:12} "
        yield labelled(label, _spoken(record.speaker, record.text) + ("  (superseded)" if record.superseded else ""))
    yield from (f"No record has the id {name}." for name in reply.unknown_ids)
    if reply.next_cursor:
        yield f"{reply.total} in all. Go on with --cursor {reply.next_cursor}."


@render.register
def _frames(reply: SavedFrames) -> Iterator[str]:
    for frame in reply.frames:
        yield f"{frame.seconds:9.3f} s  {frame.id}  {reply.images[frame.image]}  {frame.quality or ''}".rstrip()
        yield from (f"    {line.text}" for line in frame.text or ())
    yield from reply.notes


@render.register
def _cache(reply: CacheReply) -> Iterator[str]:
    for video in reply.videos:
        length = clock(video.duration_seconds or 0)
        yield f"{video.video:28} {length:>8} {size(video.bytes):>9}  {video.damage or video.title}"
    sizes = f"{size(reply.total_bytes)}, of which the catalog is {size(reply.catalog_bytes)}"
    yield f"{_count(reply.total_videos, 'video')} in {reply.home}: {sizes}."


@render.register
def _clear(reply: ClearReply) -> Iterator[str]:
    yield f"Cleared {_count(reply.cleared_videos, 'video')} and freed {size(reply.freed_bytes)}."


@render.register
def _verify(reply: VerifyReply) -> Iterator[str]:
    yield from (f"{damage.video or 'catalog'}: {damage.message}" for damage in reply.damage)
    yield from reply.warnings
    yield f"{_count(reply.videos, 'video')}, {'no damage' if reply.ok else _count(len(reply.damage), 'fault')}."


@render.register
def _demo(reply: DemoReply) -> Iterator[str]:
    for step in reply.steps:
        yield f"\n$ {step.command}"
        yield from render(step.reply)


def moment_lines(moment: Moment, differences: list[str] | None = None) -> Iterator[str]:
    yield (
        f"{moment.citation} {moment.title}" + (f" › {moment.chapter}" if moment.chapter else "") + f"  ({moment.video})"
    )
    for quote in moment.quotes:
        yield labelled(f"  {VERBS[quote.kind]:6} ", f"{_spoken(quote.speaker, quote.text)}  ({quote.origin})")
    yield from (f"  differs: {difference}" for difference in differences or ())
    if loosely := [how.replace("_", " ") for how in moment.matched if how not in ("words", "phrase")]:
        yield f"  matched by {', '.join(loosely)}"
    yield f"  {moment.link}\n" if moment.link else ""


def _searched(searched: Searched) -> Iterator[str]:
    kinds = ", ".join(_NOUNS[kind] for kind in searched.kinds) or "nothing"
    yield f"Searched {kinds} in {_count(searched.videos, 'video')}."
    lacking = [f"{s.capability} ({s.state}) in {s.videos}".replace("_", " ") for s in searched.missing]
    if lacking:
        yield f"Missing: {'; '.join(lacking)}."
    if searched.damaged_videos:
        yield f"Left out as damaged: {searched.damaged_videos}. Run `vidence cache verify`."


def _states(capabilities: dict[CapabilityName, Capability]) -> Iterator[str]:
    for name, capability in capabilities.items():
        yield f"  {name}: {capability.state}".replace("_", " ") + (
            f". {capability.reason}" if capability.reason else ""
        )


def labelled(label: str, text: str) -> str:
    return label + text.replace("\n", "\n" + " " * len(label))


def _spoken(speaker: str | None, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + "s" * (number != 1)


def size(amount: float) -> str:
    for unit in ("B", "kB", "MB"):
        if amount < 1000:
            return f"{amount:.{0 if unit == 'B' else 1}f} {unit}"
        amount /= 1000
    return f"{amount:.1f} GB"
