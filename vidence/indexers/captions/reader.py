"""Caption bytes in, a reading out. The format is told from the content, since extensions lie."""

import re

import chardet

from vidence.errors import VidenceError
from vidence.evidence.records import Provenance, Reading
from vidence.indexers.captions.blocks import TIMING, parse_blocks
from vidence.indexers.captions.cues import (
    MAX_CUES,
    Parsed,
    TooMuch,
    clamped,
    mostly_overlap,
    refuse_over,
    with_labelled_speakers,
)
from vidence.indexers.captions.json_formats import parse_json
from vidence.indexers.captions.lines import ASS_SECTION, LRC_LINE, parse_ass, parse_lrc
from vidence.indexers.captions.xml_formats import parse_xml
from vidence.languages import base_language, guess_language

MAX_BYTES = 64 << 20
FORMATS = "SRT, WebVTT, ASS/SSA, SBV, LRC, TTML, YouTube json3/srv1/srv3, Bilibili JSON, Whisper JSON, danmaku XML"

_NEW_LINE = re.compile(r"\r{1,2}\n|\r")
_JSON_OPENING = re.compile(r"\s*(?:\{|\[\s*[{\]])")


def read_captions(content: bytes, name: str, language: str | None = None) -> Reading:
    """`language` is what the file's name or source claims. Without one, the file or its text decides."""
    refuse_oversized(len(content), name)
    try:
        parsed = _parse(_decoded(content))
        if not any(record.text for record in parsed.cues):
            raise ValueError("it has no cues with text")
        refuse_over(MAX_CUES, len(parsed.cues), "cues")
    except TooMuch as error:
        raise VidenceError("too_large", "captions", f"{name} has {error}. Split it.") from error
    except ValueError as error:
        raise VidenceError("bad_captions", "captions", f"{name} cannot be read as captions: {error}.") from error
    return as_reading(parsed, language)


def refuse_oversized(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise VidenceError("too_large", "captions", f"{name} is over the limit of {MAX_BYTES >> 20} MB for captions.")


def as_reading(parsed: Parsed, language: str | None) -> Reading:
    cues = sorted((record for record in parsed.cues if record.text), key=lambda record: record.start_seconds or 0.0)
    covered = [(cues[0].span[0], max(record.end_seconds or 0.0 for record in cues))]
    if parsed.origin == "viewer":
        return Reading(Provenance("comment", "viewer", "cue"), cues, covered)
    cues = with_labelled_speakers(clamped(cues) if mostly_overlap(cues) else cues)
    sample = " ".join(record.text[:200] for record in cues[:: len(cues) // 20 + 1])
    language = base_language(language) or base_language(parsed.language) or guess_language(sample)
    timed_words = any(record.words for record in cues)
    return Reading(Provenance("caption", parsed.origin, "word" if timed_words else "cue", language), cues, covered)


def _decoded(content: bytes) -> str:
    encoding = chardet.detect(content, max_bytes=len(content) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise ValueError("it is not a text file")
    return content.decode(encoding)


def _parse(text: str) -> Parsed:
    text = _NEW_LINE.sub("\n", text).lstrip("\ufeff")
    if not text.strip():
        raise ValueError("it is empty")
    if _JSON_OPENING.match(text):
        return parse_json(text)
    if text.lstrip().startswith("<"):
        return parse_xml(text)
    if ASS_SECTION.search(text):
        return parse_ass(text)
    if TIMING.search(text):
        return parse_blocks(text)
    if LRC_LINE.search(text):
        return parse_lrc(text)
    raise ValueError(f"it has no timed cues in a known format ({FORMATS})")
