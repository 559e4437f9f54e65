"""A site's sound and picture as footage, within a budget and at a known quality."""

from functools import partial
from typing import NamedTuple

from vidence.errors import VidenceError
from vidence.evidence.manifest import Video
from vidence.ingest.footage import Opener
from vidence.ingest.workshop import Workshop
from vidence.media.container import MediaInfo
from vidence.sources.gateway import Access
from vidence.sources.offers import Format
from vidence.sources.quality import Quality, quality_of
from vidence.sources.remote import RemoteMedia
from vidence.sources.spool import Budget, Purpose
from vidence.sources.web import Web
from vidence.timecodes import clock

_INDEX_BYTES = 24e6
_BYTES_A_FRAME = 24e6


class SitePicture(NamedTuple):
    opener: Opener
    asked: Quality
    obtained: Quality
    """As measured on the media itself."""

    @property
    def settings(self) -> dict[str, str]:
        return {"asked": str(self.asked), "quality": str(self.obtained)}


def web_for(workshop: Workshop, retries: int) -> Web:
    return Web(Access(workshop.settings, workshop.guard.public_only, workshop.store.locks, retries))


def remote_media(workshop: Workshop, video: Video) -> RemoteMedia:
    """As it was left by an earlier use, or else by a visit to the video's address."""
    remote = workshop.remotes.get(video.id, workshop.guard)
    if remote is None:
        web = web_for(workshop, retries=1)
        remote = RemoteMedia(web, web.reopen(video.url or "", video.id), workshop.store.scratch)
        workshop.remotes.put(video.id, workshop.guard, remote)
    return remote


def budget_for(workshop: Workshop, purpose: Purpose, frames: int = 0) -> Budget:
    megabytes = workshop.settings.media_budget_mb
    if purpose == "frames" and (allowance := _INDEX_BYTES + frames * _BYTES_A_FRAME) < megabytes * 1e6:
        message = "This video has no index, so a frame cannot be had without downloading all before it."
        return Budget(purpose, allowance, VidenceError("unsupported", "frames", message))
    message = (
        f"This needs more than the media budget of {megabytes:g} MB for one video. "
        "Ask for a range or a lower quality, or raise the setting `media_budget_mb`."
    )
    return Budget(purpose, megabytes * 1e6, VidenceError("over_budget", "source", message))


def sound_of(remote: RemoteMedia, budget: Budget, at_seconds: float) -> Opener | None:
    chosen = remote.offer.sound()
    # A site that names no codec may have given a silent file.
    if chosen and (chosen.acodec or _probed(remote, chosen, budget, at_seconds).has_sound):
        return partial(remote.media, chosen, budget=budget)
    return None


def picture_of(remote: RemoteMedia, budget: Budget, at_seconds: float, wanted: Quality) -> SitePicture | None:
    chosen = remote.offer.picture(wanted)
    found = _probed(remote, chosen, budget, at_seconds) if chosen else None
    if not (chosen and found and found.has_picture):
        return None
    opener = partial(remote.media, chosen, budget=budget)
    return SitePicture(opener, wanted, quality_of(*found.picture_size, found.fps))


def require_same_length(stored: float | None, offered: float | None) -> None:
    if stored and offered and abs(stored - offered) > 3 + 0.002 * stored:
        raise VidenceError(
            "media_missing",
            "source",
            f"The video at this address now lasts {clock(offered)}, and the one that was read lasted {clock(stored)}. "
            "Its times may have moved. Clear it and ingest it again.",
        )


def _probed(remote: RemoteMedia, chosen: Format, budget: Budget, at_seconds: float) -> MediaInfo:
    return remote.media(chosen, (at_seconds, at_seconds), budget).probe()
