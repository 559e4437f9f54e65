"""Which tokens may come next."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidence.indexers.speech.network import Search

Scores = NDArray[np.float32]

_LATEST_START_TICKS = 50
_REPEAT_PENALTY = 2.5


class TokenRules:
    def __init__(self, tokens: int, end: int, first_timestamp: int, configuration: dict[str, Any]) -> None:
        self.end, self._first_timestamp = end, first_timestamp
        self.nothing_barred = np.zeros(tokens, np.float32)
        self._barred, self._barred_first = configuration["suppress_ids"], configuration["suppress_ids_begin"]

    def biases(self, search: Search) -> tuple[Scores, Scores]:
        """To add to the logits: of the first token, and of every later one."""
        later = self.nothing_barred.copy()
        later[self._barred] = later[self.end + 1 : self._first_timestamp if search.with_timestamps else None] = -np.inf
        first = later.copy()
        first[self._barred_first] = -np.inf
        return first, later

    def in_timed_text(self, scores: Scores, tokens: list[int], against_repeats: bool) -> Scores:
        """Log probabilities after `tokens`, where each phrase lies between two timestamps and time never goes back."""
        scores, first = scores.copy(), self._first_timestamp
        text, timestamps = scores[:first], scores[first:]
        ticks = [token - first for token in tokens if token >= first]
        if against_repeats:
            text[[token for token in tokens if token < first]] -= _REPEAT_PENALTY
        if not tokens:
            text[:] = timestamps[_LATEST_START_TICKS + 1 :] = -np.inf
        elif tokens[-1] < first:
            timestamps[: ticks[-1] + 1] = -np.inf
        elif len(ticks) % 2:  # a phrase has just opened
            timestamps[:] = -np.inf
        else:
            text[: self.end] = timestamps[: ticks[-1]] = -np.inf
        if _log_total(timestamps) > text.max():  # the chance of a timestamp is spread over many
            text[:] = -np.inf
        return scores - _log_total(scores)


def _log_total(scores: Scores) -> np.float32:
    return np.float32(np.logaddexp.reduce(scores))
