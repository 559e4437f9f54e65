"""Getting the pictures that a search for similar frames compares."""

from functools import partial
from pathlib import Path

from vidence.errors import VidenceError, invalid
from vidence.evidence.records import video_key
from vidence.ingest.looking import stored_image
from vidence.ingest.workshop import Workshop
from vidence.media.container import MAX_PIXELS
from vidence.media.pictures import Image, from_bytes, stated_pixels
from vidence.reading.records import find_records
from vidence.search.appearances import SimilarReply
from vidence.search.similar import similar_frames
from vidence.sources.files import absolute

_MAX_IMAGE_BYTES = 64 << 20


def find_similar(
    workshop: Workshop, frame: str | None, image: str | None, video: str | None, limit: int
) -> SimilarReply:
    if bool(frame) == bool(image):
        raise invalid("Give either a frame's id or the path of an image file.")
    store = workshop.store

    if frame:
        found = find_records(store, [frame]).get(frame)
        if not (found and found[1].record.image):
            raise VidenceError("not_found", "frames", f"No frame has the id {frame[:40]!r}. Ask for frames to get one.")
        wanted = stored_image(store, video_key(found[0].id), found[1].record.image)
    else:
        wanted = _from_file(workshop.guard.require(absolute(image or "")))
    return workshop.catalog.read(
        lambda index: similar_frames(index, wanted, video, limit, partial(stored_image, store))
    )


def _from_file(path: Path) -> Image:
    if not path.is_file():
        raise VidenceError("not_found", "frames", f"There is no file at {path}.")
    pixels = stated_pixels(path)
    if path.stat().st_size > _MAX_IMAGE_BYTES or pixels > MAX_PIXELS:
        raise VidenceError("too_large", "frames", f"{path.name} is over the limit of 64 MB or 8192 by 8192 pixels.")
    picture = from_bytes(path.read_bytes()) if pixels else None
    if picture is None:
        raise VidenceError("bad_media", "frames", f"{path.name} is not a JPEG, PNG or WebP image.")
    return picture
