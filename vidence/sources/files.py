"""The user's own files: finding them, identifying them, and seeing which belong together."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from vidence.errors import VidenceError
from vidence.evidence.manifest import SourceFile
from vidence.guard import Guard
from vidence.languages import base_language

CAPTION_SUFFIXES = frozenset(".ass .dfxp .json .json3 .lrc .sbv .srt .srv1 .srv3 .ssa .ttml .vtt .xml".split())
_VIDEO_SUFFIXES = (
    ".3gp .asf .avi .f4v .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .rm .rmvb .ts .vob .webm .wmv"
)
_AUDIO_SUFFIXES = ".aac .ac3 .aif .aiff .amr .ape .caf .flac .m4a .m4b .mka .mp3 .oga .ogg .opus .wav .weba .wma"
MEDIA_SUFFIXES = frozenset(f"{_VIDEO_SUFFIXES} {_AUDIO_SUFFIXES}".split())

_INFO_SUFFIX = ".info.json"
_NOT_CAPTIONS = (_INFO_SUFFIX, ".live_chat.json")
_LABELS = {
    "auto",
    "cc",
    "danmaku",
    "default",
    "forced",
    "orig",
    "sc",
    "sdh",
    "tc",
    "transcript",
    "简体",
    "繁体",
    "双语",
}


class CaptionName(NamedTuple):
    """What a caption file's name says: `talk.en-US.forced.srt`."""

    stems: list[str]
    """The names that its video may have, the fullest first."""
    language_tag: str | None
    forced: bool
    """It has only signs and foreign lines, and is no transcript."""


class Neighbours:
    """Each folder is listed once, however many of its files are asked about."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._folders: dict[Path, dict[str, list[Path]]] = {}

    def media_of(self, captions: Path) -> Path | None:
        """A video rather than its extracted sound, where there are both."""
        for stem in caption_name(captions).stems:
            if media := [path for path in self._named(captions.parent, stem) if is_media(path)]:
                return min(media, key=lambda path: path.suffix.lower() in _AUDIO_SUFFIXES.split())
        return None

    def info_of(self, file: Path) -> Path | None:
        stems = [file.stem] if is_media(file) else caption_name(file).stems
        named = (path for stem in stems for path in self._named(file.parent, stem))
        return next((path for path in named if path.name.endswith(_INFO_SUFFIX)), None)

    def captions_of(self, media: Path) -> list[Path]:
        named = [*self._named(media.parent, media.stem), *self._named(media.parent, media.name)]
        captions = sorted({path for path in named if is_captions(path)})
        # `talk.de.srt` belongs to `talk.de.mp4`, if there is one, and not to `talk.mp4`.
        return [path for path in captions if (self.media_of(path) or media).stem == media.stem]

    def _named(self, folder: Path, stem: str) -> list[Path]:
        if folder not in self._folders:
            self._folders[folder] = defaultdict(list)
            for path in sorted(filter(self._guard.allows, folder.iterdir())):
                if is_captions(path):
                    stems = caption_name(path).stems
                else:
                    stems = [path.name.removesuffix(_INFO_SUFFIX)] + [path.stem] * is_media(path)
                for name in stems:
                    self._folders[folder][name].append(path)
        return self._folders[folder].get(stem, [])


def is_media(path: Path) -> bool:
    return path.suffix.lower() in MEDIA_SUFFIXES


def is_captions(path: Path) -> bool:
    return path.suffix.lower() in CAPTION_SUFFIXES and not path.name.endswith(_NOT_CAPTIONS)


def caption_name(path: Path) -> CaptionName:
    stems, labels = [path.stem], []
    while (parts := stems[-1].rpartition("."))[0] and _is_label(parts[2]):
        stems.append(parts[0])
        labels.append(parts[2])
    tags = [label for label in reversed(labels) if base_language(label)]
    return CaptionName(stems, tags[0] if tags else None, "forced" in map(str.lower, labels))


def existing(source: str | Path, role: Literal["media", "captions"], guard: Guard) -> Path:
    if re.match(r"[a-z]{2,}://", str(source)):
        readable = "files and http or https links" if role == "media" else "caption files on this machine"
        raise VidenceError("unsupported", "source", f"Only {readable} can be read here.")
    if "\0" in str(source):
        raise VidenceError("not_found", "source", "No path holds a null character.")
    path = guard.require(absolute(source))
    if not (path.is_file() or path.is_dir()):
        raise VidenceError("not_found", "source", f"There is no file or folder at {path}.")
    return path


def files_in(source: str | Path, role: Literal["media", "captions"], guard: Guard) -> list[Path]:
    """A file as it is, or the files of one role anywhere under a folder, hidden ones apart."""
    if (path := existing(source, role, guard)).is_file():
        return [path]
    wanted = is_media if role == "media" else is_captions
    found: list[Path] = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(_unhidden(subfolders))
        found += [file for name in sorted(_unhidden(names)) if wanted(file := Path(folder, name)) and file.is_file()]
    if not (found := list(filter(guard.allows, found))):
        raise VidenceError("not_found", "source", f"{path} holds no {role} files.")
    return found


def absolute(source: str | Path) -> Path:
    """A link to a file keeps its own name, which is the one that its sidecars go by."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path.expanduser raises on a name such as "~draft")
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def describe(path: Path, role: Literal["media", "captions"], known: Iterable[SourceFile] = ()) -> SourceFile:
    """Hashes the file, unless one of the `known` descriptions still fits it."""
    if re.search("[\ud800-\udfff]", str(path)):
        raise VidenceError("unsupported", "source", f"The path {str(path)!a} is not valid Unicode. Rename it.")
    status = path.stat()
    for file in known:
        if (file.size, file.modified_ns) == (status.st_size, status.st_mtime_ns):
            return file
    with path.open("rb") as content:
        sha256 = hashlib.file_digest(content, "sha256").hexdigest()
    return SourceFile(str(path), role, sha256, status.st_size, status.st_mtime_ns)


def _is_label(text: str) -> bool:
    return all(base_language(part) or part.lower() in _LABELS for part in re.split("[&+]", text))


def _unhidden(names: list[str]) -> list[str]:
    return [name for name in names if not name.startswith(".")]
