"""From whatever a caller calls a video to its place in the library."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vidence.addresses import redacted
from vidence.errors import VidenceError
from vidence.evidence.records import digest, video_key
from vidence.evidence.view import Evidence
from vidence.guard import Guard
from vidence.ingest.workshop import Workshop
from vidence.search.index import Index
from vidence.search.schema import Card
from vidence.sources.files import absolute, describe, is_captions, is_media
from vidence.sources.info import web_id
from vidence.sources.platforms import link_in, platform_id, possible_ids


def resolve(workshop: Workshop, name: str) -> str:
    """The key of the video with this id, bare platform id, address, path or title."""
    name = name.encode(errors="replace").decode().strip()
    for video_id in [*possible_ids(name), web_id("generic", name)]:
        if workshop.store.stamp(video_key(video_id)) or workshop.store.folder(video_key(video_id)).path.exists():
            return video_key(video_id)
    found = workshop.catalog.read(
        lambda index: _by_path(index, name, workshop.guard) or _by_title(index, name) or _by_alias(index, name)
    )
    if len(found) > 1:
        listed = workshop.catalog.read(lambda index: _described(index, list(found)))
        raise VidenceError(
            "ambiguous_video", "request", f"{len(found)} videos are called {name!r}. Use an id: {listed}."
        )
    if not found and name not in workshop.store.keys():
        advice = "List the cache to see them, or ingest it first (submit_ingest, or `vidence ingest`)."
        if near := workshop.catalog.read(lambda index: _described(index, _containing(index, name))):
            advice = f"Perhaps one of these: {near}."
        elif not link_in(name) and _is_missing_file(workshop, Path(name)):
            advice = "Nor is there such a file. Check the path, or list the cache."
        raise VidenceError(
            "not_found", "request", f"No video in the library is called {redacted(name)[:200]!r}. {advice}"
        )
    return next(iter(found), name)


def load(workshop: Workshop, name: str) -> Evidence:
    key = resolve(workshop, name)
    if evidence := workshop.store.load(key):
        return evidence
    folder = workshop.store.folder(key)
    raise folder.damaged(folder.manifest_path, "is missing")


def link_of(workshop: Workshop, source: str) -> str | None:
    """The address that a source means, unless it is the name of a file."""
    with suppress(OSError, ValueError):
        if workshop.guard.allows(path := absolute(source)) and path.exists():
            return None
    return link_in(source)


def anchored(workshop: Workshop, sources: Sequence[str | None]) -> list[str]:
    """Each once, with paths made absolute, so that they mean the same to a worker in another folder."""

    def anchor(source: str) -> str:
        with suppress(OSError, ValueError):
            if workshop.guard.allows(path := absolute(source)) and path.exists():
                source = str(path)
        return source.encode(errors="replace").decode()

    return list(dict.fromkeys(anchor(source) for source in sources if source and source.strip()))


def video_at(workshop: Workshop, address: str) -> str | None:
    """The key of the one stored video at this address."""
    known = video_key(platform_id(address) or web_id("generic", address))
    if workshop.store.stamp(known):
        return known
    found = workshop.catalog.read(lambda index: index.videos_called(address))
    return next(iter(found)) if len(found) == 1 else None


def _is_missing_file(workshop: Workshop, path: Path) -> bool:
    with suppress(OSError, ValueError):
        return is_media(path) and workshop.guard.allows(path) and not path.exists()
    return False


def _containing(index: Index, name: str) -> list[str]:
    def names(card: Card) -> str:
        return " ".join([card.video.title, *(Path(path).name for path in card.paths)]).casefold()

    return [key for key, card in index.cards.items() if len(name) > 1 and name.casefold() in names(card)]


def _described(index: Index, keys: list[str]) -> str:
    cards = (index.cards[key] for key in keys[:8] if key in index.cards)
    return "; ".join(f"{c.video.id} ({next(iter(c.paths), c.video.title)[-80:]})" for c in cards)


def alias_of(link: str) -> str:
    return digest(link.encode(errors="replace"))[:16]


def _by_alias(index: Index, name: str) -> dict[str, str]:
    alias = alias_of(link_in(name) or "")
    return {key: card.video.id for key, card in index.cards.items() if alias in card.aliases}


def _by_title(index: Index, name: str) -> dict[str, str]:
    found = index.videos_called(name)
    return {key: found[key] for key in found if key in index.damaged or not index.cards[key].is_vacated} or found


def _by_path(index: Index, name: str, guard: Guard) -> dict[str, str]:
    """By content where the file still exists, so that a moved file is found and an overwritten one is not."""
    with suppress(OSError, ValueError):
        path = absolute(name)
        if not guard.allows(path):
            return {}
        known = index.files_at(str(path))
        ids = [video for video, _ in known[-1:]]
        if path.is_file() and (is_media(path) or any(file.role == "media" for _, file in known)):
            sha256 = describe(path, "media", (file for _, file in known)).sha256
            ids = [video for video, file in known if file.sha256 == sha256][-1:] or [f"file:{sha256[:16]}"]
        elif not ids and is_captions(path) and path.is_file():
            ids = [f"transcript:{describe(path, 'captions').sha256[:16]}"]
        return index.videos_with_id(*ids)
    return {}
