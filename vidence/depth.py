"""How much work a request gets. One policy serves ingest, search and analysis, and it is deterministic."""

import re
from collections.abc import Sequence
from typing import Literal

import msgspec

from vidence.errors import VidenceError

Level = Literal["lite", "intelligence", "deep"]
Depth = Literal["auto", "lite", "intelligence", "deep"]


class Limits(msgspec.Struct, frozen=True):
    evidence_items: int
    frames: int
    frame_gap_seconds: float
    seconds: float
    sources: int
    screen: bool
    """Whether screen text and pictures are taken without being asked for."""
    retries: int
    concurrency: int


LIMITS: dict[Level, Limits] = {
    "lite": Limits(8, 8, 30.0, 45.0, 1, False, 1, 2),
    "intelligence": Limits(24, 24, 10.0, 180.0, 10, True, 2, 4),
    "deep": Limits(64, 64, 3.0, 600.0, 32, True, 3, 6),
}

_THOROUGH = re.compile(
    r"\b(every|all (?:the )?(?:times|places|mentions|occurrences)|exhaustive\w*|thorough\w*|in (?:full )?detail"
    r"|in[- ]depth|frame[- ]by[- ]frame|step[- ]by[- ]step)\b|每一?[次处个]|所有|全部|详细|深入|逐帧|逐步|彻底"
)
_PICTURES = re.compile(
    r"\b(slides?|screens?|shown?|shows|diagrams?|charts?|graphs?|tables?|pictures?|images?|frames?|visual\w*|look\w*"
    r"|appears?|wear\w*|colou?rs?|whiteboard|code|logo|scenes?|gestures?)\b"
    r"|幻灯片|屏幕|画面|图|表格|展示|显示|穿着|颜色|板书|代码|场景|镜头|看起来|ppt"
)
_OVERVIEW = re.compile(
    r"\b(summar\w+|overview|outline|recap|gist|tl;?dr|main (?:points?|ideas?|topics?|arguments?)|key (?:points|ideas)"
    r"|takeaways|(?:whole|entire) (?:video|talk|lecture)|what(?:'s| is) (?:it|(?:this|the)(?: \w+)?) about"
    r"|what happens)\b|总结|概括|概述|摘要|大纲|要点|大意|主要(?:内容|观点|讲)|整个视频|讲了?(?:什么|啥)|发生了什么"
)
_COMPARISON = re.compile(
    r"\b(compar\w+|contrast|differ\w*|versus|vs|(?:dis)?agree\w*|between (?:the|these) (?:two|\w+s))\b"
    r"|比较|对比|区别|异同|差异"
)
_LONG_VIDEO_SECONDS = 7200


class Intent(msgspec.Struct, frozen=True):
    thorough: bool
    pictures: bool
    overview: bool
    comparison: bool


class Decision(msgspec.Struct, omit_defaults=True):
    depth: Level
    reason: str
    limits: Limits
    turned_off: list[str] = []
    missing: list[str] = []


def intent_of(question: str) -> Intent:
    text = question.casefold().replace("’", "'")
    spaced = re.sub(r"[^\x00-\x7f]+", r" \g<0> ", text)  # Han characters would otherwise hide a word's edges
    return Intent(*(bool(cue.search(spaced)) for cue in (_THOROUGH, _PICTURES, _OVERVIEW, _COMPARISON)))


def decide(
    depth: Depth,
    question: str = "",
    *,
    pictures: bool = False,
    sources: int = 1,
    duration_seconds: float = 0.0,
    budget_seconds: float | None = None,
    limit: int | None = None,
) -> Decision:
    """`pictures` is whether the caller asked for them. `sources` counts those of one analysis."""
    level, reason = (
        _by_need(intent_of(question), pictures, sources, duration_seconds, budget_seconds)
        if depth == "auto"
        else (depth, "as set")
    )
    limits = LIMITS[level]
    if sources > limits.sources:
        advice = "Ask about fewer at a time." if level == "deep" else "Raise the depth, or ask about fewer."
        message = f"Depth {level} takes {limits.sources} sources at most, and there are {sources}. {advice}"
        raise VidenceError("too_large", "request", message)
    limits = msgspec.structs.replace(
        limits,
        evidence_items=limit or limits.evidence_items,
        seconds=min(limits.seconds, budget_seconds or limits.seconds),
        screen=limits.screen or pictures,
    )
    return Decision(level, reason, limits, [] if limits.screen else ["screen_text", "frames"])


def _by_need(intent: Intent, pictures: bool, sources: int, duration: float, budget: float | None) -> tuple[Level, str]:
    needs: Sequence[tuple[bool, Level, str]] = [
        (sources > LIMITS["intelligence"].sources, "deep", "many sources"),
        (intent.thorough, "deep", "the question asks for thoroughness"),
        (intent.overview and duration > _LONG_VIDEO_SECONDS, "deep", "an overview of a long video"),
        (sources > 1, "intelligence", "several sources"),
        (pictures or intent.pictures, "intelligence", "pictures are needed"),
        (intent.overview or intent.comparison, "intelligence", "the question is broad"),
        (True, "lite", "a plain question about words"),
    ]
    needed, reason = next((level, reason) for holds, level, reason in needs if holds)
    # A level is worth starting only if the budget is more than the level below would be given.
    affordable: Level = "deep"
    if budget is not None and budget <= LIMITS["intelligence"].seconds:
        affordable = "lite" if budget <= LIMITS["lite"].seconds else "intelligence"
    if LIMITS[affordable].seconds < LIMITS[needed].seconds and sources <= LIMITS[affordable].sources:
        return affordable, f"{reason}, but the budget is short"
    return needed, reason
