"""From whatever a caller calls a video to its place in the library."""

from contextlib import suppress

from vidence.errors import VidenceError
from vidence.evidence.records import video_key
from vidence.ingest.workshop import Workshop
from vidence.search.index import Index
from vidence.sources.files import absolute, describe, is_captions, is_media
from vidence.sources.platforms import possible_ids


def resolve(workshop: Workshop, name: str) -> str:
    """The key of the video with this id, bare platform id, address, path or title."""
    name = name.encode(errors="replace").decode().strip()
    for video_id in possible_ids(name):
        if workshop.store.stamp(video_key(video_id)) or workshop.store.folder(video_key(video_id)).path.exists():
            return video_key(video_id)
    found = workshop.catalog.read(lambda index: _by_path(index, name) or _by_title(index, name))
    if len(found) > 1:
        listed = ", ".join(list(found.values())[:10])
        raise VidenceError(
            "ambiguous_video", "request", f"{len(found)} videos are called {name!r}. Use an id: {listed}."
        )
    if not found and name not in workshop.store.keys():
        message = f"No video in the library is called {name[:200]!r}. List the cache to see them, or ingest it first."
        raise VidenceError("not_found", "request", message)
    return next(iter(found), name)


def _by_title(index: Index, name: str) -> dict[str, str]:
    found = index.videos_called(name)
    return {key: found[key] for key in found if key in index.damaged or not index.cards[key].is_vacated} or found


def _by_path(index: Index, name: str) -> dict[str, str]:
    """By content where the file still exists, so that a moved file is found and an overwritten one is not."""
    with suppress(OSError, ValueError):
        path = absolute(name)
        known = index.files_at(str(path))
        ids = [video for video, _ in known[-1:]]
        if path.is_file() and (is_media(path) or any(file.role == "media" for _, file in known)):
            sha256 = describe(path, "media", (file for _, file in known)).sha256
            ids = [video for video, file in known if file.sha256 == sha256][-1:] or [f"file:{sha256[:16]}"]
        elif not ids and is_captions(path) and path.is_file():
            ids = [f"transcript:{describe(path, 'captions').sha256[:16]}"]
        return index.videos_with_id(*ids)
    return {}
