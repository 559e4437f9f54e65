"""`ingest`: files and links into the library. Words come first, so that as much as can be is searchable early."""

from collections.abc import Sequence
from pathlib import Path

from vidence.errors import VidenceError
from vidence.evidence.view import Evidence
from vidence.ingest import transcripts
from vidence.ingest.batch import Batch
from vidence.ingest.local import ingest_file
from vidence.ingest.naming import link_of, load
from vidence.ingest.options import Options
from vidence.ingest.workshop import IngestReply, Workshop
from vidence.models.runtime import forget_models
from vidence.progress import Reporter
from vidence.sources.files import Neighbours, is_captions


def ingest(batch: Batch, sources: Sequence[str], options: Options) -> IngestReply:
    workshop, neighbours = batch.workshop, Neighbours(batch.workshop.guard)
    links = {source: link_of(workshop, source) for source in sources}
    visits = None
    if any(links.values()):
        from vidence.ingest.links import Visits

        visits = Visits(batch, options)
        for link in filter(None, links.values()):
            visits.take_words(link)
    paths = batch.files_in([source for source, link in links.items() if not link], "media")
    for begun, path in enumerate(paths, 1):
        batch.waiting = len(paths) - begun
        with batch.attempt(str(path)):
            if is_captions(path):
                _import_captions(batch, path, neighbours, options)
            else:
                ingest_file(batch, path, neighbours, options)
        workshop.catalog.catch_up()
    if visits:
        visits.take_media()
    if batch.cluster:
        batch.cluster.collect(batch)
    if not options.single:  # an analysis may have more ranges to come
        forget_models()  # before the embedder loads, so that they never share memory
    return batch.finish(options.embed)


def load_or_glance(workshop: Workshop, name: str, report: Reporter) -> Evidence:
    """Of a link that is new, what its page says is stored, which is enough to look at its frames."""
    try:
        return load(workshop, name)
    except VidenceError as error:
        if error.code != "not_found" or not link_of(workshop, name):
            raise
    options = Options(workshop.settings.speech_model, speech=False, screen=False, embed=False, single=True)
    reply = ingest(Batch(workshop, report), [name], options)
    if reply.errors:
        raise reply.errors[0].error
    return workshop.load(reply.videos[0].video)


def _import_captions(batch: Batch, path: Path, neighbours: Neighbours, options: Options) -> None:
    homes = transcripts.homes_of(batch.workshop, [path])[path]
    as_captions = transcripts.Options(None, options.language, options.embed, options.tags)
    batch.add(transcripts.import_transcript(batch.workshop, path, neighbours, homes, as_captions))
