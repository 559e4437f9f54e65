"""What an analysis or an inquiry is asked to do. It is plain data, so that a job can store it."""

from typing import Literal

import msgspec

from vidence.depth import LIMITS, Decision, Depth, decide
from vidence.errors import VidenceError, invalid
from vidence.evidence.ranges import Range
from vidence.settings import Settings
from vidence.timecodes import Time, parse_window

Mode = Literal["language", "vision", "multimodal"]
Detail = Literal["low", "default"]

MAX_WINDOW_SECONDS = 900.0
MODES: dict[Mode, str] = {
    "language": "Captions, or else recognised speech. No pictures.",
    "vision": "Frames and the text visible in them. No sound or transcript.",
    "multimodal": "Both, aligned in time.",
}


class AnalysisRequest(msgspec.Struct, frozen=True, tag="analysis", omit_defaults=True):
    sources: list[str]
    question: str
    mode: Mode | None = None
    window: Range | None = None
    media_detail: Detail = "default"
    language: str | None = None
    include_comments: bool = False
    quality: str | None = None
    strict_quality: bool = False
    depth: Depth = "auto"
    budget_seconds: float | None = None
    limit: int | None = None
    provider: str | None = None
    """The provider that the asker's settings allowed. A worker with other settings uses none."""

    def decided(self, duration_seconds: float = 0.0) -> Decision:
        """With no mode, pictures are used unless the depth or the budget is too small for them."""
        roomy = self.depth == "auto" and (self.budget_seconds or float("inf")) > LIMITS["lite"].seconds
        decision = decide(
            self.depth,
            self.question,
            pictures=roomy if self.mode is None else self.mode != "language",
            sources=len(self.sources),
            duration_seconds=duration_seconds,
            budget_seconds=self.budget_seconds,
            limit=self.limit,
        )
        if self.mode == "language":
            decision.turned_off = ["screen_text", "frames"]
        elif self.mode == "vision":
            decision.turned_off = ["captions", "speech"]
        return decision


class InquiryRequest(msgspec.Struct, frozen=True, tag="inquiry", omit_defaults=True):
    sources: list[str]
    text: str
    collection: str | None = None
    depth: Depth = "auto"
    budget_seconds: float | None = None
    limit: int | None = None

    def decided(self, pictures: bool = False) -> Decision:
        """An inquiry into the whole library counts as one source."""
        count, budget = max(1, len(self.sources)), self.budget_seconds
        return decide(self.depth, self.text, pictures=pictures, sources=count, budget_seconds=budget, limit=self.limit)


def provider_of(settings: Settings) -> str | None:
    return f"{settings.provider} {settings.provider_model}" if settings.provider else None


def checked_window(start: Time | None, end: Time | None) -> Range | None:
    if start is None and end is None:
        return None
    if start is None or end is None:
        raise invalid("A window needs both its start and its end. Give neither to let Vidence choose.")
    first, last = parse_window(start, end)
    if first == last:
        raise invalid("The window is empty. Give an end that is after its start.")
    if last - first > MAX_WINDOW_SECONDS:
        message = f"A window is {MAX_WINDOW_SECONDS:.0f} seconds at most. Narrow it, or give none to let search choose."
        raise VidenceError("too_large", "request", message)
    return first, last
