"""Listing, clearing, verifying and rebuilding what is stored."""

import msgspec

from vidence.errors import VidenceError
from vidence.evidence.manifest import CapabilityName, State
from vidence.evidence.store import folder_size
from vidence.ingest.workshop import Workshop
from vidence.progress import Progress, Reporter
from vidence.reading.budget import fitting, next_cursor


class Cached(msgspec.Struct, omit_defaults=True):
    video: str
    title: str
    bytes: int
    records: int = 0
    duration_seconds: float | None = None
    states: dict[CapabilityName, State] = {}
    """Those that were requested."""
    damage: str | None = None


class CacheReply(msgspec.Struct, omit_defaults=True):
    videos: list[Cached]
    total_videos: int
    total_bytes: int
    """Everything in the library's folder, the catalog included."""
    catalog_bytes: int
    home: str
    next_cursor: int | None = None


class ClearReply(msgspec.Struct):
    cleared_videos: int
    freed_bytes: int


class Damage(msgspec.Struct):
    video: str | None
    """None for the catalog."""
    message: str


class VerifyReply(msgspec.Struct):
    ok: bool
    videos: int
    damage: list[Damage]
    warnings: list[str] = []


def list_cache(workshop: Workshop, cursor: int, limit: int | None) -> CacheReply:
    store = workshop.store
    cards, damaged = workshop.catalog.read(lambda index: (index.cards, index.damaged))
    keys = [*damaged, *sorted(cards, key=lambda key: (cards[key].video.title.casefold(), key))]

    def cached(key: str) -> Cached:
        if key in damaged:
            return Cached(key, "(damaged)", store.size(key), damage=damaged[key])
        video = cards[key].video
        states: dict[CapabilityName, State] = {
            name: capability.state
            for name, capability in cards[key].states.items()
            if capability.state != "not_requested"
        }
        return Cached(video.id, video.title, store.size(key), cards[key].records, video.duration_seconds, states)

    page = list(map(cached, keys[cursor:])) if limit is None else fitting(map(cached, keys[cursor : cursor + limit]))
    following = next_cursor(cursor, len(page), len(keys))
    return CacheReply(page, len(keys), folder_size(store.home), workshop.catalog.size(), str(store.home), following)


def clear(workshop: Workshop, keys: list[str]) -> ClearReply:
    store, catalog = workshop.store, workshop.catalog
    before = catalog.size() + sum(map(store.size, keys))
    workshop.remotes.forget(keys)
    for key in keys:
        store.remove(key)
    if store.keys():
        catalog.catch_up()
    else:
        catalog.rebuild()  # far quicker than deleting every row, and it gives the space back
    return ClearReply(len(keys), max(0, before - catalog.size()))


def verify(workshop: Workshop, report: Reporter) -> VerifyReply:
    """Reads and hashes every stored file."""
    store = workshop.store
    damage = [
        Damage(None, f"The catalog is damaged ({fault}). Run `vidence cache rebuild`.")
        for fault in workshop.catalog.faults()[:5]
    ]
    keys = store.keys()
    for number, key in enumerate(keys):
        report(Progress("library", "verify", number / len(keys)))
        folder, name = store.folder(key), key
        with store.lock(key):
            try:
                manifest = folder.manifest()
                if manifest is None and folder.path.exists() and key not in store.notes():
                    raise folder.damaged(folder.manifest_path, "is missing")
                name = manifest.video.id if manifest else key
                for path in folder.listed_files(manifest) if manifest else ():
                    folder.checked(path)
            except VidenceError as error:
                damage.append(Damage(name, error.message))
    return VerifyReply(not damage, len(keys), damage)


def rebuild(workshop: Workshop, embed: bool, report: Reporter) -> VerifyReply:
    from vidence.ingest.batch import embed_all

    workshop.catalog.rebuild()
    cards, damaged = workshop.catalog.read(lambda index: (index.cards, index.damaged))
    warning = embed_all(workshop, [card.video.id for card in cards.values()], report) if embed and cards else None
    damage = [Damage(key, message) for key, message in damaged.items()]
    return VerifyReply(not damage, len(cards) + len(damaged), damage, [warning] if warning else [])
