"""SRT, WebVTT and SBV: a line of times, then lines of text."""

import re
from itertools import islice, pairwise
from typing import NamedTuple

from vidence.evidence.records import Record, Word
from vidence.indexers.captions.cues import MAX_CUES, Parsed, cue, refuse_over, tidy, unescaped, word

_STAMP = r"(-?)(?:(\d{1,4}):)?(\d{1,4}):(\d\d?)(?:[.,:，](\d{1,9}))?"
TIMING = re.compile(rf"^[ \t\ufeff]*{_STAMP}(?:[ \t]*[-–—]{{1,3}} ?>[ \t]*|,(?=\d+:\d\d:)){_STAMP}(?:[ \t].*)?$", re.M)
_BROKEN_TIMING = re.compile(r"^[ \t]*\w*\d\w*[:：][^\s>]+[ \t]*-->.*", re.M)
_WORD_TIME = re.compile(rf"<{_STAMP}>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s+([^<>]*)>")
# Only known tags go, so that "vector<int>" and "2<3" stay.
_MARKUP = re.compile(
    r"</?(?:[bius]|em|strong|[cv](?:\.[^\s<>]*)?|ruby|rt|lang(?: [^<>]*)?|(?:font|span)(?: [^<>]*)?)>"
    r"|<[\d:.]{7,}>|\{\\[^{}]*\}|\{[Yy]:[^{}]*\}",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_VTT_ASIDE = re.compile(r"\n\n(?:NOTE|STYLE|REGION)(?=\s|$)(?:.|\n(?!\n))*")
_VTT_NAME = re.compile(r"\n[ \t]*\n.+\n\Z")
_VTT_LANGUAGE = re.compile(r"^Language: *(\S+)", re.M)


class _Block(NamedTuple):
    start: float
    end: float
    body: str


def parse_blocks(text: str) -> Parsed:
    timings = list(islice(TIMING.finditer(text), MAX_CUES + 1))
    refuse_over(MAX_CUES, max(len(timings), text.count("<v")), "cues")
    _reject_broken_timings(text, timings)
    header = text[: timings[0].start()]
    is_vtt = "WEBVTT" in header
    if "{\\" in text:  # converted from ASS; elsewhere a backslash belongs to a path or a formula
        text = text.replace("\\N", " \n").replace("\\h", "  ")  # same lengths, so the timings keep their places
    numbered = header.strip().rpartition("\n")[2].strip().isdigit()

    blocks = []
    for timing, following in pairwise([*timings, None]):
        assert timing is not None
        body = text[timing.end() : following and following.start()]
        if is_vtt:
            body = _VTT_ASIDE.sub("", _VTT_NAME.sub("", body) if following else body)
        elif following:
            rest, _, last_line = body.rstrip().rpartition("\n")
            if last_line.strip(" \t\ufeff").isdigit() and (numbered or rest.endswith("\n")):
                body = rest
        times = timing.groups()
        blocks.append(_Block(_seconds(*times[:5]), _seconds(*times[5:]), body[1:].rstrip()))

    unrolled = _unrolled(blocks)
    cues = [record for block in unrolled or blocks for record in _cues(block)]
    automatic = unrolled is not None or ("Kind: captions" in header and "><c>" in text)
    language = _VTT_LANGUAGE.search(header)
    return Parsed(cues, "platform_asr" if automatic else "file", language[1] if language else None)


def plain(markup: str) -> str:
    if "<" in markup or "{" in markup:
        markup = _MARKUP.sub("", _LINE_BREAK.sub("\n", markup))
    return unescaped(markup)


def _seconds(minus: str, hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 0.0 if minus else int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}")


def _reject_broken_timings(text: str, timings: list[re.Match[str]]) -> None:
    """Such a cue would otherwise pass as more text of the cue before it, at the wrong time."""
    if text.count("-->") > sum("-->" in timing[0] for timing in timings):
        for suspect in _BROKEN_TIMING.finditer(text):
            if not TIMING.match(suspect[0]):
                line = text.count("\n", 0, suspect.start()) + 1
                raise ValueError(f"line {line} has times that cannot be read: {suspect[0][:80]!r}")


def _unrolled(blocks: list[_Block]) -> list[_Block] | None:
    """Rolling captions open each cue with the lines that ended the last one. None if these do not roll."""
    if sum("\n" in block.body for block in blocks) < 0.2 * len(blocks):
        return None
    fresh, rolls = [], 0
    shown: list[str] = []
    for block in blocks:
        raw = block.body.split("\n")
        lines = [tidy(plain(line)) for line in raw]
        # When every line repeats, the last one is new, unless it is the only one.
        sizes = range(min(len(shown), max(1, len(lines) - 1), 4), 0, -1)
        carried = next((size for size in sizes if lines[:size] == shown[-size:]), 0)
        if _WORD_TIME.search(raw[0]):
            carried = 0
        rolls += 0 < carried < len(lines) and lines != shown
        fresh.append(block._replace(body="\n".join(raw[carried:])))
        shown = [line for line in lines if line]
    telltale = rolls >= 3 or any(0 < b.end - b.start < 0.05 or _WORD_TIME.search(b.body) for b in blocks)
    return fresh if telltale and rolls >= 0.2 * len(blocks) else None


def _cues(block: _Block) -> list[Record]:
    """One cue for each voice in the block."""
    if "<" not in block.body:
        return [cue(block.start, block.end, plain(block.body))]
    parts = _VOICE.split(block.body)
    return [
        cue(block.start, block.end, plain(markup), unescaped(speaker), _words(block.start, markup))
        for speaker, markup in zip(["", *parts[1::2]], parts[::2], strict=True)
    ]


def _words(start: float, markup: str) -> tuple[Word, ...]:
    stamps = list(_WORD_TIME.finditer(markup))
    starts = [start, *(_seconds(*stamp.groups()) for stamp in stamps)]
    pieces = zip(starts, _WORD_TIME.split(markup)[::6], strict=True) if stamps else ()
    return tuple(found for time, text in pieces if (found := word(time, plain(text))).text)
