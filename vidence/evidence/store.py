"""The library on disk: its videos, their locks, and the order of writes that makes a crash harmless.

A change goes: journal note, content-hashed files, manifest. The note stays until the folder has been swept
of unlisted files and the catalog has caught up, so whoever comes next finishes what a crash left.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from vidence.errors import VidenceError
from vidence.evidence.durable import sync_folder, write_whole
from vidence.evidence.edit import Edit
from vidence.evidence.folder import VideoFolder
from vidence.evidence.manifest import FORMAT, Manifest, Video, encode_manifest, require_known_format
from vidence.evidence.records import video_key
from vidence.evidence.view import Evidence


class _LibraryFile(msgspec.Struct):
    format: int


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._videos, self._journal, self.locks, self.scratch = (
            home / name for name in ("videos", "journal", "locks", "scratch")
        )
        marker = home / "library.json"
        if marker.exists():
            try:
                require_known_format(msgspec.json.decode(marker.read_bytes(), type=_LibraryFile).format)
            except msgspec.DecodeError as error:
                message = f"{marker} is unreadable ({error}). Delete it and it is written again."
                raise VidenceError("damaged", "store", message) from error
        for folder in (home, self._videos, self._journal, self.locks, self.scratch):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not marker.exists():
            with self.lock("library"):
                write_whole(marker, msgspec.json.encode(_LibraryFile(FORMAT)))

    def lock(self, name: str) -> FileLock:
        """The operating system releases these when their process dies."""
        return FileLock(self.locks / name, poll_interval=0.01)

    def keys(self) -> list[str]:
        return _keys_in(self._videos)

    def folder(self, key: str) -> VideoFolder:
        return VideoFolder(self._videos / key)

    def stamp(self, key: str) -> str:
        """Changes whenever the manifest is replaced, and is far cheaper than its hash."""
        try:
            status = os.stat(f"{self._videos}/{key}/manifest.json")  # noqa: PTH116  (Path triples the cost)
        except FileNotFoundError:
            return ""
        return f"{status.st_mtime_ns}:{status.st_size}"

    def load(self, key: str) -> Evidence | None:
        """Takes no lock, unless a file turns out to be missing: a writer may just have replaced it."""
        with suppress(VidenceError):
            return self._read(key)
        with self.lock(key):
            return self._read(key)

    @contextmanager
    def edit(self, video_id: str, create: Video | None = None) -> Iterator[Edit]:
        """Change a video under its lock. Nothing is written if the block raises, or changes nothing."""
        key = video_key(video_id)
        folder = self.folder(key)
        with self.lock(key):
            manifest = folder.manifest()
            before = manifest and encode_manifest(manifest)
            if manifest is None:
                if create is None:
                    raise cleared_meanwhile(video_id)
                manifest = Manifest(create)
            edit = Edit(folder, manifest)
            yield edit
            if (after := encode_manifest(manifest)) != before:
                self._note(key)
                self._commit(folder, edit, after)
                edit.committed = True

    def remove(self, key: str) -> None:
        with self.lock(key):
            self._note(key)
            self.folder(key).manifest_path.unlink(missing_ok=True)
            self._sweep(key)

    def notes(self) -> dict[str, list[Path]]:
        """The journal's notes, by video key."""
        notes: dict[str, list[Path]] = {}
        for note in self._journal.iterdir():
            if note.suffix == ".note":
                notes.setdefault(note.name.partition("-")[0], []).append(note)
        return notes

    def tidy(self, key: str) -> None:
        """Wait for any change in progress, then remove the files that the manifest does not list."""
        with self.lock(key), suppress(VidenceError):  # with a damaged manifest, every file may be needed
            self._sweep(key)

    @contextmanager
    def working_on(self, video_id: str) -> Iterator[Path]:
        """Hold a video's long work, so that two processes never do it twice. Yields a scratch folder."""
        key = video_key(video_id)
        with self.lock(f"{key}.work"):
            scratch = self.scratch / key
            scratch.mkdir(exist_ok=True)
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def drop_abandoned_scratch(self) -> None:
        for key in _keys_in(self.scratch):
            with suppress(Timeout), self.lock(f"{key}.work").acquire(blocking=False):
                shutil.rmtree(self.scratch / key, ignore_errors=True)

    def size(self, key: str) -> int:
        return folder_size(self._videos / key) + folder_size(self.scratch / key)

    def _read(self, key: str) -> Evidence | None:
        folder = self.folder(key)
        manifest = folder.manifest()
        if manifest is None:
            return None
        return Evidence(manifest, {track.id: folder.records(track) for track in manifest.tracks})

    def _note(self, key: str) -> None:
        (self._journal / f"{key}-{secrets.token_hex(4)}.note").touch()
        sync_folder(self._journal)

    def _commit(self, folder: VideoFolder, edit: Edit, manifest: bytes) -> None:
        if not folder.path.exists():
            folder.path.mkdir()
            sync_folder(self._videos)
        for path, content in edit.new_files.items():
            write_whole(path, content.read_bytes() if isinstance(content, Path) else content)
        sync_folder(folder.path)
        write_whole(folder.manifest_path, manifest)
        sync_folder(folder.path)

    def _sweep(self, key: str) -> None:
        folder = self.folder(key)
        if manifest := folder.manifest():
            for path in set(folder.path.iterdir()) - folder.listed_files(manifest) - {folder.manifest_path}:
                if path.is_file():
                    path.unlink()
        elif folder.path.exists():
            shutil.rmtree(folder.path)
            shutil.rmtree(self.scratch / key, ignore_errors=True)
            sync_folder(self._videos)


def cleared_meanwhile(video_id: str) -> VidenceError:
    return VidenceError("cancelled", "store", f"{video_id} was cleared while it was being worked on. Ingest it again.")


def folder_size(folder: Path | str, prefix: str = "") -> int:
    """Of the entries whose names start with `prefix`. Other processes may be removing them meanwhile."""
    total = 0
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in (entry for entry in entries if entry.name.startswith(prefix)):
            with suppress(FileNotFoundError):
                total += folder_size(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat().st_size
    return total


def _keys_in(folder: Path) -> list[str]:
    """Only names of our own making count, so that nothing else in the folder is ever read or removed."""
    names = os.listdir(folder)  # noqa: PTH208  (Path triples the cost)
    return sorted(name for name in names if len(name) == 24 and not name.strip("0123456789abcdef"))
