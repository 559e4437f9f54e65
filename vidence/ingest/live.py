"""A stretch of a live stream as a video of its own, since its clock is its own."""

import secrets

import msgspec

from vidence.errors import VidenceError
from vidence.ingest import site_media
from vidence.ingest.batch import Batch, Done
from vidence.ingest.footage import Footage, Holds, file_opener, local_media
from vidence.ingest.identity import identify_offer
from vidence.ingest.options import Options
from vidence.ingest.stages import run_stages
from vidence.progress import Progress
from vidence.sources.live import record
from vidence.sources.quality import FOR_SCANNING, quality_of, shortfall
from vidence.sources.remote import RemoteMedia


def ingest_live(batch: Batch, source: str, remote: RemoteMedia, options: Options) -> None:
    workshop, offer, name, seconds = batch.workshop, remote.offer, remote.fetcher.name, options.live_seconds or 0.0
    video_id = f"live:{secrets.token_hex(8)}"
    wanted = options.wanted_quality or FOR_SCANNING
    picture = offer.picture(wanted) if options.screen else None
    sound = picture if picture and picture.acodec != "none" else offer.sound()
    formats = [chosen for chosen in (picture, sound if sound is not picture else None) if chosen]
    if not formats:
        raise VidenceError("unsupported", "source", "This live stream is not offered in a form that can be read.")
    # Under a name of its own: the stages empty the video's scratch folder when they end.
    with workshop.store.working_on(f"recording of {video_id}") as scratch:
        paths = {scratch / f"recording-{number}.mkv": chosen for number, chosen in enumerate(formats)}
        budget = site_media.budget_for(workshop, "window")
        record(remote, paths, seconds, budget, lambda at: batch.report(Progress(name, "recording", at / seconds)))
        found = {path: local_media(path).probe() for path in paths if path.exists()}
        heard = next((path for path in reversed(found) if found[path].has_sound), None)
        seen = next((path for path in found if found[path].has_picture), None)
        obtained = quality_of(*found[seen].picture_size, found[seen].fps) if seen else wanted
        warnings = shortfall(obtained, options.wanted_quality, options.strict_quality)
        duration = round(min(one.duration_seconds or seconds for one in found.values()), 3)
        if duration < seconds - 2:
            warnings.append(f"The stream stopped after {duration:.0f} of the {seconds:g} seconds asked for.")
        identity = identify_offer(msgspec.structs.replace(offer, chapters=None))
        identity.video = msgspec.structs.replace(identity.video, id=video_id, duration_seconds=duration, url=None)
        with workshop.store.edit(video_id, create=identity.video) as edit:
            identity.record(edit)
            edit.add_tags(options.tags)
        done = batch.add(Done(video_id, source, True, warnings, finished=False))
        footage = Footage(
            Holds(heard is not None, seen is not None or not options.screen),
            file_opener(heard) if heard else None,
            file_opener(seen) if seen else None,
            "uploader",
            {"asked": str(wanted), "quality": str(obtained)},
        )
        batch.end(done, run_stages(batch, done, footage, options, name))
