"""From a request in plain words to a bounded plan. The same request on the same library gives the same plan."""

import re
from typing import NamedTuple

from vidence.addresses import redacted
from vidence.analysis.requests import InquiryRequest
from vidence.analysis.results import VERSION, Inquiry, Step
from vidence.depth import Decision, intent_of
from vidence.errors import VidenceError, invalid
from vidence.ingest.naming import resolve
from vidence.ingest.workshop import Workshop
from vidence.search.text import tokens

LIBRARY = "the library"

_LINK = re.compile(r"https?://[!-~]+")
_CLAUSES = re.compile(
    r"[,;，；。]|\b(?:and|then) (?=(?:then )?(?:look|show|check|view|inspect|compare|read|summar))"
    r"|然后|并且?|再(?=[看对比])"
)
_ONLY_AN_ORDER = re.compile(
    r"^\s*(?:(?:then |and )?(?:look at|show(?: me)?|check|view|inspect|compare|read|summari[sz]e) "
    r"(?:(?:its|their|the|them|those|these|each|all|what|they|say|slides?|screens?|frames?|charts?|videos?|results?)\b\s*)+"
    r"|(?:给我|让我)?(?:查看|看看?|对比|比较|总结)(?:一下)?(?:它们?|他们|其|相关|对应|各自|的|幻灯片|画面|屏幕|图表|视频|说法|观点|ppt)*)\W*$",
    re.IGNORECASE,
)
_WHERE = r"(?:in|across|from|on) (?:these|the|this|both|my|all(?: the| my)?) (?:videos?|talks?|lectures?|library)"
_OPENING = re.compile(
    rf"^(?:please )?(?:{_WHERE} )?"
    r"(?:(?:find(?: out)?|show me|search for|look (?:at|for)|investigate|compare|contrast|list(?= (?:every|all)))\b ?)?"
    r"(?:(?:every|all(?: of)?(?: the)?|each|any) )?"
    r"(?:(?:the )?(?:discussion|mention|reference|time|place|moment|part|slide)s? (?:of|about|on|to|where|when) "
    r"|(?:what|how|where) (?:they|(?:these|the|each|both) \w+) (?:say|explain|discuss|treat)e?s?(?: about)? )?"
    r"(?:请|帮我)*(?:找[出到]|查找|搜索|列出|调查|比较|对比)?(?:一下)?(?:(?:这些|这几个|这?两个)视频[中里]?)?"
    r"(?:所有|全部|每一?[次处个])?(?:关于|有关|对于|对(?=.*的(?:说法|看法|观点))|提到|谈到|讲到?|讨论)?",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"(?: (?:discussions?|mentions?|(?:is|are) (?:discussed|mentioned)|comes? up))?(?: {_WHERE}| in)?"
    r"(?:的(?:幻灯片|ppt|讨论|片段|部分|地方|内容|说法|看法|观点))?[ .?!？！]*$",
    re.IGNORECASE,
)


class Plan(NamedTuple):
    request: InquiryRequest
    topic: str
    depth: Decision
    steps: list[Step]
    looks: bool

    def shown(self) -> Inquiry:
        return Inquiry(VERSION, "planned", self.topic, self.depth, self.steps)


def links_in(text: str) -> list[str]:
    return [link.rstrip(".,;:!?)") for link in _LINK.findall(text)]


def topic_of(text: str) -> str:
    """The request less the orders around it."""
    clauses = [clause for clause in _CLAUSES.split(_LINK.sub(" ", text)) if not _ONLY_AN_ORDER.match(clause)]
    topic = _CLOSING.sub("", _OPENING.sub("", " ".join(" ".join(clauses).split()), count=1), count=1).strip()
    return topic if tokens(topic) else ""


def plan(workshop: Workshop, request: InquiryRequest) -> Plan:
    topic, intent, depth = topic_of(request.text), intent_of(request.text), request.decided()
    if not (topic or (intent.comparison and len(request.sources) > 1)):
        raise invalid('Say what to look for, as in "find every pricing discussion and look at its slides".')
    if intent.overview and not (intent.comparison or intent.thorough):
        raise invalid("An inquiry looks for a subject. For a summary, use analyze_video or get_video_transcript.")
    looks, limits = intent.pictures and bool(topic), depth.limits
    if looks and depth.turned_off:  # asking for slides is the request that lite waits for
        depth = request.decided(pictures=True)
    steps = [
        Step("ingest", redacted(source), "its words", "planned")
        for source in request.sources
        if not _is_known(workshop, source)
    ]
    targets = list(map(redacted, request.sources)) or [request.collection or LIBRARY]
    if topic:
        steps += [Step("search", target, f"for {topic!r}", "planned") for target in targets]
        steps.append(
            Step("read", "each video with a hit", f"around its hits, {limits.evidence_items} items in all", "planned")
        )
    if looks:
        steps.append(
            Step("look", "each video with a hit", f"at its screen then, {limits.frames} frames in all", "planned")
        )
    if intent.comparison and len(request.sources) != 1:
        steps.append(Step("compare", "the videos", f"on {topic!r}" if topic else "by their topics", "planned"))
    return Plan(request, topic, depth, steps, looks)


def _is_known(workshop: Workshop, source: str) -> bool:
    """Stored, and with its speech at hand."""
    try:
        manifest = workshop.store.folder(resolve(workshop, source)).manifest()
    except VidenceError:
        return False
    states = {manifest.capabilities["captions"].state, manifest.capabilities["speech"].state} if manifest else set()
    return "available" in states or bool(manifest and manifest.capabilities["speech"].state == "absent")
