"""Beam search over a batch of windows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidence.indexers.speech.network import Search
from vidence.indexers.speech.token_rules import TokenRules

_HOPELESS_LAG = 2.0
"""A guess that is this far behind in log probability is dropped, so that clear speech costs less."""
_REJOINED_TOKENS = 2
"""Guesses that end in this many of the same tokens will go on alike, so only the better one is kept."""


class Guess(NamedTuple):
    log_probability: float
    tokens: list[int]
    attention: list[NDArray[np.float32]]
    """The timing heads' shares of the sound, as each token was chosen."""

    @property
    def mean_log_probability(self) -> float:
        return self.log_probability / len(self.tokens)


class Step(NamedTuple):
    """Each has a row for every guess."""

    log_probabilities: NDArray[np.float32]
    likeliest: NDArray[np.int64]
    attention: NDArray[np.float32]


Advance = Callable[[list[int], list[list[int]], list[int], NDArray[np.float32], int], Step]
"""Takes each window's number of rows, each row's new tokens and parent row, a bias, and how many choices to give."""


def best_guesses(advance: Advance, search: Search, rules: TokenRules) -> list[Guess]:
    """One for each window. It ends with the end token, unless it reached the limit."""
    living = [[Guess(0.0, [], [])] for _ in search.prompts]
    finished: list[list[Guess]] = [[] for _ in search.prompts]
    tokens, parents = search.prompts, [0] * len(living)
    first_bias, later_bias = rules.biases(search)
    for length in range(search.most_tokens):
        step = advance(list(map(len, living)), tokens, parents, later_bias if length else first_bias, search.width + 1)
        if search.with_timestamps:
            step = _timed(step, [guess for guesses in living for guess in guesses], search, rules)
        parents, first_row = [], 0
        for window, guesses in enumerate(living):
            going_on = _extend(guesses, first_row, step, search.width, rules.end, finished[window])
            parents += [row for row, _ in going_on]
            living[window], first_row = [guess for _, guess in going_on], first_row + len(guesses)
        if not parents:
            break
        tokens = [guess.tokens[-1:] for guesses in living for guess in guesses]
    return [
        max(ended + cut, key=lambda guess: guess.mean_log_probability)
        for ended, cut in zip(finished, living, strict=True)
    ]


def _timed(step: Step, guesses: list[Guess], search: Search, rules: TokenRules) -> Step:
    rows = zip(step.log_probabilities, guesses, strict=True)
    scores = np.stack([rules.in_timed_text(row, guess.tokens, search.against_repeats) for row, guess in rows])
    choices = step.likeliest.shape[1]
    return Step(scores, np.argpartition(scores, -choices)[:, -choices:], step.attention)


def _extend(
    guesses: list[Guess], first_row: int, step: Step, width: int, end: int, finished: list[Guess]
) -> list[tuple[int, Guess]]:
    """One window's best continuations, each with the row it came from. There are none once enough have ended."""
    options = [
        (guess.log_probability + float(step.log_probabilities[row, token]), row, token)
        for row, guess in enumerate(guesses, first_row)
        for token in step.likeliest[row].tolist()
    ]
    options.sort(reverse=True)
    going_on: list[tuple[int, Guess]] = []
    for score, row, token in options:
        if len(going_on) == width or score < options[0][0] - _HOPELESS_LAG:
            break
        parent = guesses[row - first_row]
        guess = Guess(score, [*parent.tokens, token], [*parent.attention, step.attention[row].copy()])
        if token == end:
            finished.append(guess)
        elif all(better.tokens[-_REJOINED_TOKENS:] != guess.tokens[-_REJOINED_TOKENS:] for _, better in going_on):
            going_on.append((row, guess))
    return going_on if len(finished) < width else []
