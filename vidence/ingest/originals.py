"""Getting at a stored video's picture and sound again: from the user's file, or else from its site."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vidence.evidence.manifest import Manifest
from vidence.ingest.footage import local_media
from vidence.ingest.workshop import Workshop
from vidence.sources.files import describe

if TYPE_CHECKING:
    from vidence.media.container import Media


def intact_files(workshop: Workshop, manifest: Manifest) -> list[Path]:
    """The user's media files that are still what was ingested."""
    found = []
    for file in manifest.files:
        path = Path(file.path)
        with suppress(OSError):
            if (
                file.role == "media"
                and workshop.guard.allows(path)
                and describe(path, "media", [file]).sha256 == file.sha256
            ):
                found.append(path)
    return found


def playable_file(workshop: Workshop, manifest: Manifest) -> Path | None:
    """A video rather than its extracted sound, where there are both."""
    return max(intact_files(workshop, manifest), key=lambda path: path.stat().st_size, default=None)


def local_picture(workshop: Workshop, manifest: Manifest) -> "Media | None":
    """A platform's video may have been downloaded as one file of sound and another of picture."""
    found = list(map(local_media, intact_files(workshop, manifest)))
    return next((media for media in found if len(found) == 1 or media.probe().has_picture), None)
