"""A transcript as SRT, WebVTT, Markdown or JSON."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import quote

import msgspec

from vidence.errors import VidenceError, invalid
from vidence.evidence.manifest import Video
from vidence.evidence.ranges import Range
from vidence.evidence.view import Evidence, Item
from vidence.exporting.files import ExportReply, write_text
from vidence.reading import records, timeline

Format = Literal["srt", "vtt", "md", "json"]

_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>&#|~$]")


def export_transcript(
    evidence: Evidence,
    path: Path | None,
    form: Format | None,
    window: Range,
    language: str | None,
    track: str | None,
    overwrite: bool,
) -> ExportReply:
    name = form or (path.suffix.lower().removeprefix(".") if path else "srt")
    if name not in get_args(Format):
        raise invalid(f"{path} does not end in .srt, .vtt, .md or .json. Name the format.")
    video, states = evidence.video, evidence.manifest.capabilities
    items = [item for item in timeline.spoken(evidence, language, track) if item.record.overlaps(*window)]
    notes = [
        f"{what}: {state.state}. {state.reason}" for what, state in states.items() if what in ("captions", "speech")
    ]
    if not items:
        raise VidenceError("not_found", "request", f"There is no speech to export. {' '.join(notes)}")
    if name == "json":
        listed = records.records_reply([(video, item, False) for item in items], 0, None)
        text = msgspec.json.format(
            msgspec.json.encode({"video": video, "tracks": listed.tracks, "records": listed.records})
        ).decode()
    else:
        text = "\n\n".join(_markdown(video, items) if name == "md" else _srt(items) if name == "srt" else _vtt(items))
    return write_text(text + "\n", path, overwrite, [note for note in notes if ": partial." in note])


def _srt(items: list[Item]) -> Iterator[str]:
    """SRT has no way to escape anything, so only what would be read as a cue's times is changed."""
    for number, (_, record) in enumerate(items, 1):
        text = f"{record.speaker}: {record.text}" if record.speaker else record.text
        yield f"{number}\n{_times(record.span, ',')}\n{text.replace('-->', '→')}"


def _vtt(items: list[Item]) -> Iterator[str]:
    yield "WEBVTT"
    for _, record in items:
        voice = f"<v {html.escape(' '.join(record.speaker.split()), quote=False)}>" if record.speaker else ""
        yield f"{record.id}\n{_times(record.span, '.')}\n{voice}{html.escape(record.text, quote=False)}"


def _markdown(video: Video, items: list[Item]) -> Iterator[str]:
    yield f"# {_plain(video.title)}"
    origins = ", ".join(dict.fromkeys(item.track.provenance.origin for item in items))
    yield f"`{video.id}` · origin: `{origins}`"
    for entry in timeline.paragraphs(video, items):
        cited = _plain(entry.citation)
        if entry.link:
            cited = f"[{cited}]({quote(entry.link, safe=':/?&=#%')})"
        yield f"{cited} {f'**{_plain(entry.speaker)}:** ' if entry.speaker else ''}{_plain(entry.text)}"


def _plain(text: str) -> str:
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", " ".join(text.split()))


def _times(span: Range, mark: str) -> str:
    def stamp(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{mark}{milliseconds % 1000:03}"

    return " --> ".join(map(stamp, span))
