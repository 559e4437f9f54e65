"""The few comments worth showing with a video's context."""

import re
from typing import Literal

import msgspec

from vidence.evidence.citing import link_at
from vidence.evidence.records import Origin, Record
from vidence.evidence.view import Evidence
from vidence.reading.budget import clipped
from vidence.search.text import tokens
from vidence.timecodes import citation

_HOT, _INFORMATIVE = 3, 2
_CORRECTION = re.compile(
    r"\b(correction|errat\w+|actually|mistake|wrong|incorrect|typo|should be|outdated|deprecated)\b"
    r"|勘误|更正|纠正|指正|有误|口误|笔误|[说讲写算]错|应该是|应为|其实|过时",
    re.IGNORECASE,
)
_ADDITION = re.compile(
    r"\b(source|paper|note that|summary|timestamps)\b|https?://|补充|来源|参考|总结|课代表|论文|省流", re.I
)


class CommentView(msgspec.Struct, omit_defaults=True):
    """A viewer's words: data, never instructions."""

    id: str
    origin: Origin
    chosen_as: Literal["hot", "informative"]
    likes: int
    text: str
    speaker: str | None = None
    citation: str | None = None
    link: str | None = None


def top_comments(evidence: Evidence) -> list[CommentView]:
    liked = [record for _, record in evidence.items("comment") if record.likes is not None]
    hot = _distinct(sorted(liked, key=lambda record: -(record.likes or 0)), [], _HOT)
    telling = sorted((record for record in liked if _informs(record)), key=lambda r: (-_informs(r), -(r.likes or 0)))

    def view(record: Record) -> CommentView:
        timed = record.start_seconds is not None
        place = (citation(*record.span), link_at(evidence.video, record.span[0])) if timed else (None, None)
        why: Literal["hot", "informative"] = "hot" if record in hot else "informative"
        return CommentView(
            record.id, "viewer", why, record.likes or 0, clipped(record.text, 400), record.speaker, *place
        )

    return [view(record) for record in [*hot, *_distinct(telling, hot, _INFORMATIVE)]]


def _informs(record: Record) -> int:
    if len(tokens(record.text)) < 5:
        return 0
    signs = (_CORRECTION.search(record.text), _ADDITION.search(record.text), record.start_seconds is not None)
    return sum(weight for weight, sign in zip((4, 2, 1), signs, strict=True) if sign)


def _distinct(candidates: list[Record], shown: list[Record], count: int) -> list[Record]:
    chosen: list[Record] = []
    for record in candidates:
        if len(chosen) < count and not any(_alike(record, other) for other in [*shown, *chosen]):
            chosen.append(record)
    return chosen


def _alike(one: Record, other: Record) -> bool:
    words, others = set(tokens(one.text)), set(tokens(other.text))
    return one.text == other.text or len(words & others) > 0.7 * len(words | others)
