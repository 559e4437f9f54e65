"""What there is to know about a video before reading it."""

from itertools import pairwise

import msgspec

from vidence.evidence.citing import link_at
from vidence.evidence.manifest import Capability, CapabilityName
from vidence.evidence.records import Origin
from vidence.evidence.view import Evidence, in_time_order
from vidence.reading.budget import clipped, fitting
from vidence.reading.comments import CommentView, top_comments
from vidence.reading.outline import Section, outline
from vidence.reading.records import TrackView, track_view
from vidence.timecodes import citation


class ChapterView(msgspec.Struct, omit_defaults=True):
    id: str
    origin: Origin
    start_seconds: float
    end_seconds: float
    citation: str
    title: str
    link: str | None = None


class ContextReply(msgspec.Struct, omit_defaults=True, kw_only=True):
    video: str
    title: str
    duration_seconds: float
    url: str | None = None
    uploader: str | None = None
    date: str | None = None
    description: str | None = None
    files: list[str] = []
    tags: list[str] = []
    languages: list[str] = []
    transcript_characters: int
    largest_frame_gap_seconds: float | None = None
    capabilities: dict[CapabilityName, Capability]
    chapters: list[ChapterView] = []
    outline: list[Section] = []
    """Worked out from the video's words when it has no chapters. It is a guide, not evidence."""
    comments: list[CommentView] = []
    tracks: list[TrackView]
    note: str = ""


def context(evidence: Evidence) -> ContextReply:
    video, manifest, speech = evidence.video, evidence.manifest, evidence.speech()
    chapters = [
        ChapterView(
            c.id, track.provenance.origin, *c.span, citation(*c.span), clipped(c.text, 200), link_at(video, c.span[0])
        )
        for track, c in evidence.items("chapter")
    ]
    shown_chapters, tracks = fitting(chapters, 15_000), fitting(map(track_view, manifest.tracks), 8_000)
    described = [item.record.text for item in evidence.items("metadata")]
    frames = [item.record.span[0] for item in evidence.items("frame")]
    gaps = [later - earlier for earlier, later in pairwise([0.0, *frames, evidence.duration_seconds])]
    cut = len(shown_chapters) < len(chapters) or len(tracks) < len(manifest.tracks)
    return ContextReply(
        video=video.id,
        title=video.title,
        duration_seconds=evidence.duration_seconds,
        url=video.url,
        uploader=video.uploader,
        date=video.date,
        description=clipped(described[-1].partition("\n")[2], 1500) or None if described else None,
        files=fitting((file.path for file in manifest.files), 3000),
        tags=manifest.tags[:50],
        languages=evidence.languages,
        transcript_characters=sum(len(item.record.text) for item in speech),
        largest_frame_gap_seconds=round(max(gaps), 1) if frames else None,
        capabilities=manifest.capabilities,
        chapters=shown_chapters,
        outline=[] if chapters else outline([item.record for item in in_time_order(speech + evidence.items("ocr"))]),
        comments=top_comments(evidence),
        tracks=tracks,
        note="There are more chapters or tracks than fit here. Query the evidence for the rest." if cut else "",
    )
