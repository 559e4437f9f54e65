"""Whisper's network in ONNX Runtime, for a CPU. Decoding keeps its attention, so timing needs no second pass."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidence.indexers.speech.beam import Guess, Step, best_guesses
from vidence.indexers.speech.merging import merged_states
from vidence.indexers.speech.network import Decoded, Search
from vidence.indexers.speech.timing import starting_ticks
from vidence.indexers.speech.token_rules import TokenRules
from vidence.models.runtime import open_session
from vidence.models.whisper import CPU_BATCH, CPU_ENCODER, CPU_MEMORY, CPU_STEP

_MERGED_STATES = 750
_MULTILINGUAL_TOKENS = 51865


class Memory(NamedTuple):
    """One window, as the decoder attends to it."""

    parts: list[NDArray[np.float32]]
    """Keys and values, for each layer in turn."""
    lengths: NDArray[np.intp]
    """How many ticks each key stands for."""


class Sound(NamedTuple):
    memory: Memory
    opening: NDArray[np.float32]
    """How likely each token is to come first: a language's, or the one for no speech."""


class OnnxNetwork:
    batch_size = CPU_BATCH

    def __init__(self, folder: Path, end: int) -> None:
        self._encoder, self._memory, self._step = (
            open_session(folder / name) for name in (CPU_ENCODER, CPU_MEMORY, CPU_STEP)
        )
        configuration = json.loads((folder / "config.json").read_bytes())
        names = json.loads((folder / "vocabulary.json").read_bytes())
        self._languages = {names[token]: token for token in configuration["lang_ids"]}
        self._end, self._start = end, names.index("<|startoftranscript|>", end)
        self._no_speech = names.index("<|notimestamps|>", end) - 1  # its name varies
        self._rules = TokenRules(len(names), end, self._no_speech + 2, configuration)
        self.is_multilingual = len(names) >= _MULTILINGUAL_TOKENS

    def encode(self, features: NDArray[np.float32]) -> Sound:
        states, lengths = merged_states(self._encoder.run(None, {"features": features})[0][0], _MERGED_STATES)
        memory = Memory(self._memory.run(None, {"states": states}), lengths)
        step = self._stepper([memory])([1], [[self._start]], [0], self._rules.nothing_barred, 1)
        return Sound(memory, np.exp(step.log_probabilities[0]))

    def languages(self, sound: Sound) -> dict[str, float]:
        total = sound.opening[list(self._languages.values())].sum() + 1e-20
        return {name: float(sound.opening[token] / total) for name, token in self._languages.items()}

    def decode(self, sounds: list[Sound], search: Search) -> list[Decoded]:
        guesses = best_guesses(self._stepper([sound.memory for sound in sounds]), search, self._rules)
        return [self._decoded(guess, sound) for guess, sound in zip(guesses, sounds, strict=True)]

    def starting_ticks(self, sound: Sound, prompt: list[int], decoded: Decoded, ticks: int) -> list[int]:
        assert decoded.attention is not None
        lengths = sound.memory.lengths
        by_tick = np.repeat(np.divide(np.stack(decoded.attention, axis=1), lengths, dtype=np.float32), lengths, axis=2)
        return [*starting_ticks(by_tick[..., : max(ticks, 1)]), ticks]  # the last serves if the text was cut off

    def _decoded(self, guess: Guess, sound: Sound) -> Decoded:
        text = [index for index, token in enumerate(guess.tokens) if token < self._end]
        closing = guess.attention[text[-1] + 1 : text[-1] + 2] if text else []
        return Decoded(
            [guess.tokens[index] for index in text],
            guess.mean_log_probability,
            float(sound.opening[self._no_speech]),
            [*(guess.attention[index] for index in text), *closing],
        )

    def _stepper(self, memories: list[Memory]) -> Callable[..., Step]:
        """Each call of the result goes on from the one before."""
        feed: dict[str, Any] = {}
        for window, memory in enumerate((memories * CPU_BATCH)[:CPU_BATCH]):
            feed |= {f"memory{window}.{number}": part for number, part in enumerate(memory.parts)}
            feed[f"weights{window}"] = np.log(memory.lengths, dtype=np.float32)
        heads, _, size, _ = memories[0].parts[0].shape
        past = [np.zeros((1, heads, 0, size), np.float32)] * len(memories[0].parts)

        def advance(
            rows: list[int], tokens: list[list[int]], parents: list[int], bias: NDArray[np.float32], choices: int
        ) -> Step:
            count, seen = len(tokens[0]), past[0].shape[2]
            whole = {
                "tokens": tokens,
                "positions": range(seen, seen + count),
                "parents": parents,
                "counts": [number * count for number in rows] + [0] * (CPU_BATCH - len(rows)),
                "choices": [choices],
            }
            feed.update({name: np.array(numbers, np.int64) for name, numbers in whole.items()}, bias=bias)
            feed.update({f"past{number}": part for number, part in enumerate(past)})
            scores, likeliest, attention, *past[:] = self._step.run(None, feed)
            return Step(scores, likeliest, attention[:, count - 1 :: count, 0].swapaxes(0, 1))

        return advance
