"""Trying the real sites, on request. Nothing of it enters the user's library."""

import tempfile
from collections.abc import Callable, Iterator, Sequence

import msgspec

from vidence.addresses import redacted
from vidence.errors import VidenceError
from vidence.ingest.batch import Batch
from vidence.ingest.looking import Look
from vidence.ingest.options import Options
from vidence.ingest.pipeline import ingest
from vidence.ingest.workshop import Workshop
from vidence.operations.doctor import Check, DoctorReply, verdict
from vidence.progress import Reporter
from vidence.settings import Settings

LONG_STANDING = ("https://www.youtube.com/watch?v=jNQXAC9IVRw", "https://www.bilibili.com/video/BV1xx411c7mD")


def check_sites(settings: Settings, links: Sequence[str], report: Reporter) -> DoctorReply:
    with tempfile.TemporaryDirectory() as home:
        workshop = Workshop(msgspec.structs.replace(settings, home=home))
        checks = [check for link in links or LONG_STANDING for check in _checks(workshop, link, report)]
    return verdict(checks)


def _checks(workshop: Workshop, link: str, report: Reporter) -> Iterator[Check]:
    options = Options("auto", speech=False, screen=False, embed=False, comments=True, limit=1)
    reply, name = ingest(Batch(workshop, report), [link], options), redacted(link)
    if not reply.videos:
        yield from (Check(name, "fault", f"{error.code}: {error.message}") for error in reply.errors)
        return
    video = reply.videos[0]
    yield Check(name, "ok", video.title)
    for kind, capability in video.capabilities.items():
        if kind in ("captions", "comments"):
            well = capability.state in ("available", "absent", "unsupported")
            yield Check(
                f"  {kind}", "ok" if well else "warning", f"{capability.state}. {capability.reason}".strip(". ")
            )

    def frame() -> str:
        look = Look(workshop, workshop.load(video.video))
        look.frames_at([look.evidence.duration_seconds / 2])
        return f"decoded from {look.downloaded_bytes / 1e6:.1f} MB"

    yield _tried("  frame", frame)


def _tried(name: str, attempt: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", attempt())
    except VidenceError as error:
        return Check(name, "fault", f"{error.code}: {error.message}")
