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
from vidence.indexers.speech.beam import BeamSearch, Memory
from vidence.indexers.speech.timing import starting_ticks
from vidence.indexers.speech.windows import STEP_SECONDS, Window
from vidence.models.hub import unavailable
from vidence.models.runtime import open_session
from vidence.models.whisper import CPU_BATCH, CPU_ENCODER, CPU_STEP, whisper_folder

_WINDOW_SAMPLES = 480_000
_TICK_SECONDS = 0.02
_LANGUAGES_KEPT = 5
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
    memory: Memory | None = None
    """With this, the window is decoded in ONNX Runtime. Without, in CTranslate2."""
    silence_probability: float = 0.0


class Decoded(NamedTuple):
    tokens: list[int]
    mean_log_probability: float
    silence_probability: float
    attention: list[NDArray[np.float32]] | None = None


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
        # A ready-made CTranslate2 model has no graphs.
        graphs = set() if on_gpu else {file.name for file in self._folder.glob("*.onnx")}
        self._encoder = open_session(self._folder / CPU_ENCODER) if CPU_ENCODER in graphs else None
        self._search = BeamSearch(self._folder, self._tokenizer("en").eot) if CPU_STEP in graphs else None
        self.batch_size = 16 if on_gpu else CPU_BATCH

    def require_language(self, language: str) -> None:
        known = self._vocabulary.token_to_id(f"<|{language}|>") if self._model.is_multilingual else language == "en"
        if not known:
            raise invalid(f"{self.name} does not know the language {language!r}. Give a code such as en or zh.")

    def encode(self, window: Window, language: str | None, attempt: int = 0) -> Encoded:
        samples = window.samples.ravel()
        features = self._features(np.pad(samples, (0, _WINDOW_SAMPLES - len(samples))), padding=0)[None]
        if self._encoder:
            states = self._encoder.run(None, {"features": features})[0]
        else:
            states = np.array(self._model.encode(_storage(features), to_cpu=True).to(ctranslate2.DataType.float32))
        known = {language or "en": 1.0} if language or not self._model.is_multilingual else None
        if self._search and not attempt:  # later attempts are rare, and need CTranslate2's rules for timestamps
            memory, tokenizer = self._search.remember(states), self._tokenizer("en")
            shares = self._search.next_shares(memory, [tokenizer.sot])
            return Encoded(window, states, known or self._languages(shares), memory, float(shares[tokenizer.no_speech]))
        if known:
            return Encoded(window, states, known)
        likeliest = self._model.detect_language(_storage(states))[0][:_LANGUAGES_KEPT]
        return Encoded(window, states, {token[2:-2]: share for token, share in likeliest})

    def decode(self, batch: list[Encoded], languages: list[str], attempt: int) -> list[Decoded]:
        """Each attempt decodes in another way, so that it does not fail as the last one did.

        The first asks for no timestamps: with them, Whisper leaves a window's last phrase for the next window.
        The second does, which keeps it from losing its place. The third also discourages repeats.
        """
        if attempt and self._search and len(batch) > 1:  # CTranslate2's memory comes on top, and is never given back
            return [self.decode([one], [spoken], attempt)[0] for one, spoken in zip(batch, languages, strict=True)]
        prompts = [t.sot_sequence + ([] if attempt else [t.no_timestamps]) for t in map(self._tokenizer, languages)]
        tokenizer = self._tokenizer(languages[0])
        if not attempt and set(languages) == {"zh"}:
            prompts = [[tokenizer.sot_prev, *tokenizer.encode(_MANDARIN_PROMPT), *prompt] for prompt in prompts]
        longest_seconds = max(len(encoded.window) for encoded in batch) * STEP_SECONDS
        limit = min(_MAX_TOKENS, 20 + int(_MAX_TOKENS_A_SECOND * longest_seconds))
        width = _ENGLISH_BEAM if set(languages) == {"en"} else _BEAM
        if self._search and (memories := [encoded.memory for encoded in batch if encoded.memory]):
            return [
                Decoded(
                    _text_tokens(guess.tokens, tokenizer),
                    guess.mean_log_probability,
                    encoded.silence_probability,
                    guess.attention,
                )
                for encoded, guess in zip(batch, self._search.best(memories, prompts, width, limit), strict=True)
            ]
        results = self._model.generate(
            _storage(np.concatenate([encoded.states for encoded in batch])),
            prompts,
            beam_size=width,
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

    def words(self, encoded: Encoded, language: str, decoded: Decoded) -> list[Spoken]:
        """Timed by where the decoder's attention falls. A word's steps take in any pause before it."""
        tokenizer, tokens = self._tokenizer(language), decoded.tokens
        ticks = int(len(encoded.window) * STEP_SECONDS / _TICK_SECONDS)
        if decoded.attention:
            starts = np.array([*starting_ticks(decoded.attention, ticks), ticks])  # the last, if the text was cut off
        else:
            aligned = self._model.align(_storage(encoded.states), tokenizer.sot_sequence, [tokens], 2 * ticks)[0]
            path = np.array(aligned.alignments)
            starts = path[np.minimum(np.searchsorted(path[:, 0], np.arange(len(tokens) + 1)), len(path) - 1), 1]
        steps = np.rint(starts * _TICK_SECONDS / STEP_SECONDS).astype(int).tolist()
        words, position = [], 0
        for text, word_tokens in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
            count = len(word_tokens)
            words.append(Spoken(steps[position], steps[position + count], text.replace("\ufffd", ""), count))
            position += count
        return words

    def _languages(self, shares: NDArray[np.float32]) -> dict[str, float]:
        """From how likely each token is to come first. Their tokens lie between `sot` and `translate`."""
        tokenizer = self._tokenizer("en")
        tokens = sorted(range(tokenizer.sot + 1, tokenizer.translate), key=lambda token: -shares[token])
        total = shares[tokens].sum() + 1e-20
        return {str(self._vocabulary.id_to_token(t))[2:-2]: float(shares[t] / total) for t in tokens[:_LANGUAGES_KEPT]}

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
