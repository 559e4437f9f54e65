"""Ingest on a real Dask scheduler with two worker processes, all on loopback."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import environment, eventually, settings
from media import slide, speech, write_slides

from vidence import Library, VidenceError


@pytest.fixture
def cluster(sites, library, tmp_path):
    def start(module, *words):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.{module}",
            "--scheduler-file",
            tmp_path / "scheduler.json",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            *words,
        ]
        return subprocess.Popen(command, env=environment(library, VIDENCE_WORKERS="1"), stderr=subprocess.DEVNULL)

    processes = [start("dask_scheduler", "--port", "0")]
    processes += [
        start("dask_worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path / f"worker{n}")
        for n in range(2)
    ]
    try:
        listing = eventually(
            lambda: (tmp_path / "scheduler.json").exists() and (tmp_path / "scheduler.json").read_text()
        )
        yield json.loads(listing)["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_records_equal_a_local_runs_though_a_worker_is_killed(sites, library, cluster, lecture, cues, tmp_path):
    address, workers = cluster
    sites.youtube["abcDEF12345"], sites.bilibili["BV1xx411c7mD"] = lecture(), [lecture(uploaded={"en": cues})]
    file = write_slides(tmp_path / "a.mp4", (8, slide("On a shared disk")), sound=speech(0, 8))
    sources = ["youtu.be/abcDEF12345", "BV1xx411c7mD", file, "youtu.be/goneGone123"]

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(library.ingest, *sources, model="tiny", cluster=address)
        eventually(lambda: running.done() or list((tmp_path / "worker0").rglob("manifest.json")), seconds=120)
        assert not running.done(), running.result()
        workers[0].kill()
        reply = running.result()
    local = Library(tmp_path / "local", settings(embedding_model=""))
    assert ([error.code for error in reply.errors], len(reply.videos)) == (["removed"], 3)
    for theirs, ours in zip(reply.videos, local.ingest(*sources, model="tiny").videos, strict=True):
        assert (theirs.capabilities, theirs.records["ocr"] > 0) == (ours.capabilities, True)
        found, expected = (
            sorted(one.evidence(ours.video).records, key=lambda record: record.id) for one in (library, local)
        )
        assert found == expected
    assert (library.verify_cache().ok, library.search("Fundy").searched.missing) == (True, [])
    assert [video.changed for video in library.ingest(*sources, model="tiny", cluster=address).videos] == [False] * 3


def test_a_scheduler_that_is_not_there_is_named(sites, library, monkeypatch):
    monkeypatch.setattr("vidence.ingest.cluster._CONNECT_SECONDS", 1)
    sites.close()
    with pytest.raises(VidenceError, match="No Dask scheduler"):
        library.ingest("a.mp4", cluster=sites.url.replace("http", "tcp"))
