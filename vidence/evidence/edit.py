"""Changes to one video, gathered in memory until the store commits them together."""

import re
from pathlib import Path

import msgspec

from vidence.errors import VidenceError
from vidence.evidence.folder import VideoFolder
from vidence.evidence.manifest import Capability, CapabilityName, Manifest, SourceFile, State, Track, Vectors
from vidence.evidence.ranges import merged
from vidence.evidence.records import Reading, Record, digest, identified

_UNEMBEDDED = "They come last in an ingest. Running it again, or `vidence cache rebuild`, computes them."


class Edit:
    def __init__(self, folder: VideoFolder, manifest: Manifest) -> None:
        self.manifest = manifest
        self.new_files: dict[Path, bytes | Path] = {}
        self.committed = False
        self._folder = folder

    def track(self, slot: str) -> Track | None:
        """A slot names where a track came from, such as a file or a model. Each holds one track."""
        return next((track for track in self.manifest.tracks if track.id == self._track_id(slot)), None)

    def replace_track(self, slot: str, reading: Reading) -> Track:
        """Fill the slot with this reading alone. What it held before is retired."""
        old = self.track(slot)
        new = self._put(slot, reading, identified(self.manifest.video.id, reading))
        if old and old.sha256 != new.sha256 and old not in self.manifest.retired:
            self.manifest.retired.append(old)
        return new

    def extend_track(self, slot: str, reading: Reading) -> Track:
        """Add this reading to what the slot holds."""
        records = identified(self.manifest.video.id, reading)
        old = self.track(slot)
        if old is None:
            return self._put(slot, reading, records)
        whole = msgspec.structs.replace(reading, covered=old.covered + reading.covered)
        new = self._put(slot, whole, self._folder.records(old) + records)
        new.finished = old.finished
        return new

    def adopt(self, tracks: list[Track], files: dict[str, bytes]) -> None:
        """Take in tracks that were made for this video in another library, with the files that they list."""
        for name, content in files.items():
            if not re.fullmatch(rf"{digest(content)}\.(json|jpg)", name):
                raise VidenceError(
                    "damaged", "store", "A file from another machine does not match its hash. Try again."
                )
            self.new_files[self._folder.path / name] = content
        own = {track.id: track for track in self.manifest.tracks}
        self.manifest.retired += [own[new.id] for new in tracks if new.id in own and own[new.id].sha256 != new.sha256]
        self.manifest.tracks = list((own | {track.id: track for track in tracks}).values())
        self.set_state("embeddings", "pending", _UNEMBEDDED)

    def retire_track(self, slot: str) -> None:
        if track := self.track(slot):
            self.manifest.tracks.remove(track)
            self.manifest.retired.append(track)

    def add_image(self, sha256: str, jpeg: bytes | Path) -> None:
        self.new_files[self._folder.image_path(sha256)] = jpeg

    def add_vectors(self, model: str, content: bytes) -> None:
        vectors = Vectors(model, digest(content))
        self.new_files[self._folder.vectors_path(vectors)] = content
        if vectors not in self.manifest.vectors:
            self.manifest.vectors.append(vectors)

    def add_file(self, file: SourceFile) -> None:
        if file not in self.manifest.files:
            self.manifest.files = [known for known in self.manifest.files if known.path != file.path] + [file]

    def add_tags(self, tags: list[str]) -> None:
        self.manifest.tags = list(dict.fromkeys(self.manifest.tags + tags))

    def set_state(self, name: CapabilityName, state: State, reason: str = "") -> None:
        self.manifest.capabilities[name] = Capability(state, reason)

    def has_evidence(self, name: CapabilityName) -> bool:
        return self.manifest.capabilities[name].state in ("available", "partial")

    def _track_id(self, slot: str) -> str:
        return digest(f"{self.manifest.video.id}\n{slot}".encode())[:8]

    def _put(self, slot: str, reading: Reading, records: list[Record]) -> Track:
        distinct = sorted({record.id: record for record in records}.values(), key=lambda r: r.start_seconds or 0.0)
        content = msgspec.json.encode(distinct)
        covered = merged((round(start, 3), round(end, 3)) for start, end in reading.covered)
        track = Track(self._track_id(slot), reading.provenance, covered, digest(content), len(distinct))
        self.new_files[self._folder.track_path(track)] = content
        tracks = {old.id: old for old in self.manifest.tracks}
        unchanged = track.id in tracks and tracks[track.id].sha256 == track.sha256
        if distinct and not unchanged and reading.provenance.kind != "frame":
            self.set_state("embeddings", "pending", _UNEMBEDDED)
        self.manifest.tracks = list((tracks | {track.id: track}).values())
        return track
