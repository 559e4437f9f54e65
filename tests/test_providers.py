"""Analysis with a provider: what its real SDK sends, what is cleaned up, and how its answer is checked."""

import base64
import io
import json
from pathlib import Path

import av
import pytest
from conftest import DEMO, eventually, run, settings
from media import RATE, clock_face, speech, time_shown, write_media
from providers import Provider, parts_of

from vidence import Library

KINDS = ["gemini", "stepfun", "openai"]
KEY = "KEY-SECRET-1234"


@pytest.fixture
def provider():
    server = Provider()
    yield server
    server.close()


def using(library, provider, kind, **changes):
    address = provider.url + "/v1" * (kind != "gemini")
    chosen = {"provider": kind, "provider_model": "some-model", "provider_url": address, "provider_key": KEY}
    return Library(library.settings.home, settings(embedding_model="", **chosen | changes))


@pytest.fixture(scope="module")
def clock(tmp_path_factory):
    return write_media(tmp_path_factory.mktemp("clock") / "clock.mp4", clock_face, 20, sound=speech(0, 20))


def test_a_key_in_the_environment_is_not_consent(demo, provider):
    keys = dict.fromkeys(("GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENAI_API_KEY", "STEP_API_KEY"), KEY)
    done = run(
        demo,
        "analyze",
        DEMO,
        "why?",
        "--json",
        **keys,
        GOOGLE_GEMINI_BASE_URL=provider.url,
        OPENAI_BASE_URL=provider.url,
    )
    assert (json.loads(done.stdout)["processing"]["provider"], provider.requests) == (None, [])


@pytest.mark.parametrize("kind", ["gemini", "stepfun"])
@pytest.mark.parametrize("mode", ["vision", "multimodal"])
def test_the_clip_is_the_window_alone_and_silent_in_vision_mode(library, provider, clock, kind, mode):
    library.ingest(clock, model="tiny", screen=False)
    result = using(library, provider, kind).analyze(
        clock, "What is shown?", mode=mode, start=9, end=14, media_detail="low"
    )
    assert (result.status, result.analysis, provider.files) == ("complete", "It is about tides.", {}), result.errors
    with av.open(io.BytesIO(provider.uploads[0])) as clip:
        assert ([time_shown(frame.to_image()) for frame in clip.decode(video=0)], len(clip.streams.audio)) == (
            [9, 10, 11, 12, 13],
            mode != "vision",
        )
        if mode != "vision":
            clip.seek(0)
            assert sum(frame.samples for frame in clip.decode(audio=0)) == pytest.approx(5 * RATE, abs=2100)
    (asked,) = provider.questions
    assert ("moon" in json.dumps(asked).lower(), asked["model"]) == (mode != "vision", "some-model")
    video = parts_of(asked)[0]
    if kind == "gemini":
        assert (asked["store"], video["processing"], video["resolution"]) == (False, {"type": "static"}, "low")
    else:
        assert video["video_url"]["url"] == "stepfile://file-0"
    assert (result.processing.usage.input_tokens, result.processing.usage.output_tokens) == (100, 20)
    assert result.processing.uploaded_bytes > len(provider.uploads[0])


def test_a_local_server_gets_timestamped_frames_and_no_key_from_the_environment(library, provider, clock, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    provider.usage = False
    result = using(library, provider, "openai", provider_key="").analyze(
        clock, "What is shown?", mode="vision", start=4, end=12
    )
    parts = parts_of(provider.questions[0])
    pairs = [
        (label["text"], base64.b64decode(image["image_url"]["url"].partition(",")[2]))
        for label, image in zip(parts[:-1:2], parts[1::2], strict=True)
    ]
    assert pairs and all(f"({time_shown(jpeg):g} s)" in label and 4 <= time_shown(jpeg) <= 12 for label, jpeg in pairs)
    assert (provider.uploads, KEY in repr(provider.requests), result.processing.usage) == ([], False, "unknown")


def test_a_stepfun_subscription_gets_the_clip_inline(demo, provider):
    using(demo, provider, "stepfun", provider_url=f"{provider.url}/step_plan/v1").analyze(DEMO, "why?", start=1, end=4)
    assert (parts_of(provider.questions[0])[0]["video_url"]["url"][:22], provider.uploads) == (
        "data:video/mp4;base64,",
        [],
    )


@pytest.mark.parametrize("kind", KINDS)
def test_language_mode_sends_no_picture(demo, provider, kind):
    assert using(demo, provider, kind).analyze(DEMO, "why?", mode="language").status == "complete"
    assert ([part["type"] for part in parts_of(provider.questions[0])], provider.uploads) == (["text"], [])
    assert "Fundy" not in json.dumps(provider.questions)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("status", "retry"), [(401, False), (500, True)])
def test_when_the_provider_fails_the_evidence_comes_back_and_the_upload_goes(demo, provider, kind, status, retry):
    provider.status = status
    result = using(demo, provider, kind).analyze(DEMO, "why?", start=20, end=24, mode="multimodal", depth="lite")
    assert (result.status, result.errors[0]["code"], result.errors[0]["retry"]) == ("partial", "provider_error", retry)
    assert (bool(result.evidence), bool(result.images), provider.files, KEY in repr(result)) == (True, True, {}, False)
    assert len(provider.questions) == 1 + retry


@pytest.mark.parametrize(
    ("kind", "stall"),
    [("gemini", "interactions"), ("gemini", "chunks"), ("stepfun", "completions"), ("stepfun", "files")],
)
@pytest.mark.parametrize("ending", ["timeout", "cancellation"])
def test_an_upload_is_deleted_after_a_timeout_or_a_cancellation(demo, provider, kind, stall, ending):
    provider.stall, library = stall, using(demo, provider, kind)

    def cancel(_):
        if any(stall in request.path and request.method == "POST" for request in provider.requests):
            raise KeyboardInterrupt

    if ending == "timeout":
        result = library.analyze(DEMO, "why?", start=20, end=24, mode="vision", budget_seconds=5)
        assert (result.status, [error["code"] for error in result.errors], bool(result.evidence)) == (
            "partial",
            ["timeout"],
            True,
        )
    else:
        with pytest.raises(KeyboardInterrupt):
            library.analyze(DEMO, "why?", start=20, end=24, progress=cancel)
    assert (len(provider.uploads), provider.files, list(Path(demo.settings.home, "scratch").iterdir())) == (1, {}, [])


def test_cancelling_an_analysis_job_deletes_its_upload(demo, provider):
    provider.stall, library = "completions", using(demo, provider, "stepfun")
    job = library.analyze(DEMO, "why?", start=20, end=24, wait_seconds=0).job
    eventually(lambda: provider.questions, seconds=60)
    library.cancel_job(job)
    eventually(lambda: not provider.files)


def test_citations_and_quotations_are_checked_and_nothing_is_stored_as_evidence(demo, provider):
    def reply(document):
        heard = next(item for item in document["evidence"] if "line up" in item["text"])
        good = {
            "statement": "Alignment strengthens tides.",
            "evidence": [heard["id"]],
            "start_seconds": 20,
            "end_seconds": "0:25",
        }
        return {
            "answer": f"They add up [{heard['id']}], see [00:21] and [01:02] [0123456789abcdef].",
            "findings": [
                good | {"quote": "the sun and the moon line up"},
                good | {"evidence": [heard["id"], "0123456789abcdef"], "quote": "the sun and the moon do not line up"},
                good | {"start_seconds": 55, "end_seconds": 60, "quote": "thank you for listening"},
                good | {"quote": "INVENTED words about whales"},
                good | {"evidence": ["made-up"]},
            ],
        }

    provider.reply, before = reply, demo.manifest(DEMO).tracks
    result = using(demo, provider, "openai").analyze(DEMO, "why?", mode="language", start=19, end=32)
    heard = next(item for item in result.evidence if "line up" in item.text)
    assert [(finding.evidence, finding.verified) for finding in result.findings] == [([heard.id], False)] * 4
    assert [finding.quote.verdict for finding in result.findings] == ["exact", "near", "elsewhere", "not_found"]
    assert [finding.citation for finding in result.findings[1:3]] == ["[00:20-00:25]", heard.citation]
    assert result.analysis.split() == ["They", "add", "up", f"{heard.citation},", "see", "[00:21]", "and", "."]
    for told in (
        "Finding 2 cited ids",
        "Finding 3 gave a time outside",
        "Finding 5 was dropped",
        "cited [01:02]",
        "says not_found",
    ):
        assert told in " ".join(result.warnings)
    assert demo.manifest(DEMO).tracks == before


def test_an_answer_in_plain_prose_is_kept_and_marked_partial(demo, provider):
    provider.reply = lambda _: "<think>hm</think>It is about tides."
    result = using(demo, provider, "openai").analyze(DEMO, "why?", mode="language")
    assert (result.status, result.analysis, result.findings) == ("partial", "It is about tides.", [])


def test_a_provider_that_is_not_set_up_says_what_is_missing(demo, provider):
    library = using(demo, provider, "gemini", provider_key="")
    assert "provider_key" in library.analyze(DEMO, "why?", mode="language").errors[0]["message"]
    assert (library.doctor().ok, provider.requests) == (False, [])


def test_a_providers_coarse_pass_says_where_to_look_closely(library, provider, tmp_path):
    from media import slide

    path = write_media(
        tmp_path / "long.mp4", lambda at: slide(size=(64, 48), colour="red" if 600 < at < 720 else "white"), 1200, fps=1
    )

    def reply(document):
        red = [item["id"] for item in document["evidence"] if 600 < item["start_seconds"] < 720]
        return {"answer": "There.", "findings": [{"statement": "It turns red.", "evidence": red[:1]}]}

    provider.reply = reply
    result = using(library, provider, "openai").analyze(path, "When is the picture red?", mode="vision")
    coarse, close = result.examined
    assert (coarse.how, close.how, 570 < close.start_seconds < close.end_seconds < 750, len(provider.questions)) == (
        "coarse",
        "close",
        True,
        2,
    )
    assert result.processing.usage.input_tokens == 200
