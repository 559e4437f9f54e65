"""`analyze`: one question about one video."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

import msgspec

from vidence.addresses import redacted
from vidence.analysis import examining, windows
from vidence.analysis.clock import Clock
from vidence.analysis.consulting import Consultation
from vidence.analysis.findings import Checker, parse_answer
from vidence.analysis.gathering import Wanted, gather, shorten
from vidence.analysis.requests import MAX_WINDOW_SECONDS, AnalysisRequest, Mode, provider_of
from vidence.analysis.results import VERSION, Analysis, Asked, Examined, Item, Processing
from vidence.analysis.subject import Subject, Watcher, about
from vidence.depth import intent_of
from vidence.errors import VidenceError, invalid, reporting_io
from vidence.evidence.ranges import Range
from vidence.evidence.records import SPEECH, Kind, video_key
from vidence.ingest.finding import check_quote, search
from vidence.ingest.looking import Look
from vidence.ingest.options import Options
from vidence.ingest.workshop import Workshop
from vidence.progress import Reporter
from vidence.reading.budget import REPLY_BYTES, fitting
from vidence.reading.context import context
from vidence.search.query import plain_query
from vidence.search.scope import Filters
from vidence.sources.quality import parse_quality
from vidence.timecodes import citation, clock

T = TypeVar("T")

_CALLERS_FAULT = ("invalid_argument", "ambiguous_video", "not_allowed", "not_found")
_LEAST_BYTES = 7000
_NO_PROVIDER = (
    "No model was asked. Answer from `evidence` and the images, and give each claim its item's citation. "
    "`examined` says which ranges these cover."
)


class Analyser:
    def __init__(self, workshop: Workshop, request: AnalysisRequest, source: str, clock: Clock) -> None:
        self._workshop, self._request, self._source, self._clock = workshop, request, source, clock
        self._decision = request.decided()
        mode: Mode = request.mode or ("multimodal" if self._decision.limits.screen else "language")
        self._speech, self._pictures = mode != "vision", mode != "language"
        self._seconds: dict[str, float] = {}
        self._downloaded = 0
        self._most_bytes = max(_LEAST_BYTES, (REPLY_BYTES - 2000) // len(request.sources))
        consulted = request.provider and request.provider == provider_of(workshop.settings)
        self._provider = Consultation(workshop, request, clock, self._decision.limits.retries) if consulted else None
        asked = Asked(redacted(source)[:200], request.question[:300], mode, request.media_detail, request.window)
        asked.language, asked.include_comments, asked.quality = (
            request.language,
            request.include_comments,
            request.quality,
        )
        nothing = Processing(seconds={}, downloaded_bytes=0, uploaded_bytes=0, provider=None, usage=None)
        self._result = Analysis(
            version=VERSION, status="unavailable", video=None, request=asked, examined=[], evidence=[], analysis="",
            findings=[], warnings=[], errors=[], processing=nothing,
        )  # fmt: skip

    def run(self, watcher: Watcher | None) -> Analysis:
        """Raises only for a fault in the request. Whatever else goes wrong is in the result."""
        request, workshop = self._request, self._workshop
        options = Options(
            workshop.settings.speech_model, request.language, embed=False, captions=self._speech,
            quality=request.quality, strict_quality=request.strict_quality, depth=self._decision.depth, single=True,
        ).checked()  # fmt: skip
        subject = None
        try:
            with reporting_io("analysis"):
                subject = Subject(workshop, self._source, options, watcher)
                self._examine(subject)
        except VidenceError as error:
            if error.code in _CALLERS_FAULT and len(request.sources) == 1:
                raise
            self._result.errors.append(error.problem)
        return self._finished(subject)

    def _examine(self, subject: Subject) -> None:
        request, result = self._request, self._result
        self._identify(subject)
        duration = subject.evidence.duration_seconds
        if request.window and request.window[1] > duration + 1:
            raise invalid(f"The window ends at {clock(request.window[1])}, and the video lasts {clock(duration)}.")
        if request.mode is None and not subject.has_pictures:
            request = self._request = msgspec.structs.replace(request, mode="language")
            self._pictures, result.request.mode = False, "language"
        self._decision = request.decided(duration)
        self._clock.seconds = self._decision.limits.seconds
        self._items = max(2, self._decision.limits.evidence_items // len(request.sources))
        self._frames = self._decision.limits.frames // len(request.sources) if self._pictures else 0
        coarse: list[Item] = []
        if request.window:
            ranges = [(min(request.window[0], duration - 0.1), min(request.window[1], duration))]
        elif duration <= MAX_WINDOW_SECONDS:
            ranges = [(0.0, duration)]
        else:
            ranges, coarse = self._choose(subject)
        work = partial(examining.ingest_ranges, subject, ranges, self._speech, self._pictures)
        self._try("ingesting", work, 0.6 if self._provider else 0.8)
        frames = self._look(subject, ranges, self._frames - len(coarse))
        evidence = subject.evidence
        wanted = Wanted(self._speech, self._pictures, request.include_comments, request.language)
        words, whole = gather(evidence, ranges, wanted, min(self._items, self._most_bytes // 600))
        result.warnings += [] if whole else ["Some of the ranges' text did not fit the limit. Read it as a segment."]
        pictures = list({item.id: item for item in [*coarse, *frames]}.values())
        result.evidence = sorted(
            [*words, *pictures], key=lambda item: (item.start_seconds or 0.0, item.kind != "frame")
        )
        result.examined += windows.closely(ranges)
        if frames:
            result.largest_frame_gap_seconds = windows.largest_gap(ranges, [i.start_seconds or 0.0 for i in pictures])
        for name, gaps in (
            ("speech", examining.unheard(evidence, ranges) if self._speech else []),
            ("screen_text", examining.unscanned(evidence, ranges) if self._pictures else []),
        ):
            self._decision.missing += [f"{name} at {', '.join(citation(*gap) for gap in gaps[:5])}"] * bool(gaps)
        if self._provider and result.evidence:
            with self._stage("provider"):
                self._consult(subject, ranges)

    def _identify(self, subject: Subject) -> None:
        """A known video needs its site only for what it lacks."""
        comments = self._request.include_comments
        if subject.video_id:
            lacks_speech = self._speech and examining.unheard(
                subject.evidence, [(0, subject.evidence.duration_seconds)]
            )
            if comments or lacks_speech or self._request.language:
                self._try(
                    "reading the source", partial(subject.ingest, speech=False, screen=False, comments=comments), 0.5
                )
        else:
            with self._stage("reading the source"):
                self._clock.run(
                    "reading the source", partial(subject.ingest, speech=False, screen=False, comments=comments)
                )
        if not subject.evidence.duration_seconds:  # it states none, so only reading it can tell
            self._try("ingesting", partial(subject.ingest, speech=self._speech, screen=self._pictures), 0.7)
        if not subject.evidence.duration_seconds:
            raise VidenceError("unsupported", "analysis", "The video's length cannot be told. Ingest it first.")

    def _choose(self, subject: Subject) -> tuple[list[Range], list[Item]]:
        """The ranges for a close look, and the frames of any coarse pass."""
        intent, duration = intent_of(self._request.question), subject.evidence.duration_seconds
        everything = [(0.0, duration)]
        scan = self._pictures and (intent.pictures or not self._speech) and not intent.overview
        self._try("ingesting", partial(examining.ingest_ranges, subject, everything, self._speech, scan), 0.55)
        self._decision.missing += [
            f"{name} at {citation(gaps[0][0], gaps[-1][1])}, so that was not searched"
            for name, gaps in (
                ("speech", self._speech and examining.unheard(subject.evidence, everything)),
                ("screen_text", scan and examining.unscanned(subject.evidence, everything)),
            )
            if gaps
        ]
        hits, sure = ([], False) if intent.overview else self._search(subject)
        # No more than the reply can quote: speech takes some 15 bytes a second, and each item 300 of its own.
        most_seconds = min(MAX_WINDOW_SECONDS, self._most_bytes / 50)
        if hits and self._speech and (sure or not intent.pictures):
            self._result.warnings += [] if sure else ["Search found no clear answer. These are its nearest windows."]
            return windows.around(hits, duration, most_seconds), []
        self._result.examined.append(Examined(0.0, round(duration, 3), citation(0, duration), "coarse"))
        coarse = self._look(subject, everything, self._frames // (3 if sure else 2), duration)
        starts = self._outline(subject) if self._speech else []
        if not (sure or intent.overview):
            hits = self._pointed_out(subject, coarse) + hits
            self._result.warnings.append(
                "No words in the video clearly answer this, and most of it was seen only coarsely. "
                "For a close look elsewhere, ask again with a window."
            )
        elif intent.overview and self._speech:
            self._result.warnings.append("These are samples of a long video. Its transcript has all that is said.")
        count = max(1, self._items // (2 if self._pictures and self._speech else 1))
        return windows.around(hits, duration, most_seconds) or windows.spread(
            starts, duration, count, most_seconds
        ), coarse

    def _search(self, subject: Subject) -> tuple[list[Range], bool]:
        workshop, video = self._workshop, subject.evidence.video.id
        kinds: list[Kind] = [*(SPEECH if self._speech else ()), *(["ocr"] if self._pictures else ())]
        filters = Filters(frozenset([video_key(video)]), frozenset(kinds))
        self._try("embedding", subject.embed, 0.4)
        with self._stage("searching"), suppress(VidenceError):
            query, limit = plain_query(self._request.question), max(1, self._items // 4)
            reply = self._clock.run("searching", lambda _: search(workshop, query, filters, limit), 0.6)
            return [
                (moment.start_seconds, moment.end_seconds) for moment in reply.moments
            ], reply.confidence == "strong"
        return [], False

    def _outline(self, subject: Subject) -> list[float]:
        known = context(subject.evidence)
        lines = [f"{chapter.citation} {chapter.title}" for chapter in known.chapters]
        lines += [
            f"{section.citation} {', '.join(section.key_terms)}"
            for section in known.outline
            if self._pictures or not subject.evidence.tracks("ocr")
        ]
        self._result.outline = fitting(lines, self._most_bytes // 8)
        return [part.start_seconds for part in known.chapters] + [part.start_seconds for part in known.outline]

    def _pointed_out(self, subject: Subject, coarse: list[Item]) -> list[Range]:
        """Where a provider, shown the coarse frames, says to look."""
        if not (self._provider and coarse):
            return []
        with self._stage("provider"), suppress(VidenceError):  # if it is down, the close look will say so
            evidence, times = subject.evidence, {item.id: item.start_seconds or 0.0 for item in coarse}
            answer = parse_answer(self._provider.ask(evidence, [(0.0, evidence.duration_seconds)], coarse, None))
            claims = (answer and answer.findings) or []
            return [(times[name], times[name]) for claim in claims for name in claim.ids if name in times][:6]
        return []

    def _look(self, subject: Subject, ranges: list[Range], most: int, gap_seconds: float | None = None) -> list[Item]:
        if not self._pictures:
            return []
        look = self._new_look(subject)
        gap = 1.0 if gap_seconds else min(self._decision.limits.frame_gap_seconds, windows.length(ranges) / 4)
        frames = self._try("taking frames", partial(examining.frames_of, look, ranges, most, gap), 0.6)
        self._result.warnings += look.notes
        self._downloaded += look.downloaded_bytes
        return frames or []

    def _new_look(self, subject: Subject) -> Look:
        quality, limits = parse_quality(self._request.quality), self._decision.limits
        return Look(self._workshop, subject.evidence, quality, self._request.strict_quality, limits.concurrency)

    def _consult(self, subject: Subject, ranges: list[Range]) -> None:
        assert self._provider is not None
        result, evidence = self._result, subject.evidence
        look = self._new_look(subject) if any(item.kind == "frame" for item in result.evidence) else None
        try:
            text = self._provider.ask(evidence, ranges, result.evidence, look)
        finally:
            self._downloaded += look.downloaded_bytes if look else 0
        kinds: set[Kind] = {item.kind for item in result.evidence} & {*SPEECH, "ocr"}
        quote = partial(check_quote, self._workshop, video=video_key(evidence.video.id), seconds=None, kinds=kinds)
        seen = [(at, at) for item in result.evidence if item.kind == "frame" and (at := item.start_seconds or 0.0) >= 0]
        checker, answer = Checker(evidence.video, ranges + seen, result.evidence, quote), parse_answer(text)
        result.analysis = checker.prose(answer.answer if answer else text.rpartition("</think>")[2])
        result.findings = checker.findings((answer and answer.findings) or [])
        result.warnings += checker.warnings[:12]
        if answer is None:
            message = "The model did not answer in the form asked for, so its text has no checked findings."
            raise VidenceError("provider_error", "provider", message, retry=True)

    def _try(self, stage: str, work: Callable[[Reporter], T], share: float) -> T | None:
        """What fails or runs out of time is reported, and the analysis goes on with what there is."""
        with self._stage(stage):
            try:
                return self._clock.run(stage, work, share)
            except VidenceError as error:
                if error.code in ("cancelled", "quality_unavailable", "not_allowed"):
                    raise
                if error.problem not in self._result.errors:
                    self._result.errors.append(error.problem)
        return None

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self._seconds[name] = round(self._seconds.get(name, 0.0) + time.monotonic() - began, 2)

    def _finished(self, subject: Subject | None) -> Analysis:
        result, provider = self._result, self._provider
        if subject and subject.video_id:
            with suppress(VidenceError):
                evidence = subject.evidence
                result.video, result.capabilities = about(evidence), evidence.manifest.capabilities
        if self._request.provider and not provider:
            result.warnings.append("The provider's settings changed after this was asked, so none was used.")
        if not (result.evidence or result.errors):
            result.warnings.append("There is no evidence of the kind that this mode uses. `capabilities` says why.")
        if result.evidence:
            result.status = "partial" if result.errors or self._decision.missing else "complete"
            result.analysis = result.analysis or (_NO_PROVIDER if not provider else "The provider gave no answer.")
        warnings = [*(subject.warnings if subject else ()), *result.warnings, *(provider.warnings if provider else ())]
        result.warnings, result.depth = list(dict.fromkeys(warnings))[:20], self._decision
        result.processing = Processing(
            seconds=self._seconds | {"total": round(self._clock.elapsed, 2)},
            downloaded_bytes=self._downloaded + (subject.downloaded_bytes if subject else 0),
            uploaded_bytes=provider.uploaded_bytes if provider else 0,
            provider=self._request.provider if provider else None,
            usage=(provider.usage or "unknown") if provider else None,
        )
        if shorten(result.evidence, len(msgspec.json.encode(result)) + 400 - self._most_bytes):
            result.warnings.append("Text that ends in … was cut to fit the reply. Read that range as a segment.")
        return result
