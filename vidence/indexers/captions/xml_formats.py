"""TTML, YouTube srv1 and srv3, and Bilibili danmaku."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from vidence.evidence.records import Record
from vidence.indexers.captions.blocks import plain
from vidence.indexers.captions.cues import MAX_ELEMENTS, Parsed, clamped, cue, refuse_over, word

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")  # viewers type these, and Bilibili passes them on
_CLOCK_TIME = re.compile(r"(?:(\d+):)??(?:(\d+):)?(\d+(?:[.,]\d+)?)")
_FRAME_TIME = re.compile(r"(\d+):(\d+):(\d+):(\d+)(?:\.\d+)?")
_OFFSET_TIME = re.compile(r"(\d+(?:\.\d+)?)(h|ms|m|s|f|t)")
_SCRIPTED_DANMAKU_MODES = ("7", "8", "9")


def parse_xml(text: str) -> Parsed:
    refuse_over(MAX_ELEMENTS, text.count("<") - text.count("</"), "elements")
    try:
        root = fromstring(_NOT_XML.sub("", text.strip()))
    except ParseError as error:
        raise ValueError(f"it is not valid XML ({error})") from error
    for element in root.iter():  # TTML's namespaces changed between its drafts
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    readers = {"tt": _ttml, "transcript": _srv1, "timedtext": _srv3, "i": _danmaku}
    if root.tag not in readers:
        raise ValueError(f"it is XML, but <{root.tag}> opens no caption format")
    try:
        return readers[root.tag](root)
    except KeyError as error:
        raise ValueError(f"a cue lacks its {error} attribute") from error
    except RecursionError as error:
        raise ValueError("its elements are nested too deeply") from error


def _srv1(root: Element) -> Parsed:
    timed = ((float(element.attrib["start"]), element) for element in root.iter("text"))
    # Its text is escaped twice.
    return Parsed([cue(start, start + float(e.get("dur", 0)), plain(e.text or "")) for start, e in timed])


def _srv3(root: Element) -> Parsed:
    automatic = root.find(".//s[@t]") is not None
    cues = []
    for line in root.iter("p"):
        start, text = float(line.attrib["t"]) / 1000, "".join(line.itertext())
        if text.strip():
            spans = line.iter("s") if automatic else ()
            words = tuple(word(start + float(span.get("t", 0)) / 1000, span.text or "") for span in spans)
            cues.append(cue(start, start + float(line.get("d", 0)) / 1000, text, words=words))
    return Parsed(clamped(cues), "platform_asr") if automatic else Parsed(cues)


def _danmaku(root: Element) -> Parsed:
    comments = []
    for element in root.iter("d"):
        seconds, mode, *_ = [*element.attrib["p"].split(","), ""]
        if mode not in _SCRIPTED_DANMAKU_MODES:  # those hold code, not words
            comments.append(cue(float(seconds), float(seconds), element.text or ""))
    return Parsed(comments, "viewer")


def _ttml(root: Element) -> Parsed:
    numerator, denominator = map(float, re.split("[ :]+", root.get("frameRateMultiplier", "1 1")))
    rates = float(root.get("frameRate", 30)) * numerator, denominator, float(root.get("tickRate", 1))
    if min(rates) <= 0:
        raise ValueError("its frame rate or tick rate is not positive")
    units = {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "f": rates[1] / rates[0], "t": 1 / rates[2]}
    agents = {agent.get("id"): agent.findtext("name") for agent in root.iter("agent")}
    # The standard times a child from its parent's start; Apple's lyrics use the media's clock throughout.
    relative = "timing" not in root.attrib

    def cues_in(element: Element, origin: float, limit: float | None) -> Iterator[Record]:
        start = origin + _ttml_time(element.get("begin", "0"), units)
        if "end" in element.attrib:
            limit = origin + _ttml_time(element.attrib["end"], units)
        elif "dur" in element.attrib:
            limit = start + _ttml_time(element.attrib["dur"], units)
        if element.tag == "p" and ("begin" in element.attrib or element.find("*[@begin]") is None):
            yield cue(start, limit or start, _ttml_text(element), agents.get(element.get("agent")))
        elif element.tag == "span":
            yield cue(start, limit or start, _ttml_text(element))
        else:
            for child in element:
                yield from cues_in(child, start if relative else 0.0, limit)

    return Parsed(
        [record for body in root.iter("body") for record in cues_in(body, 0.0, None)], "file", root.get("lang")
    )


def _ttml_time(text: str, units: dict[str, float]) -> float:
    if match := _OFFSET_TIME.fullmatch(text.strip()):
        return float(match[1]) * units[match[2]]
    if match := _FRAME_TIME.fullmatch(text.strip()):
        return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3]) + int(match[4]) * units["f"]
    if match := _CLOCK_TIME.fullmatch(text.strip()):
        return int(match[1] or 0) * 3600 + int(match[2] or 0) * 60 + float(match[3].replace(",", "."))
    raise ValueError(f"{text[:40]!r} is not a TTML time")


def _ttml_text(element: Element) -> str:
    """Only <br> breaks a line; new lines in the file are layout."""
    text = (element.text or "").replace("\n", " ")
    for child in element:
        inner = "\n" if child.tag == "br" else "" if child.tag == "metadata" else _ttml_text(child)
        text += inner + (child.tail or "").replace("\n", " ")
    return text
