"""The long stages of a video that is on a site."""

from typing import NamedTuple

import msgspec

from vidence.errors import VidenceError
from vidence.evidence.manifest import Visit, state_after
from vidence.indexers.captions.embedded import embedded_captions
from vidence.ingest import site_media
from vidence.ingest.batch import Batch, Done
from vidence.ingest.captions import add_captions
from vidence.ingest.footage import Footage, Holds
from vidence.ingest.options import Options
from vidence.ingest.stages import Plan, explain, run_stages
from vidence.media.container import WHOLE
from vidence.sources.quality import FOR_SCANNING, shortfall
from vidence.sources.remote import RemoteMedia


class Started(NamedTuple):
    """A video whose words are in, and whose media is still wanted."""

    done: Done
    remote: RemoteMedia
    options: Options
    wanted: Plan


def take_media(batch: Batch, started: Started, refusal: VidenceError | None) -> list[VidenceError]:
    """With a `refusal`, nothing is fetched, and the video's states say why."""
    done, remote, options, wanted = started
    workshop = batch.workshop
    try:
        if refusal:
            raise refusal
        footage = _footage(batch, started)
    except VidenceError as error:
        with workshop.store.edit(done.video) as edit:
            for stage in wanted:
                explain(edit, stage, state_after(error), error.message)
        return [error]
    try:
        return run_stages(batch, done, footage, options, remote.fetcher.name)
    finally:
        if options.is_whole:
            remote.drop_downloads()
        workshop.remotes.put(done.video, workshop.guard, remote)


def _footage(batch: Batch, started: Started) -> Footage:
    done, remote, options, wanted = started
    heard, quality, at = remote.offer.sound(), options.wanted_quality, options.start_seconds
    if not (heard or remote.offer.pictures):
        message = "The site offers this video only in forms that cannot be read, such as with DRM."
        raise VidenceError("unsupported", "source", message)
    whole = any(WHOLE in spans for spans in wanted.values())
    batch.budgets.append(budget := site_media.budget_for(batch.workshop, "whole" if whole else "window"))
    picture = site_media.picture_of(remote, budget, at, quality or FOR_SCANNING) if "screen" in wanted else None
    done.warnings += shortfall(picture.obtained, quality, options.strict_quality) if picture else []
    sound = site_media.sound_of(remote, budget, at) if "speech" in wanted else None
    # A file at a plain address may have subtitles inside, as a local one may.
    plain_file = whole and options.captions and heard and heard.is_ranged and not heard.acodec
    embedded = embedded_captions(sound(WHOLE)) if sound and plain_file else []
    with batch.workshop.store.edit(done.video) as edit:
        visit = edit.manifest.visit or Visit()
        has_sound = bool(sound) if "speech" in wanted else visit.has_sound
        has_picture = bool(picture) if "screen" in wanted else visit.has_picture
        edit.manifest.visit = msgspec.structs.replace(visit, has_sound=has_sound, has_picture=has_picture)
        for found in embedded:
            add_captions(edit, f"stream {found.stream}", found.reading, found.forced)
    opener, settings = (picture.opener, picture.settings) if picture else (None, {})
    return Footage(Holds(has_sound, has_picture), sound, opener, "uploader", settings)
