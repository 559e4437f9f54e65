"""A video's manifest: what it is, which tracks it has, and how far each capability got."""

from typing import Literal, get_args

import msgspec

from vidence.errors import BLOCKS, VidenceError
from vidence.evidence.ranges import Range
from vidence.evidence.records import Provenance, digest

FORMAT = 1

CapabilityName = Literal["metadata", "captions", "speech", "frames", "screen_text", "comments", "embeddings"]
State = Literal[
    "available", "partial", "pending", "absent", "not_requested", "unsupported", "auth_required", "blocked", "error"
]  # fmt: skip


class Capability(msgspec.Struct, frozen=True):
    state: State
    reason: str = ""


def state_after(error: VidenceError) -> State:
    """A failure is never recorded as `absent`."""
    if error.code in BLOCKS:
        return "blocked"
    return "auth_required" if error.code == "login_required" else "error"


class Video(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    title: str
    duration_seconds: float | None = None
    url: str | None = None
    uploader: str | None = None
    date: str | None = None
    language: str | None = None


class SourceFile(msgspec.Struct, frozen=True):
    """One of the user's own files, as it was when read. Vidence never changes or removes it."""

    path: str
    role: Literal["media", "captions"]
    sha256: str
    size: int
    modified_ns: int


class Track(msgspec.Struct, omit_defaults=True):
    id: str
    provenance: Provenance
    covered: list[Range]
    sha256: str
    count: int
    finished: list[str] = []
    """Hashes of the source files that were read to their end for this track, or "any" once it covers the video."""
    demoted: bool = False
    """Captions that yield to all other speech: they do not fit the video, or recognition was forced."""


class Vectors(msgspec.Struct, frozen=True):
    """One file of embeddings."""

    model: str
    sha256: str


class Visit(msgspec.Struct, frozen=True):
    """What was learnt from the video's site, so that it need not be asked again."""

    has_sound: bool = True
    has_picture: bool = True
    only_part: bool = False
    """Its address without a part number names nothing else."""
    caption_wishes: list[str] = []
    """The language preferences that its captions have been chosen for."""
    aliases: list[str] = []
    """Hashes of the links that led to it, such as short ones, so that it can be named by them."""


class Manifest(msgspec.Struct):
    video: Video
    files: list[SourceFile] = []
    tags: list[str] = []
    capabilities: dict[CapabilityName, Capability] = msgspec.field(
        default_factory=lambda: dict.fromkeys(get_args(CapabilityName), Capability("not_requested"))
    )
    tracks: list[Track] = []
    retired: list[Track] = []
    """Replaced tracks, kept so that ids already cited still resolve."""
    vectors: list[Vectors] = []
    visit: Visit | None = None


class _Envelope(msgspec.Struct):
    format: int
    sha256: str = ""
    manifest: msgspec.Raw = msgspec.Raw()


def encode_manifest(manifest: Manifest) -> bytes:
    body = msgspec.json.encode(manifest)
    return msgspec.json.encode(_Envelope(FORMAT, digest(body), msgspec.Raw(body)))


def decode_manifest(content: bytes) -> Manifest:
    """Raises ValueError if the bytes are not what was written."""
    envelope = msgspec.json.decode(content, type=_Envelope)
    require_known_format(envelope.format)
    if digest(bytes(envelope.manifest)) != envelope.sha256:
        raise ValueError("its checksum does not match")
    return msgspec.json.decode(envelope.manifest, type=Manifest)


def require_known_format(version: int) -> None:
    if version > FORMAT:
        raise VidenceError(
            "newer_format",
            "store",
            f"This library was written in format {version}, and this release reads up to {FORMAT}. Upgrade Vidence.",
        )
