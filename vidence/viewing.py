"""`Library.view`: what a page needs besides the replies that every interface gets."""

import re
from pathlib import Path

import msgspec

from vidence import arguments as a
from vidence.arguments import checked
from vidence.evidence.ranges import Range, merged
from vidence.evidence.records import SPEECH, Origin
from vidence.ingest.naming import load
from vidence.ingest.originals import playable_file
from vidence.ingest.workshop import Workshop
from vidence.reading.context import ContextReply, context
from vidence.reading.slides import Slide, slides
from vidence.search.marks import marked
from vidence.search.text import stem, tokens

_UNFINISHED_WORD = re.compile(r"(?<![\w\"-])[A-Za-z]{2,}$")


class Cue(msgspec.Struct, array_like=True):
    start_seconds: float
    end_seconds: float
    text: str
    speaker: str | None


class Watching(msgspec.Struct):
    """All of one video, unpaged."""

    context: ContextReply
    cues: list[Cue]
    origins: list[Origin]
    slides: list[Slide]
    heard: list[Range]
    scanned: list[Range]
    playable: bool


class Views:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    @checked
    def watching(self, video: a.VideoName) -> Watching:
        evidence = load(self._workshop, video)
        speech = evidence.speech()
        scans = [track for track in evidence.tracks("ocr") if track.provenance.precision == "sample"]
        return Watching(
            context(evidence),
            [Cue(*record.span, record.text, record.speaker) for _, record in speech],
            list(dict.fromkeys(item.track.provenance.origin for item in speech)),
            slides(evidence),
            merged(span for track in evidence.tracks(*SPEECH) if not track.demoted for span in track.covered),
            merged(span for track in scans for span in track.covered),
            playable_file(self._workshop, evidence.manifest) is not None,
        )

    @checked
    def still(self, video: a.VideoName, seconds: float, size: a.Side = 480) -> bytes | None:
        """A JPEG of the screen at that time, if one can be had without the network."""
        from vidence.ingest.stills import still

        return still(self._workshop, load(self._workshop, video), seconds, size)

    @checked
    def media_file(self, video: a.VideoName) -> Path | None:
        return playable_file(self._workshop, load(self._workshop, video).manifest)

    @checked
    def completed(self, query: str) -> str:
        """A query that is being typed, with its last word finished as the library most often has it."""
        last = _UNFINISHED_WORD.search(query)
        if last is None:
            return query
        word = tokens(last[0])[0]
        term = self._workshop.catalog.read(lambda index: index.completion(word, stem(word)))
        return query[: last.start()] + term if term else query

    @staticmethod
    def marked(text: str, query: str) -> list[tuple[str, bool]]:
        return marked(text, query)
