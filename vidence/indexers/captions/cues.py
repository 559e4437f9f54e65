"""What every caption format is read into, and the clean-up that they share."""

import html
import re
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from vidence.evidence.records import Origin, Record, Word

LATEST_SECONDS = 1000 * 3600
MAX_CUES = 500_000
MAX_ELEMENTS = 1_500_000

_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|[a-zA-Z]{2,8});")
_UNPRINTABLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\ufeff\u200b\ud800-\udfff]")
_SPEAKER_LABEL = re.compile(r"([^:：\n]{1,40})(?:: |：)(.+)", re.DOTALL)


class Parsed(NamedTuple):
    """Cues, with whatever the file itself says about their source."""

    cues: list[Record]
    origin: Origin = "file"
    language: str | None = None


class TooMuch(Exception):
    """Says what a file has too much of."""


def refuse_over(limit: int, count: int, what: str) -> None:
    """Called with a cheap count, before the work that it would make."""
    if count > limit:
        raise TooMuch(f"over {limit:,} {what}")


def cue(start: float, end: float, text: str, speaker: str | None = None, words: tuple[Word, ...] = ()) -> Record:
    """Tidies white space, and mends times that are negative or reversed."""
    if not (abs(start) <= LATEST_SECONDS and abs(end) <= LATEST_SECONDS):  # written this way to catch NaN too
        raise ValueError(
            f"a cue runs from {start} to {end} seconds, which is not a time within the limit of 1,000 hours"
        )
    start = max(start, 0.0)
    return Record(start, max(start, end), tidy(text), speaker=tidy(speaker) or None if speaker else None, words=words)


def word(start: float, text: str) -> Word:
    return Word(round(start, 3), tidy(text))


def tidy(text: str) -> str:
    if text.isprintable():
        return " ".join(text.split())
    lines = (" ".join(line.split()) for line in _UNPRINTABLE.sub("", text).splitlines())
    return "\n".join(filter(None, lines))


def unescaped(text: str) -> str:
    """Only whole entities count: `html.unescape` alone would turn "R&D&copy" into "R&D©"."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def clamped(cues: list[Record]) -> list[Record]:
    """End each cue when the next begins. Automatic captions stay on screen long after they are spoken."""
    ended = [
        replace(this, end_seconds=following.span[0]) if this.span[0] < following.span[0] < this.span[1] else this
        for this, following in pairwise(cues)
    ]
    return ended + cues[-1:]


def mostly_overlap(cues: list[Record]) -> bool:
    overlaps = sum(this.span[0] < following.span[0] < this.span[1] - 0.2 for this, following in pairwise(cues))
    return overlaps > max(5, 0.6 * len(cues))


def with_labelled_speakers(cues: list[Record]) -> list[Record]:
    """Meeting software writes "Name: words" in nearly every cue. Elsewhere a colon is just a colon."""
    if not cues or not any(_SPEAKER_LABEL.match(record.text) for record in cues[:5]):
        return cues
    labels = [None if record.speaker else _SPEAKER_LABEL.match(record.text) for record in cues]
    names = [label[1] for label in labels if label]
    if len(names) < 0.8 * len(cues) or len(set(names)) == len(names):
        return cues
    return [
        replace(record, speaker=label[1], text=label[2]) if label else record
        for record, label in zip(cues, labels, strict=True)
    ]
