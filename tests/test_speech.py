import re
import shutil
import subprocess
import sys
from difflib import SequenceMatcher

import numpy as np
import pytest
from conftest import DEMO, only_video, records, settings, state, texts, write_srt
from media import music, silence, speech, subtitles_from, write_media

from vidence import Library
from vidence.indexers.speech.checks import before_any_loop, find_lost_speech
from vidence.indexers.speech.whisper import Spoken
from vidence.indexers.speech.windows import Window
from vidence.models.whisper import whisper_folder


def words(text):
    return re.findall(r"[a-z]+", text.lower())


def likeness(heard, said):
    return SequenceMatcher(None, words(" ".join(heard)), words(" ".join(said)), autojunk=False).ratio()


@pytest.fixture
def sentence(truth):
    """The sound and the text of one of the demo's sentences."""

    def get(number):
        said = truth["said"][number]
        return speech(said["start"], said["end"]), said["text"]

    return get


def test_cues_are_sentences_at_their_own_times(demo, truth):
    cues = records(demo, DEMO, "asr")
    assert likeness([cue.text for cue in cues], [said["text"] for said in truth["said"]]) > 0.95
    assert len(cues) == len(truth["said"])
    for cue, said in zip(cues, truth["said"], strict=True):
        assert (cue.start_seconds, cue.end_seconds) == pytest.approx((said["start"], said["end"]), abs=0.6)
        assert len(cue.words) == len(cue.text.split())


def test_music_and_silence_get_no_words_set_no_language_and_stretch_no_cue(library, tmp_path, sentence):
    (first, first_text), (second, second_text) = sentence(2), sentence(4)
    sound = np.concatenate([music(40), silence(5), first, silence(50), second, music(15)])
    video = only_video(library.ingest(write_media(tmp_path / "a.m4a", sound=sound))).video
    cues = records(library, video, "asr")
    assert likeness([cue.text for cue in cues], [first_text, second_text]) > 0.9
    ends = 45 + len(first) / 16000, 95 + (len(first) + len(second)) / 16000
    assert [time for cue in cues for time in (cue.start_seconds, cue.end_seconds)] == pytest.approx(
        [45, ends[0], ends[0] + 50, ends[1]], abs=0.6
    )
    assert library.context(video).languages == ["en"]
    assert state(library, video, "frames") == "absent"


def test_sound_without_speech_is_absent(library, tmp_path):
    video = only_video(library.ingest(write_media(tmp_path / "a.m4a", sound=music(12)))).video
    assert (texts(library, video, "asr"), state(library, video, "speech")) == ([], "absent")


def test_real_repetition_is_kept(library, tmp_path, sentence):
    sound = np.concatenate([sentence(0)[0], silence(0.6)] * 5)
    video = only_video(library.ingest(write_media(tmp_path / "a.m4a", sound=sound))).video
    assert words(" ".join(texts(library, video, "asr"))).count("welcome") == 5


def spoken(text, steps):
    """Words that each take this many steps, over unbroken voice."""
    ends = np.cumsum(steps).tolist()
    found = [Spoken(end - size, end, f" {word}", 1) for word, size, end in zip(text.split(), steps, ends, strict=True)]
    return found, Window(np.zeros((900, 512), np.float32), np.arange(900) * 0.032, np.ones(900, np.float32))


def test_a_loop_is_cut_and_its_sound_decoded_again():
    found, window = spoken("well then " + "I was so scared " * 5, [10] * 6 + [1] * 12 + [60] * 4)
    kept = before_any_loop(found, window)
    assert [word.text for word in kept] == [" well", " then"]
    assert [stretch.span for stretch in find_lost_speech(kept, window)[1]] == [pytest.approx((0.64, 28.8))]


def test_speech_that_was_passed_over_is_found():
    kept, lost = find_lost_speech(*spoken("one two three", [10, 880, 10]))
    assert [stretch.span for stretch in lost] == [pytest.approx((0.32, 28.48))]
    assert [word.text for word in kept] == [" one", " three"]


def test_another_model_adds_a_track_and_readers_see_the_better_one(demo):
    before = texts(demo, DEMO, "asr")
    assert only_video(demo.ingest(DEMO, model="tiny")).changed
    assert not only_video(demo.ingest(DEMO, model="openai/whisper-tiny")).changed
    assert not only_video(demo.ingest(DEMO, model="base", language="en")).changed
    assert texts(demo, DEMO, "asr") == before
    assert demo.search("bathtub", every=True).total == 1
    by_tiny = demo.evidence(DEMO, track="tiny")
    assert [track.model for track in by_tiny.tracks] == ["openai/whisper-tiny"]
    assert demo.search("electricity", track="tiny").moments[0].quotes[0].ids[0] in [r.id for r in by_tiny.records]


def test_sidecar_subtitles_come_first_and_recognition_can_be_forced(library, tmp_path, sentence):
    path = write_media(tmp_path / "talk.m4a", sound=sentence(2)[0])
    write_srt(tmp_path / "talk.srt", "words from another video")
    library.ingest(path)
    assert texts(library, path, "caption", "asr") == ["words from another video"]
    assert state(library, path, "speech") == "not_requested"

    library.ingest(path, force_speech=True)
    assert likeness(texts(library, path, "caption", "asr"), [sentence(2)[1]]) > 0.9
    assert not only_video(library.ingest(path)).changed

    library.index_transcript(write_srt(tmp_path / "talk.srt", "corrected words"))
    assert texts(library, path, "caption", "asr") == ["corrected words"]


def test_embedded_subtitles_come_first(library, tmp_path, sentence):
    srt = write_srt(tmp_path / "elsewhere" / "x.srt", (0.5, 3, "<i>月亮</i>, 的引力"))
    path = write_media(tmp_path / "talk.mkv", sound=sentence(2)[0], prepare=subtitles_from(srt, "chi"))
    library.ingest(path)
    (cue,) = records(library, path, "caption", "asr")
    assert (cue.text, cue.start_seconds) == ("月亮, 的引力", pytest.approx(0.5, abs=0.1))
    assert library.context(path).languages == ["zh"]


def test_forced_subtitles_do_not_stand_in_for_speech(library, tmp_path, sentence):
    path = write_media(tmp_path / "talk.m4a", sound=sentence(2)[0])
    write_srt(tmp_path / "talk.en.forced.srt", "a sign")
    library.ingest(path)
    assert likeness(texts(library, path, "asr"), [sentence(2)[1]]) > 0.9


def test_an_interrupted_ingest_is_searchable_and_resumes(library, tmp_path, truth):
    path = write_media(tmp_path / "long.m4a", sound=np.concatenate([speech(0, 64.5)] * 3))

    def interrupt(step):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.ingest(path, model="base", progress=interrupt)
    early = records(library, path, "asr")
    found = library.search("bathtub")
    assert found.moments
    assert [(s.capability, s.state) for s in found.searched.missing] == [("speech", "partial")]

    library.ingest(path, model="base")
    assert records(library, path, "asr")[: len(early)] == early
    assert likeness(texts(library, path, "asr"), [said["text"] for said in truth["said"]] * 3) > 0.95
    assert state(library, path, "speech") == "available"


def test_when_cuda_fails_it_runs_on_the_cpu_and_says_so(tmp_path, sentence):
    if __import__("ctranslate2").get_cuda_device_count():
        pytest.skip("CUDA works here")
    library = Library(tmp_path / "home", settings(device="cuda", embedding_model=""))
    video = only_video(library.ingest(write_media(tmp_path / "a.m4a", sound=sentence(2)[0])))
    assert video.capabilities["speech"].state == "available"
    assert "CPU" in video.capabilities["speech"].reason


def test_a_ready_made_ctranslate2_folder_loads(library, tmp_path, sentence):
    converted = whisper_folder("openai/whisper-tiny", library.settings.models)
    folder = shutil.copytree(converted, tmp_path / "model", ignore=shutil.ignore_patterns("*.onnx"))
    path = write_media(tmp_path / "a.m4a", sound=sentence(2)[0])
    library.ingest(path, model=str(folder))
    assert likeness(texts(library, path, "asr"), [sentence(2)[1]]) > 0.8


def test_a_missing_model_is_an_error_and_the_screen_is_still_read(library, tmp_path):
    (tmp_path / "empty").mkdir()
    reply = library.ingest(DEMO, model=str(tmp_path / "empty"))
    assert [error.code for error in reply.errors] == ["model_unavailable"]
    assert (state(library, DEMO, "speech"), state(library, DEMO, "screen_text")) == ("error", "available")


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory as Linux reports it")
def test_memory_does_not_grow_with_length(tmp_path):
    program = (
        "import sys, re; from vidence import Library; reply = Library(sys.argv[1]).ingest(sys.argv[2], model='tiny', embed=False);"
        "assert reply.videos[0].records['asr']; print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    whisper_folder("openai/whisper-tiny", settings().models)
    peaks = []
    for minutes in (3, 45):
        sound = np.concatenate([speech(0, 8), silence(60 * minutes), speech(8, 16)])
        path = write_media(tmp_path / f"{minutes}.flac", sound=sound, sound_codec="flac")
        peaks.append(int(subprocess.check_output([sys.executable, "-c", program, tmp_path / "home", path])))
    assert peaks[1] - peaks[0] < 80_000  # kB; holding the longer sound would take 170,000


def test_mandarin_is_found_in_either_script(library, shared):
    path = shared / "speech" / "zh" / "BAC009S0150W0173.wav"
    library.ingest(path, model="base")
    assert library.context(path).languages == ["zh"]
    assert "向来" in texts(library, path, "asr")[0]
    assert [len(library.search(query).moments) for query in ('"向来密不可分"', '"向來密不可分"')] == [1, 1]


def test_a_voice_deep_in_radio_noise_is_heard(library, shared):
    path = shared / "speech" / "long" / "apollo11-radio.mp3"
    library.ingest(path, model="base", embed=False)
    cues = records(library, path, "asr")
    assert sum(len(cue.words) for cue in cues if 28 < cue.start_seconds < 60) > 30


def test_voices_that_talk_over_each_other_give_no_stock_sentence(library, shared):
    path = shared / "video" / "film-dialogue.mp4"
    library.ingest(path, model="base", screen=False, embed=False)
    heard = " ".join(texts(library, path, "asr"))
    assert "jewel" in heard or state(library, path, "speech") == "partial"
    assert "next video" not in heard
