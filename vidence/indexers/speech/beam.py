"""Beam search over Whisper's decoder on a CPU. It keeps the attention that it paid, so timing needs no second pass."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidence.models.runtime import open_session
from vidence.models.whisper import CPU_BATCH, CPU_MEMORY, CPU_STEP

Memory = list[NDArray[np.float32]]
"""One window's keys and values, for each layer."""


class Guess(NamedTuple):
    log_probability: float
    tokens: list[int]
    attention: list[NDArray[np.float32]]
    """The timing heads' shares of each tick of sound, as each token was chosen."""

    @property
    def mean_log_probability(self) -> float:
        return self.log_probability / len(self.tokens)


class Step(NamedTuple):
    """Each has a row for every guess."""

    log_probabilities: NDArray[np.float32]
    likeliest: NDArray[np.int64]
    attention: NDArray[np.float32]
    past: list[NDArray[np.float32]]


class BeamSearch:
    def __init__(self, folder: Path, end: int) -> None:
        self._memory, self._step = open_session(folder / CPU_MEMORY), open_session(folder / CPU_STEP)
        self._end = end
        rules = json.loads((folder / "config.json").read_bytes())
        self._unbiased = np.zeros(len(json.loads((folder / "vocabulary.json").read_bytes())), np.float32)
        self._bias = self._unbiased.copy()
        self._bias[rules["suppress_ids"]] = self._bias[end + 1 :] = -np.inf
        self._opening_bias = self._bias.copy()
        self._opening_bias[rules["suppress_ids_begin"]] = -np.inf

    def remember(self, states: NDArray[np.float32]) -> Memory:
        memory: Memory = self._memory.run(None, {"states": states})
        return memory

    def next_shares(self, memory: Memory, prompt: list[int]) -> NDArray[np.float32]:
        """How likely each token is to follow."""
        step = self._advance([memory], [1], [prompt], self._unbiased, 1)
        return np.exp(step.log_probabilities).ravel()

    def best(self, memories: list[Memory], prompts: list[list[int]], width: int, limit: int) -> list[Guess]:
        """The prompts are of one length. A guess ends with the end token, unless it reached the limit."""
        living = [[Guess(0.0, [], [])] for _ in memories]
        finished: list[list[Guess]] = [[] for _ in memories]
        step = self._advance(memories, [1] * len(memories), prompts, self._opening_bias, width + 1)
        for length in range(1, limit + 1):
            parents, first_row = [], 0
            for window, guesses in enumerate(living):
                going_on = self._extend(guesses, first_row, step, width, finished[window])
                parents += [row for row, _ in going_on]
                living[window], first_row = [guess for _, guess in going_on], first_row + len(guesses)
            if not parents or length == limit:
                break
            tokens = [guess.tokens[-1:] for guesses in living for guess in guesses]
            step = self._advance(memories, list(map(len, living)), tokens, self._bias, width + 1, step.past, parents)
        return [
            max(ended + cut, key=lambda guess: guess.mean_log_probability)
            for ended, cut in zip(finished, living, strict=True)
        ]

    def _extend(
        self, guesses: list[Guess], first_row: int, step: Step, width: int, finished: list[Guess]
    ) -> list[tuple[int, Guess]]:
        """One window's best continuations, each with the row it came from. There are none once enough have ended."""
        options = [
            (guess.log_probability + float(step.log_probabilities[row, token]), row, token)
            for row, guess in enumerate(guesses, first_row)
            for token in step.likeliest[row].tolist()
        ]
        going_on = []
        for score, row, token in sorted(options, reverse=True):
            parent = guesses[row - first_row]
            guess = Guess(score, [*parent.tokens, token], [*parent.attention, step.attention[row].copy()])
            if token == self._end:
                finished.append(guess)
            else:
                going_on.append((row, guess))
            if len(going_on) == width:
                break
        return going_on if len(finished) < width else []

    def _advance(
        self,
        memories: list[Memory],
        rows: list[int],
        tokens: list[list[int]],
        bias: NDArray[np.float32],
        choices: int,
        past: list[NDArray[np.float32]] | None = None,
        parents: list[int] | None = None,
    ) -> Step:
        heads, _, size, _ = memories[0][0].shape
        past = past or [np.zeros((1, heads, 0, size), np.float32)] * len(memories[0])
        count, seen, spare = len(tokens[0]), past[0].shape[2], CPU_BATCH - len(memories)
        whole = {
            "tokens": tokens,
            "positions": range(seen, seen + count),
            "parents": parents or [0] * len(tokens),
            "counts": [number * count for number in rows] + [0] * spare,
            "choices": [choices],
        }
        feed: dict[str, Any] = {name: np.array(numbers, np.int64) for name, numbers in whole.items()}
        feed |= {"bias": bias} | {f"past{number}": part for number, part in enumerate(past)}
        for window, memory in enumerate(memories + memories[:1] * spare):
            feed |= {f"memory{window}.{number}": part for number, part in enumerate(memory)}
        scores, likeliest, attention, *kept = self._step.run(None, feed)
        return Step(scores, likeliest, attention[:, count - 1 :: count, 0].swapaxes(0, 1), kept)
