"""Subtitle streams inside a media file."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import av
from av.stream import Disposition
from av.subtitles.subtitle import AssSubtitle

from vidence.evidence.records import Reading, Record
from vidence.indexers.captions.cues import Parsed, cue
from vidence.indexers.captions.lines import ass_plain
from vidence.indexers.captions.reader import as_reading
from vidence.media.container import Media, origin_of

_TEXT_CODECS = {"ass", "mov_text", "srt", "ssa", "subrip", "text", "webvtt"}
_FIELDS_BEFORE_TEXT = 8  # FFmpeg hands every text format over as an ASS event


class Embedded(NamedTuple):
    stream: int
    reading: Reading
    forced: bool


def embedded_captions(media: Media) -> list[Embedded]:
    """Subtitles stored as pictures, as on discs, are left out."""
    with media.open() as container:
        streams = [s for s in container.streams.subtitles if s.codec_context and s.codec_context.name in _TEXT_CODECS]
        cues: dict[int, list[Record]] = defaultdict(list)
        origin = origin_of(container)
        with suppress(av.FFmpegError):  # a file that is cut short keeps the cues before the cut
            for packet in container.demux(tuple(streams)) if streams else ():
                if packet.pts is None or packet.time_base is None:
                    continue
                start = float(packet.pts * packet.time_base) - origin
                end = start + float((packet.duration or 0) * packet.time_base)
                for event in packet.decode():
                    if isinstance(event, AssSubtitle):
                        markup = event.ass.decode(errors="replace").split(",", _FIELDS_BEFORE_TEXT)[-1]
                        cues[packet.stream_index].append(cue(start, end, ass_plain(markup)))
        return [
            Embedded(s.index, as_reading(Parsed(cues[s.index]), s.language), bool(s.disposition & Disposition.forced))
            for s in streams
            if any(record.text for record in cues[s.index])
        ]
