"""ASS/SSA and LRC: one cue to a line."""

import re

import pysubs2

from vidence.indexers.captions.cues import MAX_CUES, Parsed, cue, refuse_over

ASS_SECTION = re.compile(r"^\s?\[(?:Script Info|Events)\]", re.M | re.I)
_ASS_STYLE = re.compile(r"^Style:.*", re.M)  # of no use here, and often malformed
_SSA_MARK = re.compile(r"^Dialogue: *Marked=\d", re.M)  # where ASS has a layer
LRC_LINE = re.compile(r"^[ \t]*((?:\[\d{1,4}:\d\d(?:[.:]\d{1,3})?\] ?)++)(.*)", re.M)
_LRC_STAMP = re.compile(r"(\d+):(\d\d)(?:[.:](\d+))?")
_LRC_WORD_TIME = re.compile(r"[<\[]\d+:\d\d(?:[.:]\d+)?[>\]]")
_LRC_OFFSET = re.compile(r"^\[offset: *([+-]?\d{1,9})\]", re.M)
_MOST_LYRICS = 64_000_000  # a line is repeated for each of its times
_LAST_LYRIC_SECONDS = 5.0
_UNCLOSED_OVERRIDE = re.compile(r"\{[^{}\\]*(?:\{|\\)[^}]*$")


def parse_ass(text: str) -> Parsed:
    refuse_over(MAX_CUES, text.count("Dialogue:"), "cues")
    try:
        events = pysubs2.SSAFile.from_string(_SSA_MARK.sub("Dialogue: 0", _ASS_STYLE.sub("", text)), format_="ass")
    except (pysubs2.exceptions.Pysubs2Error, ValueError, KeyError, IndexError) as error:
        raise ValueError(f"it is not valid ASS or SSA ({error})") from error
    return Parsed([
        cue(event.start / 1000, event.end / 1000, ass_plain(event.text), event.name)
        for event in events
        if not event.is_comment
    ])  # fmt: skip


def ass_plain(markup: str) -> str:
    event = pysubs2.SSAEvent(text=markup)
    return "" if event.is_drawing else _UNCLOSED_OVERRIDE.sub("", event.plaintext)


def parse_lrc(text: str) -> Parsed:
    """A line lasts until the next one starts, and may carry several times."""
    refuse_over(MAX_CUES, text.count("["), "cues")
    lines = LRC_LINE.findall(text)
    refuse_over(_MOST_LYRICS, sum(stamps.count("[") * len(words) for stamps, words in lines), "characters of lyrics")
    offset = _LRC_OFFSET.search(text)
    earlier = int(offset[1]) / 1000 if offset else 0.0
    lyrics = [
        (int(minutes) * 60 + float(f"{seconds}.{fraction or 0}") - earlier, _LRC_WORD_TIME.sub("", words))
        for stamps, words in lines
        for minutes, seconds, fraction in _LRC_STAMP.findall(stamps)
    ]
    starts = sorted({start for start, _ in lyrics})
    ends = dict(zip(starts, [*starts[1:], starts[-1] + _LAST_LYRIC_SECONDS], strict=True))
    return Parsed([cue(start, ends[start], words) for start, words in lyrics])
