"""`Library`, the Python API. The command line and the MCP server only translate to and from it.

Each method imports what it needs when called, so that no command waits for another's libraries.
"""

import os
from collections.abc import Sequence
from typing import get_args

import msgspec

from vidence import arguments as a
from vidence.arguments import checked
from vidence.errors import VidenceError, invalid, reporting_io
from vidence.evidence.records import Kind
from vidence.evidence.view import Evidence
from vidence.ingest import upkeep
from vidence.ingest.naming import resolve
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
from vidence.search.index import Index
from vidence.search.query import checked_text, parse_query
from vidence.search.quotes import QuoteReply, verify_quote
from vidence.search.scope import Filters
from vidence.search.searcher import Method, Searcher, SearchReply
from vidence.search.tools import search_tools
from vidence.settings import Settings, load_settings
from vidence.timecodes import parse_time, parse_window

Source = str | os.PathLike[str]


class Library:
    """A folder of evidence. One object may be shared between threads, and one folder between processes."""

    def __init__(self, home: Source | None = None, settings: Settings | None = None) -> None:
        settings = settings or load_settings()
        self.settings = msgspec.structs.replace(settings, home=os.fspath(home)) if home else settings
        with reporting_io("store"):
            self._workshop = Workshop(self.settings)

    def ingest(
        self,
        *sources: Source,
        model: str | None = None,
        language: str | None = None,
        speech: bool = True,
        force_speech: bool = False,
        screen: bool = True,
        embed: bool = True,
        tags: Sequence[str] = (),
        progress: Reporter = unreported,
    ) -> IngestReply:
        """Read media files and folders. A source that fails is listed in the reply's `errors`."""
        from vidence.ingest.pipeline import Options, ingest

        if force_speech and not speech:
            raise invalid("Speech recognition cannot be both forced and turned off.")
        model = model or self.settings.speech_model
        options = Options(model, require_language(language), speech, force_speech, screen, embed, list(tags))
        with reporting_io("store"):
            return ingest(self._workshop, [os.fspath(source) for source in sources], options, progress)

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
    def search(
        self,
        query: str,
        video: a.AnyVideo = None,
        *,
        limit: a.Limit = 5,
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
    ) -> SearchReply:
        """Find the moments that answer a question or hold some words."""
        if cursor and not every:
            raise invalid("Only a listing of every occurrence has pages. Raise the limit instead.")
        parsed = parse_query(query)
        keys = frozenset(resolve(self._workshop, name) for name in [*(videos or ()), *([video] if video else ())])
        facts = require_language(language), uploader, after, before, collection
        filters = Filters(keys, frozenset(kinds or ()), track, *facts, *parse_window(start, end))

        def run(index: Index) -> SearchReply:
            tools, note = search_tools(index, self.settings, self._workshop.workers, "keyword" if every else method)
            searcher = Searcher(index, filters, tools)
            reply = searcher.every(parsed, limit, cursor) if every else searcher.best(parsed, limit)
            reply.notes += [note] if note else []
            return bounded_search(reply, limit, cursor)

        return self._workshop.catalog.read(run)

    @checked
    def verify_quote(self, text: str, video: a.AnyVideo = None, *, at: a.At = None) -> QuoteReply:
        """Say whether these words were said or shown, and when."""
        text, key = checked_text(text), resolve(self._workshop, video) if video else None
        seconds = None if at is None else parse_time(at)
        return self._workshop.catalog.read(
            lambda index: verify_quote(index, text, key, seconds, self.settings.embedding_model)
        )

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
    ) -> FramesReply:
        """Images at exact times, across a range (by default the whole video) or in a burst."""
        from vidence.ingest.looking import Look

        evidence = self._load(video)
        wanted = requested_times(evidence.duration_seconds, times, (start, end), (burst, step_seconds), count, sheet)
        return Look(self._workshop, evidence).reply(wanted, crop_box(crop), sheet, read_text, size)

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
    def list_cache(self, *, limit: a.PageSize = None, cursor: a.Cursor = 0) -> CacheReply:
        """The stored videos, with their sizes on disk."""
        return upkeep.list_cache(self._workshop, cursor, limit)

    @checked
    def clear_cache(self, video: a.AnyVideo = None, *, everything: a.Everything = False) -> ClearReply:
        """Remove one video's evidence, or everything. The user's own files are never touched."""
        if bool(video) == everything:
            raise invalid("Name one video to clear, or ask for everything, but not both.")
        return upkeep.clear(self._workshop, [resolve(self._workshop, video)] if video else self._workshop.store.keys())

    @checked
    def verify_cache(self, *, progress: Reporter = unreported) -> VerifyReply:
        """Check every stored file against its hash, and the catalog's integrity."""
        return upkeep.verify(self._workshop, progress)

    @checked
    def rebuild_cache(self, *, embed: bool = True, progress: Reporter = unreported) -> VerifyReply:
        """Make the catalog again from the manifests, then compute any embeddings that are missing."""
        return upkeep.rebuild(self._workshop, embed, progress)

    def _load(self, video: str) -> Evidence:
        key = resolve(self._workshop, video)
        if evidence := self._workshop.store.load(key):
            return evidence
        folder = self._workshop.store.folder(key)
        raise folder.damaged(folder.manifest_path, "is missing")
