"""Whisper, one step at a time: encode a window, tell its language, decode a batch, time its words."""

import json
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from vidence.errors import invalid
from vidence.indexers.speech.windows import STEP_SECONDS, Window
from vidence.models.hub import unavailable
from vidence.models.runtime import open_session
from vidence.models.whisper import CPU_ENCODER, whisper_folder

_WINDOW_SAMPLES = 480_000
_TICK_SECONDS = 0.02
_MAX_TOKENS = 224
_MAX_TOKENS_A_SECOND = 15
# Greedy decoding is a fifth more wrong in Chinese. In English, a third guess buys almost nothing.
_BEAM, _ENGLISH_BEAM = 3, 2
# Whisper hears Mandarin better when it writes Traditional characters throughout, as this makes it do.
_MANDARIN_PROMPT = "以下是普通話的句子。"


class Encoded(NamedTuple):
    window: Window
    states: NDArray[Any]
    languages: dict[str, float]


class Decoded(NamedTuple):
    tokens: list[int]
    mean_log_probability: float
    silence_probability: float


class Spoken(NamedTuple):
    """A word, or a character of an unspaced script. Steps count from the window's start."""

    first_step: int
    end_step: int
    text: str
    token_count: int


class Whisper:
    def __init__(self, name: str, cache: str, device: str, workers: int) -> None:
        self.name = name
        self.note = ""
        """Why the GPU is not in use, when there was one to try."""
        self._folder = whisper_folder(name, cache)
        preprocessing = self._folder / "preprocessor_config.json"
        bands = json.loads(preprocessing.read_bytes())["feature_size"] if preprocessing.exists() else 80
        self._features = FeatureExtractor(feature_size=bands)
        self._model = self._on_gpu(device, bands) or self._on_cpu(workers)
        self._vocabulary = tokenizers.Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        on_gpu = self._model.device == "cuda"
        has_encoder = (self._folder / CPU_ENCODER).exists()
        self._encoder = open_session(self._folder / CPU_ENCODER) if has_encoder and not on_gpu else None
        self.batch_size = 16 if on_gpu else 3

    def require_language(self, language: str) -> None:
        known = self._vocabulary.token_to_id(f"<|{language}|>") if self._model.is_multilingual else language == "en"
        if not known:
            raise invalid(f"{self.name} does not know the language {language!r}. Give a code such as en or zh.")

    def encode(self, window: Window, language: str | None) -> Encoded:
        samples = window.samples.ravel()
        features = self._features(np.pad(samples, (0, _WINDOW_SAMPLES - len(samples))), padding=0)[None]
        if self._encoder:
            states = self._encoder.run(None, {"features": features})[0]
        else:
            states = np.array(self._model.encode(_storage(features), to_cpu=True).to(ctranslate2.DataType.float32))
        if language or not self._model.is_multilingual:
            return Encoded(window, states, {language or "en": 1.0})
        likeliest = self._model.detect_language(_storage(states))[0][:5]
        return Encoded(window, states, {token[2:-2]: share for token, share in likeliest})

    def decode(self, batch: list[Encoded], languages: list[str], attempt: int) -> list[Decoded]:
        """Each attempt decodes in another way, so that it does not fail as the last one did.

        The first asks for no timestamps: with them, Whisper leaves a window's last phrase for the next window.
        The second does, which keeps it from losing its place. The third also discourages repeats.
        """
        prompts = [t.sot_sequence + ([] if attempt else [t.no_timestamps]) for t in map(self._tokenizer, languages)]
        tokenizer = self._tokenizer(languages[0])
        if not attempt and set(languages) == {"zh"}:
            prompts = [[tokenizer.sot_prev, *tokenizer.encode(_MANDARIN_PROMPT), *prompt] for prompt in prompts]
        longest_seconds = max(len(encoded.window) for encoded in batch) * STEP_SECONDS
        limit = min(_MAX_TOKENS, 20 + int(_MAX_TOKENS_A_SECOND * longest_seconds))
        results = self._model.generate(
            _storage(np.concatenate([encoded.states for encoded in batch])),
            prompts,
            beam_size=_ENGLISH_BEAM if set(languages) == {"en"} else _BEAM,
            repetition_penalty=1.2 if attempt > 1 else 1.0,
            max_length=2 * limit,  # CTranslate2 keeps half of this for a prompt
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [
            Decoded(
                _text_tokens(result.sequences_ids[0], tokenizer),
                result.scores[0],
                result.no_speech_prob,
            )
            for result in results
        ]

    def words(self, encoded: Encoded, language: str, tokens: list[int]) -> list[Spoken]:
        """Timed by where the decoder's attention falls. A word's steps take in any pause before it."""
        tokenizer = self._tokenizer(language)
        frames = int(len(encoded.window) * STEP_SECONDS * 100)
        aligned = self._model.align(_storage(encoded.states), tokenizer.sot_sequence, [tokens], frames)[0]
        path = np.array(aligned.alignments)
        reached = np.minimum(np.searchsorted(path[:, 0], np.arange(len(tokens) + 1)), len(path) - 1)
        steps = np.rint(path[reached, 1] * _TICK_SECONDS / STEP_SECONDS).astype(int).tolist()
        words, position = [], 0
        for text, word_tokens in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
            count = len(word_tokens)
            words.append(Spoken(steps[position], steps[position + count], text.replace("\ufffd", ""), count))
            position += count
        return words

    def _tokenizer(self, language: str) -> Any:
        return Tokenizer(self._vocabulary, self._model.is_multilingual, "transcribe", language)

    def _on_gpu(self, device: str, bands: int) -> Any:
        if device == "cpu" or (device == "auto" and not ctranslate2.get_cuda_device_count()):
            return None
        try:
            model = ctranslate2.models.Whisper(str(self._folder), "cuda", compute_type="auto")
            model.encode(_storage(np.zeros((1, bands, 3000), np.float32)))  # CUDA's libraries load on first use
        except (RuntimeError, ValueError) as error:
            self.note = f"Ran on the CPU, because CUDA failed: {error}."
            return None
        return model

    def _on_cpu(self, workers: int) -> Any:
        if not (self._folder / "tokenizer.json").exists():
            raise unavailable(self.name, "it has no tokenizer.json")
        try:
            # One thread to a window scales far better than several threads on one window.
            return ctranslate2.models.Whisper(
                str(self._folder), "cpu", compute_type="int8", inter_threads=workers, intra_threads=1
            )
        except (RuntimeError, ValueError) as error:
            raise unavailable(self.name, str(error)) from error


def _text_tokens(tokens: list[int], tokenizer: Any) -> list[int]:
    """None if Whisper only echoed its prompt, as it may over noise."""
    return [] if _MANDARIN_PROMPT[:6] in tokenizer.decode(tokens) else [t for t in tokens if t < tokenizer.eot]


def _storage(array: NDArray[Any]) -> Any:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(array, np.float32))
