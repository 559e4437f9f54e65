"""Jobs, in real detached workers."""

import base64
import json
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, DEMO, converse, environment, eventually, records, run, state, texts, write_srt
from mcp import StdioServerParameters
from media import slide, speech, write_media

from vidence import Library, VidenceError

YT, BV = "abcDEF12345", "BV1xx411c7mD"
WATCH = f"https://www.youtube.com/watch?v={YT}"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds workers through /proc")


def workers(library):
    """The processes that have one of this library's worker slots open."""
    found = set()
    for link in Path("/proc").glob("[0-9]*/fd/*"):
        try:
            target = os.readlink(link)  # noqa: PTH115
        except OSError:
            continue
        if target.startswith(library.settings.home) and "-worker-" in target and int(link.parts[2]) != os.getpid():
            found.add(int(link.parts[2]))
    return found


def kill(library):
    for worker in eventually(lambda: workers(library)):
        os.kill(worker, signal.SIGKILL)
    eventually(lambda: not workers(library))


def submit_and_leave(library, *words):
    """From a host that is gone before the work begins."""
    return json.loads(run(library, "submit-ingest", *words, "--no-embed", "--json").stdout)["job"]


@pytest.fixture(scope="module")
def long_talk(tmp_path_factory):
    return write_media(tmp_path_factory.mktemp("long") / "long.m4a", sound=np.tile(speech(0, 64.5), 8))


@pytest.mark.parametrize(
    ("link", "video"),
    [(f"https://youtu.be/{YT}?t=9", f"youtube:{YT}"), (f"【潮汐】 https://b23.tv/{BV}", f"bilibili:{BV}:p1")],
)
def test_from_a_link_to_a_cited_moment_and_a_frame_over_real_stdio(sites, library, lecture, cues, link, video):
    sites.youtube[YT] = lecture(uploaded={"en": cues})
    sites.bilibili[BV] = [sites.youtube[YT]]

    async def talk(client):
        steps = []

        async def progress(*step):
            steps.append(step)

        job = (
            await client.call_tool("submit_ingest", {"video": link, "wait_seconds": 120}, progress_callback=progress)
        ).structured_content
        assert (job["status"], job["videos"][0]["video"], bool(steps)) == ("completed", video, True)
        moment = (await client.call_tool("search_video", {"query": "river mouth funnel"})).structured_content[
            "moments"
        ][0]
        assert (moment["citation"], moment["link"].endswith("&t=41"), moment["quotes"][0]["origin"]) == (
            "[00:41-00:48]",
            True,
            "uploader",
        )
        text, image = (
            await client.call_tool("get_video_frames", {"video": link, "times": [45], "read_text": True})
        ).content
        assert json.loads(text.text)["frames"][0]["text"][0]["text"] == "钱塘江大潮"
        assert base64.b64decode(image.data)[:2] == b"\xff\xd8"

    converse(StdioServerParameters(command=COMMAND, args=["serve"], env=environment(library)), talk)


def test_a_worker_outlives_its_host_and_exits_when_idle(library, tmp_path):
    captions = write_srt(tmp_path / "a.srt", "hello there")
    job = submit_and_leave(library, captions, tmp_path / "missing.mp4")
    eventually(lambda: library.search("hello").moments)
    reply = library.job_status(job, wait_seconds=30)
    assert (reply.status, [video.title for video in reply.videos], [error.code for error in reply.errors]) == (
        "completed",
        ["a"],
        ["not_found"],
    )
    eventually(lambda: not workers(library))
    assert [(listed.job, listed.status) for listed in library.job_status().jobs] == [(job, "completed")]
    assert "completed" in run(library, "job-status", job).stdout


def test_a_job_fails_when_all_its_sources_do(library, tmp_path):
    with pytest.raises(VidenceError, match="no file or folder"):
        library.submit_ingest(tmp_path / "missing.mp4")
    (tmp_path / "empty.mp4").touch()
    done = run(library, "submit-ingest", tmp_path / "empty.mp4", "--wait", 30, "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "failed")
    with pytest.raises(VidenceError, match="no job"):
        library.job_status("job-0")


def test_the_same_request_is_one_job_and_another_adds_only_its_own_work(sites, library, lecture, cues):
    sites.youtube[YT] = lecture(uploaded={"en": cues}, comments=[("hi", 1)])
    first = library.submit_ingest(WATCH, screen=False)
    assert (first.status, library.submit_ingest(f"youtu.be/{YT}?t=3", screen=False, wait_seconds=30).job) == (
        "queued",
        first.job,
    )
    assert library.submit_ingest(WATCH, screen=False).status == "completed"
    other = library.submit_ingest(WATCH, screen=False, comments=True, wait_seconds=30)
    assert (other.job != first.job, texts(library, YT, "comment"), len(sites.asked("timedtext"))) == (True, ["hi"], 1)


def test_a_blocked_job_runs_again_when_submitted_again(sites, library, lecture, cues):
    sites.youtube[YT] = lecture(uploaded={"en": cues})
    sites.fail("timedtext", 429)
    job = library.submit_ingest(WATCH, screen=False, speech=False, wait_seconds=30)
    sites.faults.clear()
    again = library.submit_ingest(WATCH, screen=False, speech=False, wait_seconds=30)
    assert [(one.job, one.videos[0].capabilities["captions"].state) for one in (job, again)] == [
        (job.job, "blocked"),
        (job.job, "available"),
    ]


def test_captions_do_not_wait_behind_a_long_job_which_can_be_cancelled(sites, library, lecture, cues, long_talk):
    sites.youtube[YT] = lecture(uploaded={"en": cues})
    slow = library.submit_ingest(long_talk, model="base").job
    eventually(lambda: library.job_status(slow).videos)
    assert library.submit_ingest(WATCH, screen=False, wait_seconds=60).status == "completed"
    assert library.cancel_job(slow).status == "cancelled"
    eventually(lambda: not workers(library), seconds=15)
    assert (library.job_status(slow).status, state(library, long_talk, "speech") in ("pending", "partial")) == (
        "cancelled",
        True,
    )
    eventually(lambda: not list(Path(library.settings.home, "scratch").iterdir()))


@pytest.mark.parametrize("restart", [["recover-jobs"], ["cache", "list"]])
def test_after_kill_9_work_resumes_from_its_checkpoint(library, long_talk, restart):
    job = submit_and_leave(library, long_talk, "--model", "tiny")
    eventually(lambda: library.search("moon").moments, seconds=60)
    kill(library)
    early = {record.id for record in records(library, long_talk, "asr")}
    assert state(library, long_talk, "speech") == "partial"
    assert run(library, *restart).returncode == 0
    eventually(lambda: state(library, long_talk, "speech") == "available", seconds=120)
    assert library.job_status(job, wait_seconds=30).status == "completed"
    heard = records(library, long_talk, "asr")
    assert (
        early < {record.id for record in heard},
        sum("bathtub" in record.text.replace(" ", "") for record in heard) in (7, 8),
    ) == (True, True)


def test_a_job_that_keeps_killing_its_worker_fails(library, long_talk):
    job = library.submit_ingest(long_talk, model="base").job
    for _ in range(3):
        eventually(lambda: library.job_status(job).status == "running")
        for worker in eventually(lambda: workers(library)):
            os.kill(worker, signal.SIGKILL)
        time.sleep(0.1)
    reply = library.job_status(job, wait_seconds=30)
    assert (reply.status, reply.error["code"], library.recover_jobs().jobs) == ("failed", "crashed", [])


def test_clearing_a_video_cancels_its_job_and_leaves_none_of_its_text(library, long_talk):
    job = library.submit_ingest(long_talk, model="tiny").job
    eventually(lambda: library.search("bathtub OR moon").moments, seconds=60)
    library.clear_cache(long_talk)
    assert (library.job_status(job).status, library.list_cache().total_videos) == ("cancelled", 0)
    eventually(lambda: not workers(library))
    stored = b"".join(file.read_bytes() for file in Path(library.settings.home).rglob("*") if file.is_file())
    assert (b"moon" in stored.lower(), b"long.m4a" in stored, library.list_cache().total_videos) == (False, False, 0)


def test_a_signed_address_leaves_the_job_when_it_ends(sites, library):
    sites.files["/a.mp4"] = DEMO
    reply = library.submit_ingest(f"{sites.url}/a.mp4?token=SECRET", speech=False, screen=False, wait_seconds=30)
    assert (reply.status, "SECRET" in repr(reply) + repr(library.health(audit=20))) == ("completed", False)
    assert [
        file for file in Path(library.settings.home).rglob("*") if file.is_file() and b"SECRET" in file.read_bytes()
    ] == []


def test_a_damaged_job_list_keeps_no_one_from_the_evidence(library, tmp_path):
    library.index_transcript(write_srt(tmp_path / "a.srt", "still here"))
    Path(library.settings.home, "jobs.sqlite").write_bytes(b"rubbish" * 1000)
    assert Library(library.settings.home).search("here", method="keyword").moments
    with pytest.raises(VidenceError, match="Delete it"):
        library.job_status()


def test_an_interrupted_screen_pass_resumes(library, tmp_path, monkeypatch):
    monkeypatch.setattr("vidence.ingest.scanning.CHECKPOINT_SECONDS", 20.0)
    path = write_media(tmp_path / "slides.mp4", lambda at: slide(f"Slide number {int(at // 10)}"), 60, fps=2)
    reached = []

    def stop_halfway(step):
        if step.fraction > 0.5:
            assert texts(library, path, "ocr") == ["Slide number 0", "Slide number 1"]
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.ingest(path, progress=stop_halfway)
    library.ingest(path, progress=lambda step: step.stage == "screen" and reached.append(step.fraction))
    assert (min(reached) > 0.49, list(dict.fromkeys(texts(library, path, "ocr")))) == (
        True,
        [f"Slide number {n}" for n in range(6)],
    )
    assert state(library, path, "screen_text") == "available"
