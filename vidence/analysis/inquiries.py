"""`investigate`: running a plan, with each source's failure kept to itself."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple, TypeVar

import msgspec

from vidence.addresses import redacted
from vidence.analysis import examining, windows
from vidence.analysis.clock import Clock
from vidence.analysis.comparing import compare
from vidence.analysis.gathering import Wanted, gather, shorten
from vidence.analysis.planning import Plan
from vidence.analysis.results import VERSION, Inquiry, Item, Lead, Step
from vidence.analysis.subject import Subject, Watcher, about
from vidence.errors import BLOCKS, VidenceError, reporting_io
from vidence.evidence.ranges import Range
from vidence.evidence.records import SPEECH, video_key
from vidence.ingest.finding import search
from vidence.ingest.looking import Look
from vidence.ingest.options import Options
from vidence.ingest.workshop import Workshop
from vidence.progress import Reporter
from vidence.reading.budget import REPLY_BYTES
from vidence.search.query import parse_query
from vidence.search.scope import Filters
from vidence.search.searcher import SearchReply

T = TypeVar("T")


class _Hits(NamedTuple):
    video: str
    confidence: Literal["strong", "weak"]
    spans: list[Range]


class Investigation:
    def __init__(self, workshop: Workshop, plan: Plan, report: Reporter, watcher: Watcher | None) -> None:
        self._workshop, self._plan, self._watcher, self._limits = workshop, plan, watcher, plan.depth.limits
        self._clock = Clock(self._limits.seconds, report)
        self._options = Options(
            workshop.settings.speech_model, embed=False, depth=plan.depth.depth, single=True
        ).checked()
        self._result = Inquiry(VERSION, "complete", plan.topic, plan.depth, [])

    def run(self) -> Inquiry:
        plan, result, sources = self._plan, self._result, self._plan.request.sources
        with ThreadPoolExecutor(self._limits.concurrency, "source") as pool:
            try:
                ready = dict(zip(sources, pool.map(self._ingest, sources), strict=True))
            except BaseException:
                self._clock.stop()  # an interruption here must reach the other threads
                raise
        result.steps.sort(key=lambda step: list(map(redacted, sources)).index(step.target))
        result.touched = list(dict.fromkeys(filter(None, ready.values())))
        hits = self._search(ready) if plan.topic else []
        if len(hits) > (most := max(1, self._limits.evidence_items // 2)):
            result.warnings.append(f"{len(hits) - most} more videos have hits. Raise the depth, or search for them.")
        for found in hits[:most]:
            self._follow(found, len(hits[:most]))
        if any(step.action == "compare" for step in plan.steps):
            self._compare(result.touched or [found.video for found in hits][: self._limits.sources])
        done = [step.status == "done" for step in result.steps]
        result.status = (
            "complete" if all(done) and not plan.depth.missing else "partial" if any(done) else "unavailable"
        )
        items = [item for lead in result.leads for item in lead.evidence]
        if shorten(items, len(msgspec.json.encode(result)) + 2000 - REPLY_BYTES):
            result.warnings.append("Text that ends in … was cut to fit the reply. Read that range as a segment.")
        return result

    def _ingest(self, source: str) -> str | None:
        """The id of the source's video, if anything of it is stored."""
        subjects: list[Subject] = []

        def ingest(report: Reporter) -> None:
            subjects[:] = [subject := Subject(self._workshop, source, self._options, self._watcher)]
            subject.ingest(report, screen=False)
            subject.embed(report)

        planned = next((s for s in self._plan.steps if (s.action, s.target) == ("ingest", redacted(source))), None)
        if planned is None:
            known = Subject(self._workshop, source, self._options, None)
            with suppress(VidenceError):  # the search will say that it had only keywords
                self._clock.run("embedding", known.embed, 0.4)
            return known.video_id
        self._step(msgspec.structs.replace(planned), ingest, 0.6)
        return subjects[0].video_id if subjects else None

    def _search(self, ready: dict[str, str | None]) -> list[_Hits]:
        plan, query = self._plan, parse_query(self._plan.topic)
        kinds = frozenset([*SPEECH, "ocr"] if self._limits.screen else SPEECH)
        limit, replies = max(2, self._limits.evidence_items // 2 // (len(ready) or 1)), []

        def run(filters: Filters, _: Reporter) -> SearchReply:
            return search(self._workshop, query, filters, limit, choosy=True)

        for step, video in zip((s for s in plan.steps if s.action == "search"), ready.values() or [""], strict=True):
            step = msgspec.structs.replace(step, status="skipped")
            if video is None:
                self._result.steps.append(step)
                continue
            keys = frozenset([video_key(video)] if video else [])
            filters = Filters(keys, kinds, collection=None if video else plan.request.collection)
            if reply := self._step(step, partial(run, filters), 0.5, video or None):
                step.detail += f": {len(reply.moments)} moments, confidence {reply.confidence}"
                step.detail += "; there may be more" * (len(reply.moments) == limit)
                plan.depth.missing += [
                    f"{lack.capability} ({lack.state}) in {step.target}"
                    for lack in reply.searched.missing
                    if lack.capability in ("speech", "embeddings")
                    or (lack.capability == "screen_text" and lack.state not in ("not_requested", "partial"))
                ]
                replies.append(reply)
        if all(reply.confidence != "strong" for reply in replies):
            self._result.warnings.append(
                f"Nothing clearly matched {plan.topic!r}. Name the subject alone, or use search_video with other words."
            )
        hits: dict[str, _Hits] = {}
        # Weak hits are followed only when nothing better was found anywhere.
        for reply in [reply for reply in replies if reply.confidence == "strong"] or replies:
            for moment in reply.moments:
                found = _Hits(moment.video, "strong" if reply.confidence == "strong" else "weak", [])
                hits.setdefault(moment.video, found).spans.append((moment.start_seconds, moment.end_seconds))
        return list(hits.values())

    def _follow(self, hits: _Hits, videos: int) -> None:
        workshop, limits, items = self._workshop, self._limits, max(2, self._limits.evidence_items // videos)
        evidence = workshop.load(hits.video)
        ranges = windows.around(hits.spans, evidence.duration_seconds)
        frames: list[Item] = []

        def look(report: Reporter) -> None:
            subject = Subject(workshop, hits.video, self._options, self._watcher)
            examining.ingest_ranges(subject, ranges, False, True, report)
            looking = Look(workshop, subject.evidence, concurrency=limits.concurrency)
            during = windows.around(hits.spans, evidence.duration_seconds, margin_seconds=1.0)
            frames[:] = examining.frames_of(looking, during, max(1, limits.frames // videos), None, report)

        def read(_: Reporter) -> list[Item]:
            words, whole = gather(workshop.load(hits.video), ranges, Wanted(True, limits.screen), items)
            self._result.warnings += [] if whole else [f"Not all the text around the hits in {hits.video} fitted."]
            return words

        places = f"{len(ranges)} range{'s' * (len(ranges) > 1)}"
        if self._plan.looks:  # before reading, since it may add the screen's text
            self._step(Step("look", hits.video, places, "planned"), look, 0.7, hits.video)
        words = self._step(Step("read", hits.video, places, "planned"), read, 1.0, hits.video) or []
        found = sorted([*frames, *words], key=lambda item: item.start_seconds or 0.0)
        self._result.leads.append(Lead(about(evidence), hits.confidence, windows.closely(ranges), found))

    def _compare(self, videos: list[str]) -> None:
        step = msgspec.structs.replace(self._plan.steps[-1], status="skipped")
        if len(videos) < 2:
            step.detail = "fewer than two videos are there to compare"
            self._result.steps.append(step)
            return
        # The leads quote the passages, so the comparison needs only each video's best moment.
        brief = msgspec.structs.replace(self._limits, evidence_items=len(videos)) if self._plan.topic else self._limits
        depth = msgspec.structs.replace(self._plan.depth, limits=brief)
        run = partial(compare, self._workshop, list(map(self._workshop.load, videos)), self._plan.topic, depth)
        self._result.comparison = self._step(step, run, 1.0)

    def _step(self, step: Step, work: Callable[[Reporter], T], share: float, video: str | None = None) -> T | None:
        self._result.steps.append(step)
        began = time.monotonic()
        try:
            with self._workshop.audited(f"investigate.{step.action}") as entry:
                entry.video = video
                while True:
                    step.attempts += 1
                    try:
                        with reporting_io("analysis"):
                            value = self._clock.run(f"in the step {step.action}", work, share)
                    except VidenceError as error:
                        if (
                            not error.retry
                            or error.code in (*BLOCKS, "timeout")
                            or step.attempts > self._limits.retries
                        ):
                            raise
                    else:
                        step.status = "done"
                        return value
        except VidenceError as error:
            step.status, step.error = "failed", error.problem
            return None
        finally:
            step.seconds = round(time.monotonic() - began, 2)
