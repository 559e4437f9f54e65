"""Getting the pictures that a search for similar frames compares."""

from vidence.errors import VidenceError, invalid
from vidence.evidence.records import video_key
from vidence.ingest.workshop import Workshop
from vidence.media.pictures import Image, from_bytes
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

    def stored_image(key: str, sha256: str) -> Image:
        picture = from_bytes(store.folder(key).checked(store.folder(key).image_path(sha256)))
        assert picture is not None  # its hash is right, and it was a JPEG when stored
        return picture

    if frame:
        found = find_records(store, [frame]).get(frame)
        if not (found and found[1].record.image):
            raise VidenceError("not_found", "frames", f"No frame has the id {frame[:40]!r}. Ask for frames to get one.")
        wanted = stored_image(video_key(found[0].id), found[1].record.image)
    else:
        wanted = _from_file(image or "")
    return workshop.catalog.read(lambda index: similar_frames(index, wanted, video, limit, stored_image))


def _from_file(name: str) -> Image:
    path = absolute(name)
    if not path.is_file():
        raise VidenceError("not_found", "frames", f"There is no file at {path}.")
    picture = from_bytes(path.read_bytes()) if path.stat().st_size <= _MAX_IMAGE_BYTES else None
    if picture is None:
        raise VidenceError("bad_media", "frames", f"{path.name} is not a JPEG, PNG or WebP image under 64 MB.")
    return picture
