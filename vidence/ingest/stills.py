"""A picture to stand for a moment, at once: what is stored, or else the user's own file. No site is asked."""

from contextlib import suppress

from vidence.errors import VidenceError
from vidence.evidence.records import video_key
from vidence.evidence.view import Evidence
from vidence.ingest.looking import stored_before, stored_image
from vidence.ingest.originals import local_picture
from vidence.ingest.workshop import Workshop
from vidence.media.pictures import fitted, pictures_at, to_jpeg


def still(workshop: Workshop, evidence: Evidence, seconds: float, side: int) -> bytes | None:
    if frame := stored_before(evidence, seconds):
        return to_jpeg(fitted(stored_image(workshop.store, video_key(evidence.video.id), frame.image or ""), side))
    with suppress(VidenceError):
        if media := local_picture(workshop, evidence.manifest):
            for _, picture in pictures_at(media, [seconds]):
                return to_jpeg(fitted(picture.image, side))
    return None
