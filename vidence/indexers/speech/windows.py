"""Voice detection, and packing the voiced sound into the 30-second windows that Whisper takes.

Whisper pays for a whole window however little it holds, and invents words over silence and music. Cutting
both out saves time and errors. Each step of sound remembers where it came from.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from faster_whisper.vad import get_vad_model
from numpy.typing import NDArray

from vidence.media.sound import SAMPLE_RATE, Sound

STEP_SAMPLES = 512
STEP_SECONDS = STEP_SAMPLES / SAMPLE_RATE
WINDOW_STEPS = int(30 / STEP_SECONDS)
VOICED = 0.5
MAYBE_VOICED = 0.25

_AFRESH_SAMPLES = int(10 / STEP_SECONDS) * STEP_SAMPLES
"""The detector starts again this often. Left to run, it comes to take a noisy voice for background."""
_MARGIN_STEPS = 8
_SHORTEST_WORD_STEPS = 4
_CUT_SEARCH_STEPS = int(7 / STEP_SECONDS)


@dataclass(frozen=True)
class Window:
    """Steps of 32 ms, not necessarily adjacent in the source."""

    samples: NDArray[np.float32]
    seconds: NDArray[np.float64]
    voice: NDArray[np.float32]
    """How likely each step is to be speech."""

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, steps: slice | NDArray[np.bool_]) -> "Window":
        return Window(self.samples[steps], self.seconds[steps], self.voice[steps])

    def __add__(self, other: "Window") -> "Window":
        return Window(
            np.concatenate([self.samples, other.samples]),
            np.concatenate([self.seconds, other.seconds]),
            np.concatenate([self.voice, other.voice]),
        )

    @property
    def span(self) -> tuple[float, float]:
        return float(self.seconds[0]), float(self.seconds[-1]) + STEP_SECONDS


def voiced_sound(chunks: Iterable[Sound]) -> Iterator[Window]:
    """The speech in each chunk, with a margin."""
    for chunk in chunks:
        samples = np.pad(chunk.samples, (0, -len(chunk.samples) % STEP_SAMPLES))
        # The detector misses quiet recordings, and writes into its input: give it a louder copy.
        gain = np.float32(np.clip(0.3 / max(float(np.abs(samples).max()), 1e-6), 1, 30))
        pieces = np.split(samples * gain, range(_AFRESH_SAMPLES, len(samples), _AFRESH_SAMPLES))
        voice = np.concatenate([get_vad_model()(piece).ravel() for piece in pieces])
        steps = Window(
            samples.reshape(-1, STEP_SAMPLES), chunk.start_seconds + np.arange(len(voice)) * STEP_SECONDS, voice
        )
        keep = np.zeros(len(voice), bool)
        for start, end in _runs(voice > MAYBE_VOICED):
            keep[max(0, start - _MARGIN_STEPS) : end + _MARGIN_STEPS] = True
        for start, end in _runs(keep):
            # A lone click or note would draw the next word to itself, however far away that is.
            keep[start:end] = (voice[start:end] > VOICED).sum() >= _SHORTEST_WORD_STEPS or end == len(voice)
        yield steps[keep]


def packed(pieces: Iterable[Window], steps: int = WINDOW_STEPS) -> Iterator[Window]:
    """Full windows, each ending in the clearest pause near its limit."""
    waiting = None
    for piece in pieces:
        waiting = piece if waiting is None else waiting + piece
        while len(waiting) > steps:
            cut = _best_cut(waiting[: steps + 1])
            yield waiting[:cut]
            waiting = waiting[cut:]
    if waiting is not None and (waiting.voice > VOICED).any():
        yield waiting


def _runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Start and end of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _best_cut(window: Window) -> int:
    reach = min(_CUT_SEARCH_STEPS, 2 * len(window) // 3)
    first = len(window) - reach
    loudness = np.sqrt(np.square(window.samples).mean(axis=1))
    activity = window.voice + 0.3 * np.minimum(loudness / (loudness.mean() + 1e-9), 1)
    smooth = np.convolve(np.pad(activity, 5, "edge"), np.hanning(11) / 5, "valid")
    removed_seconds = np.diff(window.seconds, prepend=window.seconds[0]) - STEP_SECONDS
    cost = smooth - 0.2 * np.minimum(removed_seconds, 1)
    return first + int(np.argmin(cost[first:] + np.linspace(0.15, 0, reach)))
