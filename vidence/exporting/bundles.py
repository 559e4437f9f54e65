"""One video's evidence as a ZIP file, for another library to verify and take in."""

import io
import re
import zipfile
import zlib
from pathlib import Path

import msgspec

from vidence.addresses import storable
from vidence.errors import VidenceError
from vidence.evidence.manifest import Manifest, Track, decode_manifest, encode_manifest
from vidence.evidence.records import VIDEO_PREFIX_LENGTH, Record, digest, video_key
from vidence.evidence.store import cleared_meanwhile
from vidence.exporting.files import ExportReply, writing
from vidence.indexers.captions.cues import LATEST_SECONDS
from vidence.ingest.batch import Done
from vidence.ingest.workshop import Workshop
from vidence.media.container import MAX_PIXELS
from vidence.media.pictures import from_bytes, stated_pixels
from vidence.sources.platforms import watch_url

MAX_BYTES = 2 << 30
_MAX_MEMBER_BYTES = 256 << 20
_MANIFEST = "manifest.json"
_VIDEO_ID = re.compile(r"(youtube|bilibili|web|file|transcript|live):[\w:-]{1,64}", re.ASCII)


def export_bundle(workshop: Workshop, key: str, path: Path, overwrite: bool) -> ExportReply:
    """The paths of the user's files and their tags are private, and embeddings are quick to make again."""
    folder = workshop.store.folder(key)
    with workshop.store.lock(key), writing(path, overwrite) as file, zipfile.ZipFile(file, "w") as bundle:
        manifest = folder.manifest()
        if manifest is None:
            raise cleared_meanwhile(key)
        manifest = msgspec.structs.replace(manifest, files=[], tags=[], vectors=[], visit=None)
        for track in [*manifest.tracks, *manifest.retired]:
            if (model := track.provenance.model) and Path(model).is_absolute():
                track.provenance = msgspec.structs.replace(track.provenance, model=Path(model).name)
        for name, capability in manifest.capabilities.items():
            if capability.state == "error" or name == "embeddings":  # their reasons may name a path
                manifest.capabilities[name] = msgspec.structs.replace(capability, reason="")
        bundle.writestr(_MANIFEST, encode_manifest(manifest), zipfile.ZIP_DEFLATED)
        for stored in sorted(folder.listed_files(manifest)):
            packing = zipfile.ZIP_STORED if stored.suffix == ".jpg" else zipfile.ZIP_DEFLATED
            bundle.writestr(stored.name, folder.checked(stored), packing)
    return ExportReply([str(path)])


def import_bundle(workshop: Workshop, path: Path, tags: list[str]) -> Done:
    """Nothing is stored unless all of it is sound. What the library holds of the video already is kept."""
    try:
        with zipfile.ZipFile(path) as bundle:
            sizes = [member.file_size for member in bundle.infolist()]
            if sum(sizes) > MAX_BYTES or max(sizes, default=0) > _MAX_MEMBER_BYTES:
                raise VidenceError(
                    "too_large", "source", f"{path.name} unpacks to over 2 GB, or holds a file over 256 MB."
                )
            theirs = decode_manifest(bundle.read(_MANIFEST))
            files = _verified_files(bundle, theirs)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        message = f"{path.name} is not a sound Vidence bundle: {error}. Ask for it to be exported again."
        raise VidenceError("damaged", "source", message) from error
    video = msgspec.structs.replace(theirs.video, url=watch_url(theirs.video.id) or storable(theirs.video.url))
    with workshop.store.edit(video.id, create=video) as edit:
        own = {track.id: track for track in edit.manifest.tracks}
        new = [track for track in theirs.tracks if track.id not in own]
        # Where both have a track, the library's own stays in view, and the bundle's ids resolve all the same.
        known = {track.sha256 for track in [*own.values(), *edit.manifest.retired, *new]}
        earlier = [track for track in [*theirs.tracks, *theirs.retired] if track.sha256 not in known]
        if new or earlier:
            edit.adopt(new, files)
            edit.manifest.retired += earlier
        for name, capability in theirs.capabilities.items():
            if name != "embeddings" and capability.state != "not_requested" and not edit.has_evidence(name):
                edit.set_state(name, capability.state, capability.reason)
        edit.add_tags(tags)
    return Done(video.id, str(path), edit.committed, [])


def _verified_files(bundle: zipfile.ZipFile, manifest: Manifest) -> dict[str, bytes]:
    """Raises ValueError or KeyError. Hashes show that nothing was damaged, but not who made it."""
    video, files = manifest.video, {}
    if not (_VIDEO_ID.fullmatch(video.id) and 0 <= (video.duration_seconds or 0) <= 1e7):
        raise ValueError("its video's id or length is malformed")

    def verified(sha256: str, suffix: str) -> bytes:
        content = files[sha256 + suffix] = bundle.read(sha256 + suffix)
        if digest(content) != sha256:
            raise ValueError(f"{sha256[:64]}{suffix} does not match its hash")
        return content

    for track in [*manifest.tracks, *manifest.retired]:
        records = msgspec.json.decode(verified(track.sha256, ".json"), type=list[Record])
        spans = [*track.covered, *(record.span for record in records)]
        if len(records) != track.count or not all(0 <= start <= end <= LATEST_SECONDS for start, end in spans):
            raise ValueError("a track's count or times are wrong")
        for record in records:
            _check_record(video.id, track, record)
            if record.image and f"{record.image}.jpg" not in files:
                jpeg = verified(record.image, ".jpg")
                if not 0 < stated_pixels(io.BytesIO(jpeg)) <= MAX_PIXELS or from_bytes(jpeg) is None:
                    raise ValueError("a frame is not a picture")
    return files


def _check_record(video_id: str, track: Track, record: Record) -> None:
    if not re.fullmatch(video_key(video_id)[:VIDEO_PREFIX_LENGTH] + "[0-9a-f]{10}", record.id):
        raise ValueError("a record belongs to another video")
    looks = re.fullmatch("[0-9a-f]{64} [0-9a-f]{54}", f"{record.image_hash} {record.colours}")
    if bool(record.image and looks) != (track.provenance.kind == "frame"):
        raise ValueError("a frame is malformed")
