"""What this installation can do, whether it is ready, and what it has been doing."""

from collections import Counter

import msgspec

from vidence.audit import Entry
from vidence.evidence.manifest import FORMAT
from vidence.ingest.workshop import Workshop
from vidence.jobs.queue import Queue
from vidence.jobs.records import Status
from vidence.operations.doctor import Check, library_checks, model_checks, provider_check, verdict
from vidence.version import __version__

_RECENT_ENTRIES = 1000


class Capabilities(msgspec.Struct):
    sources: list[str]
    speech_model: str
    search_by_meaning: bool
    provider: str | None
    cookies: list[str]
    private_addresses: bool
    local_folders: list[str] | None
    """Those that this caller may read from. None means any."""
    clear_all: bool


class Metrics(msgspec.Struct):
    videos: int
    hours: float
    catalog_bytes: int
    cached_media_bytes: int
    jobs: dict[Status, int]
    recent_outcomes: dict[str, int]
    """Of the audit log's last thousand entries."""


class HealthReply(msgspec.Struct, omit_defaults=True):
    version: str
    library_format: int
    ready: bool
    checks: list[Check]
    capabilities: Capabilities
    metrics: Metrics | None
    audit: list[Entry] = []


def health(workshop: Workshop, audit_entries: int) -> HealthReply:
    settings, guard, stored = workshop.settings, workshop.guard, library_checks(workshop)
    models, ready = list(model_checks(settings)), verdict(stored).ok
    capabilities = Capabilities(
        ["YouTube", "Bilibili", "other sites that yt-dlp knows", "media addresses", "HLS and live streams", "files"],
        settings.speech_model,
        any(check.name == "embedding model" and check.state == "ok" for check in models),
        settings.provider or None,
        [name for name in ("youtube", "bilibili") if getattr(settings, f"{name}_cookies")],
        not guard.public_only,
        guard.roots,
        settings.allow_clear_all or workshop.actor == "user",
    )
    reply = HealthReply(__version__, FORMAT, ready, [*stored, *models, provider_check(settings)], capabilities, None)
    if ready:
        recent = workshop.audit.latest(_RECENT_ENTRIES)
        lengths = workshop.catalog.read(lambda index: [c.video.duration_seconds or 0.0 for c in index.cards.values()])
        sizes = workshop.catalog.size(), workshop.remotes.size
        outcomes = dict(Counter(entry.outcome for entry in recent))
        reply.metrics = Metrics(len(lengths), round(sum(lengths) / 3600, 2), *sizes, Queue(workshop).counts(), outcomes)
        reply.audit = recent[:audit_entries]
    return reply
