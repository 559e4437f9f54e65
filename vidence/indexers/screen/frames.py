"""A picture as a record."""

from vidence.evidence.records import Record, digest
from vidence.media.fingerprint import fingerprint
from vidence.media.pictures import Picture


def frame_record(picture: Picture, jpeg: bytes) -> Record:
    image_hash, colours = fingerprint(picture.image)
    return Record(
        picture.start_seconds, picture.end_seconds, "", image=digest(jpeg), image_hash=image_hash, colours=colours
    )
