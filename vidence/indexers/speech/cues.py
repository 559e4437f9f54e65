"""From a window's timed words to sentence-sized cues on the source's clock."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from vidence.evidence.records import Record, Word
from vidence.indexers.speech.whisper import Spoken
from vidence.indexers.speech.windows import MAYBE_VOICED, STEP_SECONDS, Window
from vidence.languages import simplified

_LONGEST_CUE_SECONDS = 10.0
_SHORTEST_SENTENCE_SECONDS = 1.0
_SILENCE_SECONDS = 0.8
_PAUSE_SECONDS = 0.15
_WHOLE_WORD_STEPS = 6
_IMPOSSIBLE_TOKENS_A_SECOND = 30
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bDr)(?<!\bSt)[.?!。？！]\W*$")
_CLAUSE_END = re.compile(r"[,;:，；：、]\W*$")
_NOISE_NOTE = re.compile(r"\s*[\[(（*♪].*[\])）*♪]\W*")


class _Timed(NamedTuple):
    start: float
    end: float
    text: str
    token_count: int


def to_cues(words: list[Spoken], window: Window) -> Iterator[Record]:
    for group in _split(_on_source_clock(words, window)):
        text, start, end = "".join(word.text for word in group).strip(), group[0].start, group[-1].end
        # Made-up words have no sound to align with, so they pile up on one instant.
        made_up = sum(word.token_count for word in group) > 3 + _IMPOSSIBLE_TOKENS_A_SECOND * (end - start)
        if not made_up and not _NOISE_NOTE.fullmatch(text):
            yield Record(start, end, text, words=tuple(Word(round(w.start, 2), w.text.strip()) for w in group))


def in_simplified(cue: Record) -> Record:
    """Speech has no script, and Whisper's choice of one changes from window to window."""
    words = tuple(Word(word.start_seconds, simplified(word.text)) for word in cue.words)
    return replace(cue, text=simplified(cue.text), words=words)


def _on_source_clock(words: list[Spoken], window: Window) -> list[_Timed]:
    """Each word shrinks to the last run of voice under it. Punctuation joins the word that it belongs to."""
    timed: list[_Timed] = []
    opening = ""
    for word in words:
        if not re.search(r"\w", word.text):
            if timed and not opening and not word.text.startswith(" "):
                timed[-1] = timed[-1]._replace(text=timed[-1].text + word.text)
            else:
                opening += word.text
            continue
        first = min(word.first_step, len(window) - 1)
        steps = window[first : max(word.end_step, first + 1)]
        voiced = steps.seconds[steps.voice > MAYBE_VOICED]
        voiced = voiced if len(voiced) else steps.seconds
        runs = np.split(voiced, np.flatnonzero(np.diff(voiced) > _PAUSE_SECONDS) + 1)
        run = max(reversed(runs), key=lambda run: min(len(run), _WHOLE_WORD_STEPS))  # a sliver is the next word's
        timed.append(_Timed(float(run[0]), float(run[-1]) + STEP_SECONDS, opening + word.text, word.token_count))
        opening = ""
    if timed and opening:
        timed[-1] = timed[-1]._replace(text=timed[-1].text + opening)
    return timed


def _split(words: list[_Timed]) -> Iterator[list[_Timed]]:
    """At silences and sentence ends."""
    first = 0
    for index, (word, following) in enumerate(pairwise(words), 1):
        sentence = _SENTENCE_END.search(word.text) and word.end - words[first].start > _SHORTEST_SENTENCE_SECONDS
        inside_word = following.text[0] in ".-'"  # as in "3" + ".11"
        if following.start - word.end > _SILENCE_SECONDS or (sentence and not inside_word):
            yield from _shortened(words[first:index])
            first = index
    if words:
        yield from _shortened(words[first:])


def _shortened(words: list[_Timed]) -> list[list[_Timed]]:
    """Split a long sentence at its clearest breaks, preferring those near the middle."""
    if len(words) < 2 or words[-1].end - words[0].start <= _LONGEST_CUE_SECONDS:
        return [words]

    def clearness(index: int) -> float:
        word, following = words[index - 1], words[index]
        off_centre = abs(index / len(words) - 0.5)
        return following.start - word.end + 0.4 * bool(_CLAUSE_END.search(word.text)) - off_centre

    index = max(range(1, len(words)), key=clearness)
    return _shortened(words[:index]) + _shortened(words[index:])
