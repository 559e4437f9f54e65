"""Whisper's failures: loops, words made up over noise, and speech passed over."""

import re

from vidence.evidence.ranges import merged
from vidence.indexers.speech.network import Decoded
from vidence.indexers.speech.whisper import Spoken
from vidence.indexers.speech.windows import STEP_SECONDS, VOICED, Window

_REPEATS = re.compile(r"(.{1,40}?)\1{2,}", re.DOTALL)
_SHORTEST_LOOP_WORDS = 12
_LONGEST_WORD_STEPS = int(2.5 / STEP_SECONDS)
_LOST_TAIL_STEPS = int(1.2 / STEP_SECONDS)
_LEAST_LOG_PROBABILITY = -0.9
"""For each token. Speech deep in noise mostly stays above this. So does text that is invented with confidence."""


def is_made_up(decoded: Decoded, window: Window) -> bool:
    """A lone word is given the benefit of the doubt, since it is too short to be decoded again."""
    is_lone_word = _voiced_steps(window) <= _LOST_TAIL_STEPS and decoded.silence_probability <= 0.6
    return not decoded.tokens or (decoded.mean_log_probability < _LEAST_LOG_PROBABILITY and not is_lone_word)


def before_any_loop(words: list[Spoken], window: Window) -> list[Spoken]:
    """People repeat themselves too, but then each repeat takes about as long to say as the others."""
    symbols: dict[str, str] = {}
    spoken = [(index, key) for index, word in enumerate(words) if (key := re.sub(r"\W", "", word.text).lower())]
    for repeats in _REPEATS.finditer("".join(symbols.setdefault(key, chr(len(symbols))) for _, key in spoken)):
        size = len(repeats[1])
        bounds = [(spoken[first][0], spoken[first + size - 1][0]) for first in range(*repeats.span(), size)]
        lengths = [_voiced_steps(window[words[first].first_step : words[last].end_step]) for first, last in bounds]
        if len(repeats[0]) >= _SHORTEST_LOOP_WORDS and min(lengths) < max(0.6 * max(lengths), 3 * size):
            return words[: bounds[0][0]]
    return words


def find_lost_speech(words: list[Spoken], window: Window) -> tuple[list[Spoken], list[Window]]:
    """Speech that was passed over shows as an impossibly long word, or as voice after the last one.

    There is no telling where in its span such a word was said, so it goes with the stretch to be decoded again.
    """
    kept: list[Spoken] = []
    lost: list[tuple[int, int]] = []
    for word in words:
        punctuation_of_lost = lost and lost[-1][1] == word.first_step and not re.search(r"\w", word.text)
        if punctuation_of_lost or _voiced_steps(window[word.first_step : word.end_step]) > _LONGEST_WORD_STEPS:
            lost.append((word.first_step, word.end_step))
        else:
            kept.append(word)
    end = words[-1].end_step if words else 0
    if _voiced_steps(window[end:]) > _LOST_TAIL_STEPS or (lost and lost[-1][1] == end):
        lost.append((end, len(window)))
    return kept, [window[int(first) : int(last)] for first, last in merged(lost)]


def _voiced_steps(window: Window) -> int:
    return int((window.voice > VOICED).sum())
