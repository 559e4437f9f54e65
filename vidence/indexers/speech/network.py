"""What is asked of Whisper's network, whichever runtime holds it."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

TICK_SECONDS = 0.02
"""The encoder gives a state for each tick."""


class Search(NamedTuple):
    """How to decode a batch."""

    prompts: list[list[int]]
    """One for each window, all of one length."""
    width: int
    most_tokens: int
    with_timestamps: bool = False
    against_repeats: bool = False


class Decoded(NamedTuple):
    tokens: list[int]
    """Of the text alone."""
    mean_log_probability: float
    silence_probability: float
    attention: list[NDArray[np.float32]] | None = None


class Network(Protocol):
    """`sound` is whatever this network's `encode` gave."""

    batch_size: int
    is_multilingual: bool

    def encode(self, features: NDArray[np.float32]) -> Any: ...

    def languages(self, sound: Any) -> dict[str, float]:
        """How likely each language's token is."""

    def decode(self, sounds: list[Any], search: Search) -> list[Decoded]: ...

    def starting_ticks(self, sound: Any, prompt: list[int], decoded: Decoded, ticks: int) -> list[int]:
        """When each token starts, and then when the last one ends. Only the first `ticks` hold sound."""
