"""Whisper's network in CTranslate2: on a GPU, or from a ready-made folder."""

from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from vidence.indexers.speech.network import Decoded, Search

States = NDArray[np.float32]


class CTranslate2Network:
    def __init__(self, folder: Path, end: int, device: str, workers: int = 1) -> None:
        on_gpu = device == "cuda"
        # One thread to a window scales far better than several threads on one window.
        self._model = ctranslate2.models.Whisper(
            str(folder), device, compute_type="auto" if on_gpu else "int8", inter_threads=workers, intra_threads=1
        )
        self._end = end
        self.batch_size = 16 if on_gpu else 2
        self.is_multilingual: bool = self._model.is_multilingual

    def encode(self, features: NDArray[np.float32]) -> States:
        return np.array(self._model.encode(_storage(features), to_cpu=True).to(ctranslate2.DataType.float32))

    def languages(self, sound: States) -> dict[str, float]:
        return dict(self._model.detect_language(_storage(sound))[0])

    def decode(self, sounds: list[States], search: Search) -> list[Decoded]:
        results = self._model.generate(
            _storage(np.concatenate(sounds)),
            search.prompts,
            beam_size=search.width,
            repetition_penalty=1.2 if search.against_repeats else 1.0,
            max_length=2 * search.most_tokens,  # CTranslate2 keeps half of this for a prompt
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [
            Decoded([t for t in result.sequences_ids[0] if t < self._end], result.scores[0], result.no_speech_prob)
            for result in results
        ]

    def starting_ticks(self, sound: States, prompt: list[int], decoded: Decoded, ticks: int) -> list[int]:
        path = np.array(self._model.align(_storage(sound), prompt, [decoded.tokens], 2 * ticks)[0].alignments)
        entered = np.searchsorted(path[:, 0], np.arange(len(decoded.tokens) + 1))
        return [int(tick) for tick in path[np.minimum(entered, len(path) - 1), 1]]


def _storage(array: NDArray[Any]) -> Any:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(array, np.float32))
