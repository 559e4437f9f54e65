"""What a source is and offers. No media is downloaded, and nothing is stored."""

from typing import TYPE_CHECKING, Literal

import msgspec

from vidence.addresses import redacted
from vidence.errors import VidenceError
from vidence.evidence.records import Origin, video_key
from vidence.indexers.captions.cues import tidy
from vidence.ingest.identity import Identity, identify_media, identify_offer, one_line
from vidence.ingest.naming import link_of
from vidence.ingest.workshop import Workshop
from vidence.reading.budget import clipped, fitting
from vidence.sources.files import Neighbours, absolute, caption_name, files_in
from vidence.sources.platforms import platform_id, platform_of, watch_url
from vidence.sources.quality import quality_of
from vidence.timecodes import citation

if TYPE_CHECKING:
    from vidence.sources.web import Collection, Page, Web


class Listed(msgspec.Struct, omit_defaults=True):
    source: str
    title: str | None = None
    duration_seconds: float | None = None


class CaptionOffer(msgspec.Struct):
    language: str | None
    origin: Origin


class ProbeReply(msgspec.Struct, omit_defaults=True):
    kind: Literal["video", "live", "collection"]
    title: str
    video: str | None = None
    in_library: bool = False
    url: str | None = None
    duration_seconds: float | None = None
    uploader: str | None = None
    date: str | None = None
    language: str | None = None
    description: str | None = None
    parts: list[Listed] = []
    """A collection's videos, or all parts of the video that this is one of."""
    chapters: list[str] = []
    captions: list[CaptionOffer] = []
    machine_translations: int = 0
    sound_languages: list[str] = []
    qualities: list[str] = []
    notes: list[str] = []


def probe(workshop: Workshop, source: str, limit: int) -> ProbeReply:
    link = link_of(workshop, source)
    if link is None:
        return _of_path(workshop, source, limit)
    from vidence.ingest.site_media import web_for
    from vidence.sources.web import Collection

    web = web_for(workshop, retries=1)
    found = web.open(link, limit)
    return _of_collection(web, link, found) if isinstance(found, Collection) else _of_page(workshop, web, found)


def _of_path(workshop: Workshop, source: str, limit: int) -> ProbeReply:
    paths = files_in(source, "media", workshop.guard)
    if absolute(source).is_dir():
        return _listing(absolute(source).name, [Listed(str(path)) for path in paths[:limit]], len(paths) > limit)
    neighbours = Neighbours(workshop.guard)
    identity = identify_media(workshop, paths[0], neighbours)
    reply, media = _described(workshop, identity), identity.media
    assert media is not None
    tags = [caption_name(path).language_tag for path in neighbours.captions_of(paths[0])]
    reply.captions = [CaptionOffer(tag, "file") for tag in [*tags, *media.subtitle_languages][:100]]
    reply.qualities = [str(quality_of(*media.picture_size, media.fps))] if media.has_picture else []
    reply.notes = identity.warnings + ([] if media.has_sound else ["It has no sound."])
    return reply


def _of_collection(web: "Web", link: str, found: "Collection") -> ProbeReply:
    members = [Listed(redacted(m.address), m.title and one_line(m.title), m.duration_seconds) for m in found.members]
    if platform_of(link) == "bilibili" and found.members and "?p=" in found.members[0].address:
        members = _parts(web, found.members[0].address)[: len(members)] or members
    return _listing(one_line(found.title), members, found.has_more)


def _of_page(workshop: Workshop, web: "Web", page: "Page") -> ProbeReply:
    offer, reply = page.offer, _described(workshop, identify_offer(page.offer))
    tracks = offer.caption_tracks()
    own = dict.fromkeys((t.tag.removesuffix("-orig"), t.origin) for t in tracks if t.origin != "machine_translation")
    reply.captions = [CaptionOffer(*track) for track in own][:100]
    reply.machine_translations = len({track.language for track in tracks if track.origin == "machine_translation"})
    reply.sound_languages = sorted({f.language for f in offer.formats if f.language and f.acodec != "none"})[:100]
    reply.qualities = [str(quality) for quality in sorted({f.quality for f in offer.pictures if f.height})]
    reply.notes = [page.captions_refusal.message] if page.captions_refusal else []
    if offer.is_live:
        reply.kind, reply.video, reply.in_library = "live", None, False
        reply.notes.append("To ingest it, say how long to record with live_seconds.")
    if offer.video_id.startswith("bilibili:") and "_p" in offer.id:
        reply.parts = fitting(_parts(web, page.address), 16_000)
    return reply


def _parts(web: "Web", address: str) -> list[Listed]:
    name = (watch_url(platform_id(address) or "") or "").partition("?")[0]
    try:
        return [Listed(f"{name}?p={part.page}", one_line(part.part), part.duration) for part in web.parts(address)]
    except VidenceError:
        return []


def _listing(title: str, members: list[Listed], has_more: bool) -> ProbeReply:
    shown = fitting(members)
    more = has_more or len(shown) < len(members)
    return ProbeReply(
        "collection", title, parts=shown, notes=[f"These are the first {len(shown)}; it has more."] * more
    )


def _described(workshop: Workshop, identity: Identity) -> ProbeReply:
    video = identity.video
    return ProbeReply(
        "video",
        video.title,
        video.id,
        bool(workshop.store.stamp(video_key(video.id))),
        video.url,
        video.duration_seconds,
        video.uploader,
        video.date,
        video.language,
        clipped(tidy(identity.description), 1500) or None,
        chapters=fitting((f"{citation(*c.span)} {clipped(c.text, 200)}" for c in identity.chapters), 12_000),
    )
