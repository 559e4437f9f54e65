"""Nothing is lost to a crash, a full disk or other processes. CRASHES=200 runs the full share of random kills."""

import os
import random
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from conftest import environment, write_srt
from media import slide, write_slides

from vidence import Library, VidenceError

CRASHES = int(os.environ.get("CRASHES", 12))
forks = pytest.mark.skipif(sys.platform != "linux", reason="forks, and sends SIGKILL")


def broken(library, *words):
    """How many operations were broken off. The program fails if any left a fault."""
    command = [sys.executable, Path(__file__).with_name("crashing.py"), *map(str, words)]
    done = subprocess.run(command, env=environment(library, OPENBLAS_NUM_THREADS="1"), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


@forks
@pytest.mark.parametrize(("how", "least"), [("kill", 25), ("full", 12)])
def test_a_kill_or_a_refusal_at_every_step_of_a_write(library, how, least):
    assert broken(library, "steps", how) >= least


@forks
def test_kills_at_random_moments(library, hybrid_library):
    assert broken(hybrid_library if CRASHES > 12 else library, "moments", CRASHES) == CRASHES


@forks
def test_a_disk_that_is_really_full(library, tmp_path):
    (small := tmp_path / "small").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", small], capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        assert broken(library, "disk", small, CRASHES // 4) >= CRASHES // 2
    finally:
        subprocess.run(["umount", small], check=True)


def busy(settings, folder, number):
    """One of eight. All ingest the same video, and each adds, finds and clears videos of its own and a common one."""
    library, chance = Library(settings=settings), random.Random(number)
    assert library.ingest(folder / "same.mp4").errors == []
    for turn in range(12):
        word = f"p{number}x{turn}"
        assert library.index_transcript(write_srt(folder / f"{word}.srt", f"only {word} here")).errors == []
        assert [moment.title for moment in library.search(word, every=True).moments] == [word]
        assert library.search("gannet", every=True).total == 1
        if turn % 2:
            library.clear_cache(word)
            assert library.search(word, every=True).total == 0
        try:
            if chance.random() < 0.5:
                assert {error.code for error in library.index_transcript(folder / "common.srt").errors} <= {"cancelled"}
            else:
                library.clear_cache("common")
        except VidenceError as error:
            assert error.code == "not_found", error
        assert library.search("contested", every=True).total in (0, 1)


def test_eight_processes_ingest_search_and_clear_at_once(library, tmp_path):
    write_slides(tmp_path / "same.mp4", (3, slide("Gannet colony")))
    write_srt(tmp_path / "common.srt", "contested words")
    with ProcessPoolExecutor(8, get_context("spawn")) as pool:
        list(pool.map(busy, [library.settings] * 8, [tmp_path] * 8, range(8)))
    titles = {video.title for video in library.list_cache().videos} - {"common"}
    assert titles == {"same", *(f"p{number}x{turn}" for number in range(8) for turn in range(0, 12, 2))}
    assert library.verify_cache().damage == []
