"""The start and end that every batch of sources shares."""

from collections.abc import Sequence
from pathlib import Path
from time import monotonic
from typing import Literal, NamedTuple

from vidence.errors import VidenceError, reporting_io
from vidence.ingest.workshop import IngestReply, Workshop
from vidence.progress import Progress, Reporter
from vidence.sources.files import files_in

_CATCH_UP_SECONDS = 10.0


class Done(NamedTuple):
    video: str
    source: Path
    changed: bool
    warnings: list[str]


def sources_in(sources: Sequence[str], role: Literal["media", "captions"], reply: IngestReply) -> list[Path]:
    paths = []
    for source in sources:
        try:
            with reporting_io("source"):
                paths += files_in(source, role)
        except VidenceError as error:
            reply.fail(source, error)
    return list(dict.fromkeys(paths))


def finish(workshop: Workshop, done: list[Done], embed: bool, reply: IngestReply, report: Reporter) -> IngestReply:
    """Embeddings come last, so that every video is searchable by keyword first."""
    workshop.catalog.catch_up()
    warning = embed_all(workshop, list(dict.fromkeys(one.video for one in done)), report) if embed and done else None
    for one in done:
        try:
            warnings = one.warnings + ([warning] if warning else [])
            reply.videos.append(workshop.report(one.video, one.source, one.changed, warnings))
        except VidenceError as error:
            reply.fail(one.source, error)
    return reply


def embed_all(workshop: Workshop, videos: list[str], report: Reporter) -> str | None:
    """Returns a warning if the model is not to be had."""
    from vidence.ingest.embedding import fetch_search_models

    caught_up = monotonic()
    try:
        for number, video in enumerate(videos):
            report(Progress("library", "embeddings", number / len(videos)))
            try:
                workshop.embed(video)
            except VidenceError as error:
                if error.stage == "model":
                    return f"{error.message} Search will use keywords only."
                if error.code != "cancelled":
                    raise
            if monotonic() - caught_up > _CATCH_UP_SECONDS:
                workshop.catalog.catch_up()
                caught_up = monotonic()
    finally:
        workshop.catalog.catch_up()
    fetch_search_models(workshop.settings)
    report(Progress("library", "embeddings", 1.0))
    return None
