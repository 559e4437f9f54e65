"""Clearing a video, its jobs first."""

from contextlib import suppress

from vidence.errors import VidenceError
from vidence.ingest import upkeep
from vidence.ingest.naming import resolve
from vidence.ingest.workshop import Workshop
from vidence.jobs.queue import Queue


def clear(workshop: Workshop, video: str | None) -> upkeep.ClearReply:
    """With no video, everything."""
    with workshop.audited("clear" if video else "clear everything") as entry:
        if not (video or workshop.actor == "user" or workshop.settings.allow_clear_all):
            message = "Clearing everything is off. The user can run `vidence cache clear --all`."
            raise VidenceError("not_allowed", "request", message)
        key = resolve(workshop, video) if video else None
        entry.video = key and workshop.catalog.read(lambda index: index.videos_called(key).get(key, key))
        with suppress(VidenceError):  # on a full disk, clearing is what makes room
            Queue(workshop).forget({entry.video} if entry.video else None)
        return upkeep.clear(workshop, [key] if key else workshop.store.keys())
