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
        from vidence.analysis.topics import topics_of

        reply.shared, reply.particular = topics_of(workshop, videos, limits.evidence_items, limits.screen)
        reply.notes.append("Topics are the videos' own recurring words. Ask a question to compare by meaning.")
        reply.notes += [f"{e.video.id} has no words to compare." for e in videos if not (e.speech() or e.items("ocr"))]
        return reply
    each = min(_MOST_MOMENTS, max(1, limits.evidence_items // len(videos)))
    for number, evidence in enumerate(videos):
        report(Progress("comparison", "searching", number / len(videos)))
        reply.sides.append(_side(workshop, evidence, question, each, limits.screen))
    reply.silent = [side.video for side in reply.sides if side.verdict == "no_clear_mention"]
    while len(msgspec.json.encode(reply)) > REPLY_BYTES and any(side.moments for side in reply.sides):
        max(reply.sides, key=lambda side: (len(side.moments), side.verdict != "addresses_it")).moments.pop()
        reply.notes = ["Some moments did not fit. Search a video by itself for more."]
    return reply


def _side(workshop: Workshop, evidence: Evidence, question: str, most: int, screen: bool) -> Side:
    video = evidence.video
    kinds: frozenset[Kind] = frozenset([*SPEECH, "ocr"] if screen else SPEECH)
    found = search(workshop, parse_query(question), Filters(frozenset([video_key(video.id)]), kinds), most)
    missing = [f"{lack.capability}: {lack.state}" for lack in found.searched.missing]
    if found.confidence == "strong":
        return Side(video.id, video.title, "addresses_it", found.moments, missing)
    # Silence can be claimed only of a video whose speech was all searched.
    if not found.searched.kinds or any(lack.capability == "speech" for lack in found.searched.missing):
        return Side(video.id, video.title, "not_searchable", found.moments[:1], missing)
    return Side(video.id, video.title, "no_clear_mention", found.moments[:1], missing)
