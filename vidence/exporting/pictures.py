"""A range as a clip, and a video's slides as images."""

from fractions import Fraction
from pathlib import Path

from vidence.errors import VidenceError, invalid
from vidence.evidence.ranges import Range
from vidence.evidence.records import video_key
from vidence.evidence.view import Evidence
from vidence.exporting.files import ExportReply, writing
from vidence.ingest.looking import Look
from vidence.ingest.workshop import Workshop
from vidence.media.clips import Style, write_clip
from vidence.media.pictures import Image
from vidence.progress import Progress, Reporter
from vidence.reading.slides import slides
from vidence.sources.quality import quality_of, shortfall
from vidence.timecodes import clock

MAX_CLIP_SECONDS = 3600


def export_clip(look: Look, window: Range, path: Path, overwrite: bool, report: Reporter) -> ExportReply:
    (start, end), duration = window, look.evidence.duration_seconds
    if not start < min(end, duration) or end > duration + 1:
        raise invalid(f"A clip needs a start before its end, inside the video, which lasts {clock(duration)}.")
    if end - start > MAX_CLIP_SECONDS:
        raise VidenceError("too_large", "request", "A clip is an hour at most. Export it in parts.")
    if path.suffix.lower() not in (".mp4", ".m4a"):
        raise invalid("A clip is an MP4 file. Give a name that ends in .mp4.")

    def finish(image: Image, seconds: float) -> Image:
        report(Progress(path.name, "clip", (seconds - start) / (end - start)))
        return image

    with writing(path, overwrite) as file:
        picture, sound = look.openers(start, with_sound=True)
        found = picture((start, start)).probe()
        fps = Fraction(min(60.0, found.fps or 30.0)).limit_denominator(1001)
        style = Style(7680, fps, 20, 48_000, 2)
        write_clip(file, [(start, min(end, duration))], picture if found.has_picture else None, sound, style, finish)
    obtained = quality_of(*found.picture_size, found.fps)
    notes = [f"The picture is {obtained}.", *shortfall(obtained, look.quality, False)] if found.has_picture else []
    return ExportReply([str(path)], notes)


def export_slides(workshop: Workshop, evidence: Evidence, folder: Path, overwrite: bool) -> ExportReply:
    """Named by number and time, never by a slide's own words."""
    found, state = slides(evidence), evidence.manifest.capabilities["screen_text"]
    if not found:
        advice = "" if state.state in ("available", "absent") else " Ingest it with its screen."
        raise VidenceError("not_found", "frames", f"No slides were seen: screen text is {state.state}.{advice}")
    stored, images = (
        workshop.store.folder(video_key(evidence.video.id)),
        {r.id: r.image for _, r in evidence.items("frame")},
    )
    paths = [
        folder / f"slide-{n:03}-{clock(slide.start_seconds).replace(':', '-')}.jpg" for n, slide in enumerate(found, 1)
    ]
    for slide, path in zip(found, paths, strict=True):
        with writing(path, overwrite) as file:
            file.write(stored.checked(stored.image_path(images[slide.id] or "")))
    return ExportReply(list(map(str, paths)), [state.reason] * (state.state == "partial"))
