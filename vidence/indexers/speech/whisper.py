"""Whisper, one step at a time: encode a window, tell its language, decode a batch, time its words."""

import json
from collections import Counter
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer

from vidence.errors import invalid
from vidence.indexers.speech.in_ctranslate2 import CTranslate2Network
from vidence.indexers.speech.in_onnx import OnnxNetwork
from vidence.indexers.speech.network import TICK_SECONDS, Decoded, Network, Search
from vidence.indexers.speech.windows import STEP_SECONDS, Window
from vidence.models.hub import unavailable
from vidence.models.whisper import CPU_STEP, whisper_folder

_WINDOW_SAMPLES = 480_000
_LANGUAGES_KEPT = 5
_MAX_TOKENS = 224
_MAX_TOKENS_A_SECOND = 15
# Greedy decoding is a fifth more wrong in Chinese. In English, a third guess buys almost nothing.
_BEAM, _ENGLISH_BEAM = 3, 2
# Whisper hears Mandarin better when it writes Traditional characters throughout, as this makes it do.
_MANDARIN_PROMPT = "以下是普通話的句子。"


class Encoded(NamedTuple):
    window: Window
    sound: Any
    """In the network's own form."""
    languages: dict[str, float]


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
        if not (self._folder / "tokenizer.json").exists():
            raise unavailable(name, "it has no tokenizer.json")
        self._vocabulary = tokenizers.Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        if (end := self._vocabulary.token_to_id("<|endoftext|>")) is None:
            raise unavailable(name, "its tokenizer.json is not Whisper's")
        self._network = self._on_gpu(end, device, bands) or self._on_cpu(end, workers)
        self.batch_size = self._network.batch_size

    def require_language(self, language: str) -> None:
        known = self._vocabulary.token_to_id(f"<|{language}|>") if self._network.is_multilingual else language == "en"
        if not known:
            raise invalid(f"{self.name} does not know the language {language!r}. Give a code such as en or zh.")

    def encode(self, window: Window, language: str | None) -> Encoded:
        samples = window.samples.ravel()
        features = self._features(np.pad(samples, (0, _WINDOW_SAMPLES - len(samples))), padding=0)
        sound = self._network.encode(features[None])
        if language or not self._network.is_multilingual:
            return Encoded(window, sound, {language or "en": 1.0})
        likeliest = Counter(self._network.languages(sound)).most_common(_LANGUAGES_KEPT)
        return Encoded(window, sound, {token[2:-2]: share for token, share in likeliest})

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
        search = Search(
            prompts,
            width=_ENGLISH_BEAM if set(languages) == {"en"} else _BEAM,
            most_tokens=min(_MAX_TOKENS, 20 + int(_MAX_TOKENS_A_SECOND * longest_seconds)),
            with_timestamps=attempt > 0,
            against_repeats=attempt > 1,
        )
        # Over noise, Whisper may only echo its prompt.
        return [
            decoded._replace(tokens=[]) if _MANDARIN_PROMPT[:6] in tokenizer.decode(decoded.tokens) else decoded
            for decoded in self._network.decode([encoded.sound for encoded in batch], search)
        ]

    def words(self, encoded: Encoded, language: str, decoded: Decoded) -> list[Spoken]:
        """Timed by where the decoder's attention falls. A word's steps take in any pause before it."""
        tokenizer = self._tokenizer(language)
        ticks = int(len(encoded.window) * STEP_SECONDS / TICK_SECONDS)
        starts = self._network.starting_ticks(encoded.sound, tokenizer.sot_sequence, decoded, ticks)
        steps = [round(start * TICK_SECONDS / STEP_SECONDS) for start in starts]
        words, position = [], 0
        for text, word_tokens in zip(*tokenizer.split_to_word_tokens(decoded.tokens), strict=True):
            count = len(word_tokens)
            words.append(Spoken(steps[position], steps[position + count], text.replace("\ufffd", ""), count))
            position += count
        return words

    def _tokenizer(self, language: str) -> Any:
        return Tokenizer(self._vocabulary, self._network.is_multilingual, "transcribe", language)

    def _on_gpu(self, end: int, device: str, bands: int) -> Network | None:
        if device == "cpu" or (device == "auto" and not ctranslate2.get_cuda_device_count()):
            return None
        try:
            network = CTranslate2Network(self._folder, end, "cuda")
            network.encode(np.zeros((1, bands, 3000), np.float32))  # CUDA's libraries load on first use
        except (RuntimeError, ValueError) as error:
            self.note = f"Ran on the CPU, because CUDA failed: {error}."
            return None
        return network

    def _on_cpu(self, end: int, workers: int) -> Network:
        if (self._folder / CPU_STEP).exists():
            return OnnxNetwork(self._folder, end)
        try:
            return CTranslate2Network(self._folder, end, "cpu", workers)
        except (RuntimeError, ValueError) as error:
            raise unavailable(self.name, str(error)) from error
