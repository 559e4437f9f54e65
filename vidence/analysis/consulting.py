"""Putting one video's evidence before the provider, as a clip or as frames."""

import io
from fractions import Fraction
from functools import partial

from vidence.analysis import findings
from vidence.analysis.clock import Clock
from vidence.analysis.drawing import SIDES
from vidence.analysis.providers.asking import ask, takes_clips
from vidence.analysis.providers.exchange import Question
from vidence.analysis.requests import AnalysisRequest
from vidence.analysis.results import Item, Usage
from vidence.errors import VidenceError
from vidence.evidence.ranges import Range
from vidence.evidence.records import video_key
from vidence.evidence.view import Evidence
from vidence.ingest.looking import Look, stored_image, tile_label
from vidence.ingest.workshop import Workshop
from vidence.media.clips import Style, write_clip
from vidence.media.pictures import Image
from vidence.media.sheets import jpeg_within, labelled
from vidence.progress import Progress, Reporter
from vidence.timecodes import clock as as_clock

_FPS = {"low": 1, "default": 2}


class Consultation:
    def __init__(self, workshop: Workshop, request: AnalysisRequest, clock: Clock, retries: int) -> None:
        self._workshop, self._request, self._clock, self._retries = workshop, request, clock, retries
        self.warnings: list[str] = []
        self.uploaded_bytes = 0
        self._usages: list[Usage | None] = []

    @property
    def usage(self) -> Usage | None:
        """None unless every call told its own."""
        known = [usage for usage in self._usages if usage]
        if not known or len(known) < len(self._usages):
            return None
        read, written = [usage.input_tokens for usage in known], [usage.output_tokens for usage in known]
        return Usage(*(None if None in counts else sum(filter(None, counts)) for counts in (read, written)))

    def ask(self, evidence: Evidence, ranges: list[Range], items: list[Item], look: Look | None) -> str:
        """With `look`, a provider that takes video gets a clip of the ranges."""
        request, settings = self._request, self._workshop.settings
        text = findings.prompt(request.question, evidence.video.title, ranges, items)
        question = Question(findings.INSTRUCTIONS, text, request.media_detail, self._retries)
        if look and takes_clips(settings):
            try:
                question.clip = self._clock.run("cutting the clip", partial(self._clip, look, ranges), 0.5)
                question.instructions += (
                    "\nThe clip joins the examined ranges in order. The label in its corner is the original time."
                )
            except VidenceError as error:
                self.warnings.append(f"The provider got frames, since no clip could be cut. {error.message}")
        frames = [item for item in items if item.kind == "frame"]
        if question.clip:  # the frames in its ranges need not be sent twice
            frames = [f for f in frames if not any(a - 1 <= (f.start_seconds or 0) <= b for a, b in ranges)]
        question.frames = [self._frame(evidence, frame) for frame in frames]
        self.uploaded_bytes += question.size
        self._usages.append(None)
        try:
            reply = ask(settings, question, self._clock)
        finally:
            self.warnings += question.warnings
        self._usages[-1] = reply.usage
        return reply.text

    def _clip(self, look: Look, ranges: list[Range], report: Reporter) -> bytes:
        def timed(image: Image, seconds: float) -> Image:
            report(Progress("clip", "cutting", 0.0))
            return labelled(image, f"{tile_label(seconds)} = {seconds:.0f} s")

        clip, detail = io.BytesIO(), self._request.media_detail
        picture, sound = look.openers(ranges[0][0], with_sound=self._request.mode != "vision")
        write_clip(clip, ranges, picture, sound, Style(SIDES[detail], Fraction(_FPS[detail]), 26, 16_000, 1), timed)
        return clip.getvalue()

    def _frame(self, evidence: Evidence, frame: Item) -> tuple[str, bytes]:
        record = next(record for _, record in evidence.items("frame") if record.id == frame.id)
        image = stored_image(self._workshop.store, video_key(evidence.video.id), record.image or "")
        seconds = record.span[0]
        label = f"Frame {frame.id} at {as_clock(seconds)} ({seconds:g} s):"
        return label, jpeg_within(image, SIDES[self._request.media_detail], 400_000)
