"""`compare`: several videos side by side, on a question or by their topics."""

import msgspec

from vidence.analysis.results import Comparison, Side
from vidence.analysis.subject import about
from vidence.depth import Decision
from vidence.evidence.records import SPEECH, Kind, video_key
from vidence.evidence.view import Evidence
from vidence.ingest.finding import search
from vidence.ingest.workshop import Workshop
from vidence.progress import Progress, Reporter
from vidence.reading.budget import REPLY_BYTES
from vidence.search.query import parse_query
from vidence.search.scope import Filters

_MOST_MOMENTS = 5


def compare(
    workshop: Workshop, videos: list[Evidence], question: str | None, depth: Decision, report: Reporter
) -> Comparison:
    reply, limits = Comparison(depth, list(map(about, videos))), depth.limits
    if not question:
        from vidence.analysis.topics import add_topics

        add_topics(workshop, videos, reply)
        reply.notes.append("Topics are the videos' own recurring terms. Ask a question to compare by meaning.")
        return reply
    each = min(_MOST_MOMENTS, max(1, limits.evidence_items // len(videos)))
    for number, evidence in enumerate(videos):
        report(Progress("comparison", "searching", number / len(videos)))
        reply.sides.append(_side(workshop, evidence, question, each, limits.screen))
    reply.silent = [side.video for side in reply.sides if side.verdict == "says_nothing"]
    if any(side.verdict == "may_address_it" for side in reply.sides):
        reply.notes.append("may_address_it marks a weak match: judge it by its quotes, or ask in other words.")
    while len(msgspec.json.encode(reply)) > REPLY_BYTES and any(side.moments for side in reply.sides):
        max(reply.sides, key=lambda side: (len(side.moments), side.verdict != "addresses_it")).moments.pop()
        reply.notes = ["Some moments did not fit. Search a video by itself for more."]
    return reply


def _side(workshop: Workshop, evidence: Evidence, question: str, most: int, screen: bool) -> Side:
    video = evidence.video
    kinds: frozenset[Kind] = frozenset([*SPEECH, "ocr"] if screen else SPEECH)
    found = search(workshop, parse_query(question), Filters(frozenset([video_key(video.id)]), kinds), most, choosy=True)
    lacks = [lack for lack in found.searched.missing if lack.state != "not_requested" or lack.capability == "speech"]
    side = Side(
        video.id, video.title, "says_nothing", found.moments, [f"{lack.capability}: {lack.state}" for lack in lacks]
    )
    if found.moments:
        side.verdict = "addresses_it" if found.confidence == "strong" else "may_address_it"
    # Silence can be claimed only of a video that was all searched, and by meaning if that is to be had.
    elif not found.searched.kinds or any(lack.capability in ("speech", "embeddings") for lack in lacks):
        side.verdict = "not_searchable"
    return side
