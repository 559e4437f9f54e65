"""One video's folder: where each file lies, and reading it with its hash checked."""

from pathlib import Path

import msgspec

from vidence.errors import VidenceError
from vidence.evidence.manifest import Manifest, Track, Vectors, decode_manifest
from vidence.evidence.records import Record, digest

_RECORDS = msgspec.json.Decoder(list[Record])


class VideoFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest_path = path / "manifest.json"

    def track_path(self, track: Track) -> Path:
        return self.path / f"{track.sha256}.json"

    def image_path(self, sha256: str) -> Path:
        return self.path / f"{sha256}.jpg"

    def vectors_path(self, vectors: Vectors) -> Path:
        return self.path / f"{vectors.sha256}.npy"

    def manifest(self) -> Manifest | None:
        try:
            return decode_manifest(self.manifest_path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise self.damaged(self.manifest_path, f"is unreadable ({error})") from error

    def records(self, track: Track) -> list[Record]:
        return _RECORDS.decode(self.checked(self.track_path(track)))

    def checked(self, path: Path) -> bytes:
        """The content of a file that is named after its hash."""
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            raise self.damaged(path, "is missing") from None
        if digest(content) != path.stem:
            raise self.damaged(path, "does not match its hash")
        return content

    def listed_files(self, manifest: Manifest) -> set[Path]:
        """Every content-hashed file that the manifest refers to."""
        tracks = manifest.tracks + manifest.retired
        frames = [record for track in tracks if track.provenance.kind == "frame" for record in self.records(track)]
        return {
            *map(self.track_path, tracks),
            *map(self.vectors_path, manifest.vectors),
            *(self.image_path(frame.image) for frame in frames if frame.image),
        }

    def damaged(self, path: Path, fault: str) -> VidenceError:
        return VidenceError(
            "damaged",
            "store",
            f"{path} {fault}. Restore it from a backup, or run `vidence cache clear {self.path.name}` "
            "and ingest the video again.",
        )
