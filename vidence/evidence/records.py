"""Records, and the provenance that a track states once for all of them."""

import hashlib
from typing import Literal, NamedTuple

import msgspec

from vidence.evidence.ranges import Range

Kind = Literal["caption", "asr", "ocr", "frame", "comment", "chapter", "metadata"]
Origin = Literal[
    "uploader", "platform_asr", "machine_translation", "local_model", "external_model", "file", "viewer"
]  # fmt: skip
Precision = Literal["word", "cue", "sample", "frame", "none"]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the picture."""

SPEECH: tuple[Kind, ...] = ("caption", "asr")
VERBS: dict[Kind, str] = {
    "caption": "said", "asr": "said", "ocr": "shown", "frame": "frame", "comment": "viewer", "chapter": "chapter",
    "metadata": "about",
}  # fmt: skip
"""What people are told that each kind is."""
VIDEO_PREFIX_LENGTH = 6


class Word(NamedTuple):
    start_seconds: float
    text: str


class Record(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One piece of evidence. Indexers leave `id` empty, since it depends on the video."""

    start_seconds: float | None
    end_seconds: float | None
    text: str
    id: str = ""
    speaker: str | None = None
    words: tuple[Word, ...] = ()
    box: Box | None = None
    image: str | None = None
    image_hash: str | None = None
    colours: str | None = None
    likes: int | None = None

    @property
    def span(self) -> Range:
        """An untimed record sorts as the very start."""
        return self.start_seconds or 0.0, self.end_seconds or 0.0

    def overlaps(self, start: float, end: float) -> bool:
        """Ranges that only touch do not overlap; an instant overlaps whatever holds it."""
        first, last = self.span
        if first == last or start == end:
            return first <= end and (last > start or first == start)
        return first < end and last > start


class Provenance(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: Kind
    origin: Origin
    precision: Precision
    language: str | None = None
    model: str | None = None
    settings: dict[str, str] = {}


class Reading(msgspec.Struct, frozen=True):
    """What an indexer found, and the stretches of time that it examined."""

    provenance: Provenance
    records: list[Record]
    covered: list[Range]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def video_key(video_id: str) -> str:
    """A name for the video that is safe on every file system, case-insensitive ones too."""
    return digest(video_id.encode())[:24]


def identified(video_id: str, reading: Reading) -> list[Record]:
    """The reading's records on whole milliseconds, with ids.

    An id opens with the start of its video's key, so that it can be resolved without an index of all ids.
    """
    provenance = reading.provenance
    prefix = video_key(video_id)[:VIDEO_PREFIX_LENGTH]
    context = msgspec.json.encode([video_id, provenance.kind, provenance.origin, provenance.model])
    records = []
    for record in reading.records:
        start = None if record.start_seconds is None else round(record.start_seconds * 1000)
        end = None if record.end_seconds is None else round(record.end_seconds * 1000)
        content = msgspec.json.encode((start, end, record.text, record.speaker, record.box, record.image))
        records.append(
            msgspec.structs.replace(
                record,
                id=prefix + digest(context + content)[:10],
                start_seconds=None if start is None else start / 1000,
                end_seconds=None if end is None else end / 1000,
            )
        )
    return records
