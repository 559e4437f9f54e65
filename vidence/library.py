"""`Library`, the Python API. The command line and the MCP server only translate to and from it.

Each method imports what it needs when called, so that no command waits for another's libraries.
"""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Unpack, get_args

import msgspec
from msgspec import Meta

from vidence import arguments as a
from vidence.analysis.requests import AnalysisRequest, Detail, InquiryRequest, Mode, checked_window, provider_of
from vidence.arguments import checked
from vidence.audit import Entry, now
from vidence.depth import Depth, decide
from vidence.errors import VidenceError, invalid, reporting_io
from vidence.evidence.manifest import Manifest
from vidence.evidence.records import Kind
from vidence.evidence.view import Evidence
from vidence.guard import Guard
from vidence.ingest import finding, upkeep
from vidence.ingest.naming import anchored, load, resolve
from vidence.ingest.upkeep import CacheReply, ClearReply, VerifyReply
from vidence.ingest.workshop import IngestReply, Workshop
from vidence.languages import require_language
from vidence.progress import Reporter, unreported
from vidence.reading import records, timeline
from vidence.reading.budget import bounded_search
from vidence.reading.context import ContextReply, context
from vidence.reading.frames import FramesReply, crop_box, requested_times
from vidence.reading.records import RecordsReply
from vidence.reading.timeline import SegmentReply, TranscriptReply
from vidence.search.appearances import SimilarReply
from vidence.search.query import checked_text, parse_query
from vidence.search.quotes import QuoteReply
from vidence.search.scope import Filters, scope_of
from vidence.search.searcher import Method, SearchReply
from vidence.settings import Settings, load_settings
from vidence.sources.files import absolute
from vidence.timecodes import parse_time, parse_window

if TYPE_CHECKING:
    from vidence.analysis.results import Comparison, Outcome
    from vidence.exports import Exports
    from vidence.ingest.probing import ProbeReply
    from vidence.jobs.desk import Desk
    from vidence.jobs.records import JobReply, JobsReply
    from vidence.operations.doctor import DoctorReply
    from vidence.operations.health import HealthReply
    from vidence.viewing import Views

Source = str | os.PathLike[str]


class Library:
    """A folder of evidence. One object may be shared between threads, and one folder between processes."""

    def __init__(self, home: Source | None = None, settings: Settings | None = None) -> None:
        settings = settings or load_settings()
        self.settings = msgspec.structs.replace(settings, home=os.fspath(home)) if home else settings
        with reporting_io("store"):
            self._workshop = Workshop(self.settings)
            with suppress(VidenceError):  # trouble with the jobs must not keep anyone from the evidence
                if self._workshop.ledger.has_active_jobs():
                    self._desk.recover()

    @property
    def workers(self) -> int:
        return self._workshop.workers

    @property
    def export(self) -> "Exports":
        """Transcripts, clips, slides, reports and bundles."""
        from vidence.exports import Exports

        return Exports(self._workshop)

    @property
    def view(self) -> "Views":
        from vidence.viewing import Views

        return Views(self._workshop)

    def for_agent(self, remote: bool = False) -> "Library":
        """The same library within the operator's limits for agents. A `remote` one reads only the listed folders."""
        guard = Guard(not self.settings.allow_private_addresses, list(self.settings.roots) if remote else None)
        theirs = copy(self)
        theirs._workshop = self._workshop.for_caller("http" if remote else "agent", guard)
        theirs.__dict__.pop("_desk", None)
        return theirs

    @checked
    def probe(self, video: a.SourceName, *, limit: a.ListLimit = 50) -> "ProbeReply":
        """What a link or file is and offers. Nothing is downloaded or stored."""
        from vidence.ingest.probing import probe

        return probe(self._workshop, video, limit)

    @checked
    def ingest(
        self,
        *sources: Source,
        cluster: str | None = None,
        progress: Reporter = unreported,
        **choices: Unpack[a.IngestChoices],
    ) -> IngestReply:
        """Read links, media files and folders, to the end. A source that fails is listed in the reply's `errors`."""
        from vidence.ingest.batch import Batch
        from vidence.ingest.choices import chosen_options
        from vidence.ingest.pipeline import ingest

        options, decision = chosen_options(self._workshop, choices)
        batch = Batch(self._workshop, progress)
        with ExitStack() as stack:
            entry = stack.enter_context(self._workshop.audited("ingest"))
            if cluster:
                from vidence.ingest.cluster import Cluster

                batch.cluster = stack.enter_context(closing(Cluster(cluster, options)))
            reply = ingest(batch, [os.fspath(source) for source in sources], options)
            entry.outcome = reply.errors[0].code if reply.errors else "ok"
        return msgspec.structs.replace(reply, depth=decision)

    @checked
    def submit_ingest(
        self,
        video: Annotated[str | None, Meta(description="A URL or a file path")] = None,
        *,
        videos: a.Sources = None,
        wait_seconds: a.Wait = 0,
        progress: Reporter = unreported,
        **choices: Unpack[a.IngestChoices],
    ) -> "JobReply":
        """Ingest in a background worker, as a job that survives restarts."""
        from vidence.ingest.choices import chosen_options
        from vidence.jobs.records import IngestRequest

        options, decision = chosen_options(self._workshop, choices)
        if not (sources := anchored(self._workshop, [video, *(videos or ())])):
            raise invalid("Give a link or a path as `video`, or several as `videos`.")
        return self._desk.follow(self._desk.submit(IngestRequest(sources, options), decision), wait_seconds, progress)

    @checked
    def job_status(
        self, job: str | None = None, *, wait_seconds: a.Wait = 0, cursor: a.Cursor = 0, progress: Reporter = unreported
    ) -> "JobReply | JobsReply":
        """A job with its results so far or, with none named, the list of jobs."""
        from vidence.jobs.analyses import presented

        if not job:
            return self._desk.listing(cursor)
        return presented(self._workshop, self._desk.follow(job, wait_seconds, progress, cursor), cursor)

    @checked
    def cancel_job(self, job: str) -> "JobReply":
        """Stop a job. What it has stored is kept, and submitting it again goes on from there."""
        with self._workshop.audited("cancel", self._desk.queue.get(job).id):
            self._desk.queue.cancel(job)
        return msgspec.structs.replace(self._desk.follow(job, 0, unreported), result=None)

    @checked
    def recover_jobs(self) -> "JobsReply":
        """Resume the jobs whose worker died, and list all that are unfinished. Opening a library does this too."""
        from vidence.jobs.desk import summary
        from vidence.jobs.records import JobsReply

        return JobsReply(list(map(summary, self._desk.recover())))

    def index_transcript(
        self,
        *sources: Source,
        video: Source | None = None,
        language: str | None = None,
        embed: bool = True,
        tags: Sequence[str] = (),
        progress: Reporter = unreported,
    ) -> IngestReply:
        """Import caption files and folders. `video` may also be a media file that is not ingested yet."""
        from vidence.ingest.transcripts import Options, attachment, index_transcripts

        with reporting_io("store"):
            target = None if video is None else attachment(self._workshop, os.fspath(video))
            options = Options(target, require_language(language), embed, list(tags))
            return index_transcripts(self._workshop, [os.fspath(source) for source in sources], options, progress)

    @checked
    def import_bundle(
        self, *sources: Source, embed: bool = True, tags: Sequence[str] = (), progress: Reporter = unreported
    ) -> IngestReply:
        """Verify bundles from `export.bundle`, and add their evidence."""
        from vidence.exporting.bundles import import_bundle
        from vidence.ingest.batch import Batch

        batch = Batch(self._workshop, progress)
        for source in sources:
            with batch.attempt(os.fspath(source)):
                batch.add(
                    import_bundle(self._workshop, self._workshop.guard.require(absolute(os.fspath(source))), list(tags))
                )
        return batch.finish(embed)

    @checked
    def search(
        self,
        query: str,
        video: a.AnyVideo = None,
        *,
        limit: a.AnyLimit = None,
        method: Method = "auto",
        videos: a.Videos = None,
        kinds: a.Kinds = None,
        track: a.TrackName = None,
        start: a.Start = None,
        end: a.End = None,
        language: a.Language = None,
        uploader: a.Uploader = None,
        after: a.After = None,
        before: a.Before = None,
        collection: a.Collection = None,
        every: a.Every = False,
        cursor: a.Cursor = 0,
        depth: Depth | None = None,
    ) -> SearchReply:
        """Find the moments that answer a question or hold some words."""
        if cursor and not every:
            raise invalid("Only a listing of every occurrence has pages. Raise the limit instead.")
        parsed = parse_query(query)
        keys = frozenset(resolve(self._workshop, name) for name in [*(videos or ()), *([video] if video else ())])
        decision = (
            decide(depth, query, pictures="shown" in parsed.clauses or "ocr" in (kinds or ()), limit=limit)
            if depth
            else None
        )
        limit = decision.limits.evidence_items if decision else limit or 5
        if decision and decision.turned_off and not kinds:
            kinds = [kind for kind in get_args(Kind) if kind != "ocr"]
        facts = require_language(language), uploader, after, before, collection
        filters = Filters(keys, frozenset(kinds or ()), track, *facts, *parse_window(start, end))
        if every:
            reply = finding.occurrences(self._workshop, parsed, filters, limit, cursor)
        else:
            reply = finding.search(self._workshop, parsed, filters, limit, method)
        reply.depth = decision
        return bounded_search(reply, limit, cursor)

    @checked
    def verify_quote(self, text: str, video: a.AnyVideo = None, *, at: a.At = None) -> QuoteReply:
        """Say whether these words were said or shown, and when."""
        text, key = checked_text(text), resolve(self._workshop, video) if video else None
        seconds = None if at is None else parse_time(at)
        return finding.check_quote(self._workshop, text, key, seconds)

    @checked
    def segment(
        self,
        video: a.VideoName,
        start: a.Start = None,
        end: a.End = None,
        *,
        language: a.Language = None,
        track: a.TrackName = None,
        cursor: a.Cursor = 0,
    ) -> SegmentReply:
        """Speech, screen text, frames and comments of a range, in time order."""
        return timeline.segment(self._load(video), parse_window(start, end), require_language(language), track, cursor)

    @checked
    def transcript(
        self,
        video: a.VideoName,
        *,
        start: a.Start = None,
        end: a.End = None,
        language: a.Language = None,
        track: a.TrackName = None,
        cursor: a.Cursor = 0,
    ) -> TranscriptReply:
        """What was said, in cited paragraphs. A long transcript comes in pages."""
        window = parse_window(start, end)
        return timeline.transcript(self._load(video), window, require_language(language), track, cursor)

    @checked
    def context(self, video: a.VideoName) -> ContextReply:
        """Metadata, chapters or an outline, tracks, and the state of each capability."""
        return context(self._load(video))

    @checked
    def frames(
        self,
        video: a.VideoName,
        times: a.Times = None,
        *,
        start: a.Start = None,
        end: a.End = None,
        burst: a.Burst = None,
        step_seconds: a.Step = 0.2,
        count: a.Count = None,
        crop: a.Crop = None,
        sheet: a.Sheet = False,
        read_text: a.ReadText = False,
        size: a.Side = 1280,
        quality: a.QualityName = None,
        strict_quality: a.Strict = False,
        progress: Reporter = unreported,
    ) -> FramesReply:
        """Images at exact times, across a range (by default the whole video) or in a burst."""
        from vidence.ingest.looking import Look
        from vidence.ingest.pipeline import load_or_glance
        from vidence.sources.quality import parse_quality

        box, asked = crop_box(crop), parse_quality(quality)
        evidence = load_or_glance(self._workshop, video, progress)
        wanted = requested_times(evidence.duration_seconds, times, (start, end), (burst, step_seconds), count, sheet)
        look = Look(self._workshop, evidence, asked, strict_quality)
        return look.reply(look.frames_at(wanted, progress), box, sheet, read_text, size)

    @checked
    def similar_frames(
        self, frame: a.FrameId = None, *, image: a.ImagePath = None, video: a.AnyVideo = None, limit: a.Limit = 10
    ) -> SimilarReply:
        """Where a stored frame, or the picture in an image file, appears."""
        from vidence.ingest.likeness import find_similar

        key = resolve(self._workshop, video) if video else None
        return find_similar(self._workshop, frame, image, key, limit)

    @checked
    def evidence(
        self,
        video: a.AnyVideo = None,
        *,
        ids: a.Ids = None,
        kinds: a.Kinds = None,
        start: a.Start = None,
        end: a.End = None,
        track: a.TrackName = None,
        limit: a.PageSize = None,
        cursor: a.Cursor = 0,
    ) -> RecordsReply:
        """Records with their provenance: all that fit the filters or, with a limit, a bounded page."""
        if ids:
            by_id = records.find_records(self._workshop.store, ids)
            if not by_id:
                raise VidenceError(
                    "not_found", "request", "No record has any of these ids. Its video may have been cleared."
                )
            reply = records.records_reply([by_id[name] for name in dict.fromkeys(ids) if name in by_id], cursor, limit)
            reply.unknown_ids = [name[:40] for name in ids if name not in by_id]
            return reply
        if not video:
            raise invalid("Name a video, or give record ids.")
        return records.of_video(
            self._load(video), kinds or get_args(Kind), parse_window(start, end), track, cursor, limit
        )

    @checked
    def manifest(self, video: a.VideoName) -> Manifest:
        """A video's tracks, hashes and states, as they are stored."""
        return self._load(video).manifest

    @checked
    def analyze(
        self,
        video: a.SourceName,
        question: str,
        *,
        mode: Mode | None = None,
        start: a.Start = None,
        end: a.End = None,
        videos: Annotated[list[str] | None, Meta(description="More videos to ask the same of")] = None,
        media_detail: Detail = "default",
        language: a.Language = None,
        include_comments: bool = False,
        quality: a.QualityName = None,
        strict_quality: a.Strict = False,
        depth: Depth = "auto",
        budget_seconds: a.Budget = None,
        limit: a.AnyLimit = None,
        wait_seconds: a.Wait | None = None,
        progress: Reporter = unreported,
    ) -> "Outcome | JobReply":
        """Gather the evidence on a question, ingesting what is missing, and ask the operator's provider if any.

        With `wait_seconds`, slow work runs as a job, and the reply is that job's status if it takes longer.
        """
        from vidence.jobs.analyses import perform
        from vidence.sources.quality import parse_quality

        parse_quality(quality)
        if not (sources := anchored(self._workshop, [video, *(videos or ())])):
            raise invalid("Give a link, a path or a stored video as `video`.")
        request = AnalysisRequest(
            sources, checked_text(question), mode, checked_window(start, end), media_detail,
            require_language(language), include_comments, quality, strict_quality, depth, budget_seconds, limit,
            provider_of(self.settings),
        )  # fmt: skip
        return perform(self._workshop, self._desk, request, wait_seconds, progress)

    @checked
    def compare(
        self,
        videos: Annotated[list[str] | None, Meta(description="Two or more stored videos")] = None,
        question: str | None = None,
        *,
        collection: a.Collection = None,
        depth: Depth = "auto",
        limit: a.AnyLimit = None,
        progress: Reporter = unreported,
    ) -> "Comparison":
        """Each video's best moments on a question or, with none, their shared and particular topics."""
        from vidence.analysis.comparing import compare

        keys = [resolve(self._workshop, name) for name in videos or ()]
        if collection:
            keys += self._workshop.catalog.read(lambda index: scope_of(index, Filters(collection=collection)).videos)
        if len(keys := list(dict.fromkeys(keys))) < 2:
            raise invalid("Name two or more different videos, or a collection that holds them.")
        decision = decide(depth, question or "", sources=len(keys), limit=limit)
        return compare(self._workshop, list(map(self._load, keys)), question, decision, progress)

    @checked
    def investigate(
        self,
        request: str,
        videos: Annotated[list[str] | None, Meta(description="URLs, paths or stored videos. Omit for all")] = None,
        *,
        collection: a.Collection = None,
        run: Annotated[bool, Meta(description="false: only show the plan")] = True,
        depth: Depth = "auto",
        budget_seconds: a.Budget = None,
        limit: a.AnyLimit = None,
        wait_seconds: a.Wait | None = None,
        progress: Reporter = unreported,
    ) -> "Outcome | JobReply":
        """Turn a request in plain words into a bounded plan, and run it."""
        from vidence.analysis.planning import links_in, plan
        from vidence.jobs.analyses import perform

        sources = anchored(self._workshop, [*(videos or ()), *links_in(checked_text(request))])
        if sources and collection:
            raise invalid("Name videos or a collection, but not both.")
        inquiry = InquiryRequest(sources, checked_text(request), collection, depth, budget_seconds, limit)
        planned = plan(self._workshop, inquiry)
        return perform(self._workshop, self._desk, inquiry, wait_seconds, progress) if run else planned.shown()

    @checked
    def list_cache(self, *, limit: a.PageSize = None, cursor: a.Cursor = 0) -> CacheReply:
        """The stored videos, with their sizes on disk."""
        return upkeep.list_cache(self._workshop, cursor, limit)

    @checked
    def clear_cache(self, video: a.AnyVideo = None, *, everything: a.Everything = False) -> ClearReply:
        """Remove one video's evidence, or everything. The user's own files are never touched."""
        from vidence.jobs.clearing import clear

        if bool(video) == everything:
            raise invalid("Name one video to clear, or ask for everything, but not both.")
        return clear(self._workshop, video)

    @checked
    def verify_cache(self, *, progress: Reporter = unreported) -> VerifyReply:
        """Check every stored file against its hash, and the catalog's integrity."""
        return upkeep.verify(self._workshop, progress)

    @checked
    def rebuild_cache(self, *, embed: bool = True, progress: Reporter = unreported) -> VerifyReply:
        """Make the catalog again from the manifests, then compute any embeddings that are missing."""
        return upkeep.rebuild(self._workshop, embed, progress)

    @checked
    def health(self, *, audit: a.AuditCount = 0) -> "HealthReply":
        """Readiness, capabilities, metrics, and the audit log's latest entries."""
        from vidence.operations.health import health

        return health(self._workshop, audit)

    @checked
    def readiness(self) -> "DoctorReply":
        """Whether the library can be read and written now."""
        from vidence.operations.doctor import library_checks, verdict

        return verdict(library_checks(self._workshop))

    @checked
    def doctor(self) -> "DoctorReply":
        """Check the installation, offline."""
        from vidence.operations.doctor import examine

        return examine(self._workshop)

    @checked
    def fetch_models(self, *, progress: Reporter = unreported) -> "DoctorReply":
        """Download and convert every model that the settings call for."""
        from vidence.operations.models import fetch_models

        return fetch_models(self.settings, progress)

    @checked
    def check_sites(self, *sources: str, progress: Reporter = unreported) -> "DoctorReply":
        """Try these links, or one on each platform, against the real sites. Nothing is kept."""
        from vidence.operations.sites import check_sites

        return check_sites(self.settings, sources, progress)

    def note_call(self, action: str, outcome: str, seconds: float) -> None:
        """For an interface, to put a call that it served in the audit log."""
        self._workshop.audit.add_soon(Entry(now(), self._workshop.actor, action, outcome, round(seconds, 3)))

    @cached_property
    def _desk(self) -> "Desk":
        from vidence.jobs.desk import Desk

        return Desk(self._workshop)

    def _load(self, video: str) -> Evidence:
        return load(self._workshop, video)
