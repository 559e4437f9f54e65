"""The images of a result, drawn from its stored frames."""

from typing import NamedTuple

from vidence.analysis.requests import Detail
from vidence.analysis.results import Analysis, AnalysisBatch, Item, Outcome
from vidence.evidence.records import video_key
from vidence.ingest.workshop import Workshop
from vidence.reading.frames import IMAGE_BYTES
from vidence.reading.records import find_records

SIDES: dict[Detail, int] = {"low": 640, "default": 1280}
_MOST_SEPARATE = 6


class _Shown(NamedTuple):
    video: str
    frames: list[Item]
    side: int


def drawn(workshop: Workshop, outcome: Outcome) -> Outcome:
    """A few frames come one by one, and many as contact sheets, with one video to a sheet."""
    shown = [one for one in _shown(outcome) if one.frames]
    if not shown:
        return outcome
    from vidence.ingest.looking import stored_image, tile_label
    from vidence.media.pictures import Image, fitted
    from vidence.media.sheets import TILES_ON_A_SHEET, contact_sheet, jpeg_within

    each = 1 if sum(len(one.frames) for one in shown) <= _MOST_SEPARATE else TILES_ON_A_SHEET
    images: list[Image] = []
    for video, frames, side in shown:
        records = find_records(workshop.store, [frame.id for frame in frames])
        frames = [frame for frame in frames if frame.id in records]
        for first in range(0, len(frames), each):
            tiles = []
            for frame in frames[first : first + each]:
                image = stored_image(workshop.store, video_key(video), records[frame.id][1].record.image or "")
                tiles.append((tile_label(frame.start_seconds or 0.0), fitted(image, side)))
                frame.image = len(images)
            images.append(contact_sheet(tiles) if each > 1 else tiles[0][1])
    outcome.images = [jpeg_within(image, 2000, IMAGE_BYTES // len(images)) for image in images]
    return outcome


def _shown(outcome: Outcome) -> list[_Shown]:
    def frames(items: list[Item]) -> list[Item]:
        return [item for item in items if item.kind == "frame"]

    if isinstance(outcome, AnalysisBatch):
        return [one for result in outcome.results for one in _shown(result)]
    if isinstance(outcome, Analysis):
        side = SIDES[outcome.request.media_detail]
        return [_Shown(outcome.video.id, frames(outcome.evidence), side)] if outcome.video else []
    return [_Shown(lead.video.id, frames(lead.evidence), SIDES["default"]) for lead in outcome.leads]
