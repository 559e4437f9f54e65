"""Whisper in ONNX Runtime, held against Whisper in CTranslate2."""

import shutil
from difflib import SequenceMatcher
from itertools import combinations_with_replacement

import numpy as np
import pytest
from conftest import settings
from media import speech

from vidence.indexers.speech.merging import merged_states
from vidence.indexers.speech.network import Search
from vidence.indexers.speech.timing import _best_path
from vidence.indexers.speech.token_rules import TokenRules
from vidence.indexers.speech.whisper import Whisper
from vidence.indexers.speech.windows import STEP_SAMPLES, STEP_SECONDS, Window
from vidence.models.onnx_graph import Graph, quantised
from vidence.models.runtime import open_session
from vidence.models.whisper import whisper_folder

MODEL = "openai/whisper-base"
ENGLISH_PROMPT = [50258, 50259, 50359, 50363]


@pytest.fixture(scope="module")
def windows(truth):
    """Of different lengths, so that they end at different steps."""
    sounds = [speech(truth["said"][first]["start"], truth["said"][last]["end"]) for first, last in ((0, 3), (4, 4))]
    stepped = [sound[: len(sound) // STEP_SAMPLES * STEP_SAMPLES].reshape(-1, STEP_SAMPLES) for sound in sounds]
    return [Window(steps, np.arange(len(steps)) * STEP_SECONDS, np.ones(len(steps), np.float32)) for steps in stepped]


@pytest.fixture(scope="module")
def ours(windows):
    whisper = Whisper(MODEL, settings().models, "cpu", 1)
    return whisper, [whisper.encode(window, None) for window in windows]


@pytest.fixture(scope="module")
def reference(windows, tmp_path_factory):
    folder, converted = tmp_path_factory.mktemp("ready") / "model", whisper_folder(MODEL, settings().models)
    shutil.copytree(converted, folder, ignore=shutil.ignore_patterns("*.onnx"))
    whisper = Whisper(str(folder), settings().models, "cpu", 1)
    return whisper, [whisper.encode(window, None) for window in windows]


def spoken(whisper, batch, attempt):
    decoded = whisper.decode(batch, ["en"] * len(batch), attempt)
    return [whisper.words(encoded, "en", one) for encoded, one in zip(batch, decoded, strict=True)]


@pytest.mark.parametrize("attempt", [0, 1])
def test_both_runtimes_hear_the_same_words_at_the_same_times(ours, reference, attempt):
    assert type(ours[0]._network) is not type(reference[0]._network)
    for one, other in zip(spoken(*ours, attempt), spoken(*reference, attempt), strict=True):
        likeness = SequenceMatcher(None, [word.text for word in one], [word.text for word in other], autojunk=False)
        assert len(one) > 5
        assert likeness.ratio() > 0.9
        pairs = [(one[a + n], other[b + n]) for a, b, size in likeness.get_matching_blocks() for n in range(size)]
        assert np.percentile([abs(a.end_step - b.end_step) for a, b in pairs], 80) * STEP_SECONDS < 0.1


def test_both_runtimes_tell_the_same_language(ours, reference):
    assert ours[1][0].languages["en"] == pytest.approx(reference[1][0].languages["en"], abs=0.02)


def test_a_text_that_reaches_the_limit_is_cut_there(ours):
    whisper, batch = ours
    whole, cut = (whisper._network.decode([batch[1].sound], Search([ENGLISH_PROMPT], 2, n))[0] for n in (200, 4))
    assert len(whole.attention) == len(whole.tokens) + 1
    assert (cut.tokens, len(cut.attention)) == (whole.tokens[:4], 4)


@pytest.mark.parametrize(
    ("tokens", "allowed"),
    [([], [4, 5, 6, 7]), ([4], [0, 1, 2, 3]), ([5, 0], [0, 1, 2, 3, 6, 7]), ([4, 0, 6], [3, 6, 7])],
)
def test_phrases_lie_between_timestamps_that_never_go_back(tokens, allowed):
    rules = TokenRules(8, 3, 4, {"suppress_ids": [], "suppress_ids_begin": []})
    scores = np.log(np.array([0.2] * 4 + [0.05] * 4, np.float32))
    shares = np.exp(rules.in_timed_text(scores, tokens, against_repeats=False))
    assert np.flatnonzero(shares).tolist() == allowed
    assert shares.sum() == pytest.approx(1)


def test_the_last_attempt_prefers_a_new_word_to_a_repeat_that_is_a_little_likelier():
    rules = TokenRules(8, 3, 4, {"suppress_ids": [], "suppress_ids_begin": []})
    scores = np.log(np.array([0.6, 0.3] + [0.01] * 6, np.float32))
    assert [rules.in_timed_text(scores, [4, 0], against).argmax() for against in (False, True)] == [0, 1]


def test_merging_keeps_each_distinct_sound_and_its_length():
    random = np.random.default_rng(0)
    sounds, lengths = random.standard_normal((40, 16)), random.integers(1, 5, 40)
    states = np.repeat(sounds, lengths, axis=0) + 0.01 * random.standard_normal((lengths.sum(), 16))
    means, found = merged_states(states.astype(np.float32), 40)
    assert found.tolist() == lengths.tolist()
    assert means == pytest.approx(np.add.reduceat(states, np.cumsum(lengths) - lengths) / lengths[:, None], abs=1e-5)


@pytest.mark.parametrize(("full_range", "largest_pair"), [(False, 128), (True, 254)])
def test_an_8_bit_layer_does_not_overflow_on_the_largest_inputs(tmp_path, full_range, largest_pair):
    weight = np.random.default_rng(0).uniform(0.9, 1, (32, 64)).astype(np.float32) * np.repeat([[1], [-1]], 16, axis=0)
    pairs = quantised(weight, full_range)[0].astype(int).reshape(-1, 2).sum(axis=1)
    assert largest_pair - 2 <= np.abs(pairs).max() <= largest_pair
    graph = Graph({"layer.weight": weight}, full_range)
    graph.save(tmp_path / "a.onnx", {"x": np.float32}, graph.linear("x", "layer"))
    ones = np.ones((4, 64), np.float32)
    session = open_session(tmp_path / "a.onnx", full_range)
    assert session.run(None, {"x": ones})[0] == pytest.approx(ones @ weight.T, rel=0.01)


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
