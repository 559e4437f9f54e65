"""The decoder that runs in ONNX Runtime, held against CTranslate2's."""

from difflib import SequenceMatcher
from itertools import combinations_with_replacement

import numpy as np
import pytest
from conftest import settings
from media import speech

from vidence.indexers.speech.beam import BeamSearch
from vidence.indexers.speech.timing import _best_path
from vidence.indexers.speech.whisper import Whisper
from vidence.indexers.speech.windows import STEP_SAMPLES, STEP_SECONDS, Window
from vidence.models.whisper import whisper_folder

MODEL = "openai/whisper-base"
END, ENGLISH_PROMPT = 50257, [50258, 50259, 50359, 50363]


@pytest.fixture(scope="module")
def whisper():
    return Whisper(MODEL, settings().models, "cpu", 1)


@pytest.fixture(scope="module")
def batch(whisper, truth):
    """Of different lengths, so that the windows end at different steps."""
    windows = []
    for first, last in ((0, 3), (4, 4)):
        sound = speech(truth["said"][first]["start"], truth["said"][last]["end"])
        steps = sound[: len(sound) // STEP_SAMPLES * STEP_SAMPLES].reshape(-1, STEP_SAMPLES)
        windows.append(Window(steps, np.arange(len(steps)) * STEP_SECONDS, np.ones(len(steps), np.float32)))
    return [whisper.encode(window, None) for window in windows]


def spoken(whisper, batch):
    decoded = whisper.decode(batch, ["en"] * len(batch), 0)
    return [whisper.words(encoded, "en", one) for encoded, one in zip(batch, decoded, strict=True)]


def test_both_runtimes_hear_the_same_words_at_the_same_times(whisper, batch):
    assert all(encoded.memory for encoded in batch)
    reference = spoken(whisper, [encoded._replace(memory=None) for encoded in batch])
    for ours, theirs in zip(spoken(whisper, batch), reference, strict=True):
        likeness = SequenceMatcher(None, [word.text for word in ours], [word.text for word in theirs], autojunk=False)
        assert likeness.ratio() > 0.9
        pairs = [(ours[a + n], theirs[b + n]) for a, b, size in likeness.get_matching_blocks() for n in range(size)]
        assert np.percentile([abs(one.end_step - other.end_step) for one, other in pairs], 80) * STEP_SECONDS < 0.1


def test_both_runtimes_tell_the_same_language(whisper, batch):
    reference = whisper.encode(batch[0].window, None, attempt=1)
    assert reference.memory is None
    assert batch[0].languages["en"] == pytest.approx(reference.languages["en"], abs=0.02)


def test_a_text_that_reaches_the_limit_is_cut_there(batch):
    search = BeamSearch(whisper_folder(MODEL, settings().models), END)
    whole, cut = (search.best([batch[1].memory], [ENGLISH_PROMPT], 2, limit)[0] for limit in (200, 4))
    assert (whole.tokens[-1], len(whole.attention)) == (END, len(whole.tokens))
    assert (cut.tokens, len(cut.attention)) == (whole.tokens[:4], 4)


@pytest.mark.parametrize("shape", [(1, 5), (3, 1), (4, 7), (5, 3)])
def test_the_warping_path_is_the_best_of_all(shape):
    def total(gain, starts):
        """A row ends just before the next begins, or shares that column with it if that gains more."""
        inner = sum(
            max(row[start:end].sum() if end > start else -np.inf, row[start : end + 1].sum())
            for row, start, end in zip(gain, starts, starts[1:], strict=False)
        )
        return inner + gain[-1, starts[-1] :].sum()

    for seed in range(20):
        gain = np.random.default_rng(seed).standard_normal(shape)
        every = [[0, *rest] for rest in combinations_with_replacement(range(shape[1]), shape[0] - 1)]
        assert total(gain, _best_path(gain)) == pytest.approx(max(total(gain, starts) for starts in every))
