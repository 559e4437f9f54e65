"""`Library.export`: evidence as files to share. Each method imports what it needs when called."""

from pathlib import Path

from vidence import arguments as a
from vidence.arguments import checked
from vidence.exporting.files import ExportReply, write_text
from vidence.exporting.transcripts import Format, export_transcript
from vidence.ingest.naming import load, resolve
from vidence.ingest.workshop import Workshop
from vidence.languages import require_language
from vidence.progress import Reporter, unreported
from vidence.search.searcher import SearchReply
from vidence.sources.files import absolute
from vidence.timecodes import Time, parse_window


class Exports:
    """No file is replaced unless `overwrite` is set."""

    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    @checked
    def transcript(
        self,
        video: a.VideoName,
        path: str | None = None,
        *,
        format: Format | None = None,
        start: a.Start = None,
        end: a.End = None,
        language: a.Language = None,
        track: a.TrackName = None,
        overwrite: bool = False,
    ) -> ExportReply:
        """SRT, WebVTT, Markdown or JSON, by `format` or the path's ending. With no path, the reply holds the text."""
        evidence, target = load(self._workshop, video), self._path(path) if path else None
        window = parse_window(start, end)
        return export_transcript(evidence, target, format, window, require_language(language), track, overwrite)

    @checked
    def clip(
        self,
        video: a.VideoName,
        start: Time,
        end: Time,
        path: str,
        *,
        quality: a.QualityName = None,
        strict_quality: a.Strict = False,
        overwrite: bool = False,
        progress: Reporter = unreported,
    ) -> ExportReply:
        """A range as an MP4, cut to the frame. Of a remote video, only that part is fetched."""
        from vidence.exporting.pictures import export_clip
        from vidence.ingest.looking import Look
        from vidence.ingest.pipeline import load_or_glance
        from vidence.sources.quality import parse_quality

        window, asked = parse_window(start, end), parse_quality(quality)
        look = Look(self._workshop, load_or_glance(self._workshop, video, progress), asked, strict_quality)
        return export_clip(look, window, self._path(path), overwrite, progress)

    @checked
    def slides(self, video: a.VideoName, path: str, *, overwrite: bool = False) -> ExportReply:
        """Each distinct slide as a JPEG, in the folder at `path`."""
        from vidence.exporting.pictures import export_slides

        return export_slides(self._workshop, load(self._workshop, video), self._path(path), overwrite)

    @checked
    def report(
        self, query: str, found: SearchReply, path: str | None = None, *, overwrite: bool = False
    ) -> ExportReply:
        """What `Library.search` found for a query, as one HTML file with quotes, frames, links and record ids."""
        from vidence.exporting.report import report

        text = report(self._workshop, query.encode(errors="replace").decode(), found)
        return write_text(text, self._path(path) if path else None, overwrite, [])

    @checked
    def bundle(self, video: a.VideoName, path: str, *, overwrite: bool = False) -> ExportReply:
        """All of a video's records and frames, for `Library.import_bundle` elsewhere."""
        from vidence.exporting.bundles import export_bundle

        return export_bundle(self._workshop, resolve(self._workshop, video), self._path(path), overwrite)

    def _path(self, name: str) -> Path:
        return self._workshop.guard.require(absolute(name))
