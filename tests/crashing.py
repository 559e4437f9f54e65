"""Breaks operations on a library, and checks what is left. Run by test_crashes.py, in a process that can fork.

python crashing.py steps kill|full      at every step of each write
python crashing.py moments COUNT        by kill -9, at seeded random moments
python crashing.py disk FOLDER COUNT    with so many amounts of room left on the small file system at FOLDER
"""

import errno
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from conftest import write_srt
from media import slide, speech, write_slides

from vidence import Library, VidenceError
from vidence.evidence.store import Store
from vidence.settings import load_settings

FILES = Path(tempfile.mkdtemp())
KEPT = {"kept-one": "albatross", "kept-two": "barnacle"}


def forked(work):
    if (child := os.fork()) == 0:
        status = 0
        try:
            work()
        except BaseException:
            traceback.print_exc()
            status = 1
        os._exit(status)
    return child


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def opened(home):
    return Library(home, load_settings())


def prepare():
    """In a child, like all that follows, so that this process stays free of threads and can go on forking."""
    for name, word in (KEPT | {"doomed": "cormorant"}).items():
        write_srt(FILES / f"{name}.srt", *(f"{word} line {n}" for n in range(50)))
    for number in range(12):
        write_srt(FILES / "many" / f"many{number}.srt", *(f"dolphin{number} line {n}" for n in range(300)))
    write_slides(FILES / "talk.mp4", (4, slide("Eel and flounder")), (4, slide("Gannet colony")), sound=speech(0, 8))
    opened(FILES / "home").index_transcript(*FILES.glob("*.srt"), embed=False)


def acknowledged(reply):
    if reply.errors:
        raise reply.errors[0].error


OPERATIONS = {
    "ingest": lambda library: acknowledged(library.ingest(FILES / "talk.mp4", model="tiny")),
    "import": lambda library: acknowledged(library.index_transcript(FILES / "many", embed=False)),
    "clear": lambda library: library.clear_cache("doomed"),
    "rebuild": lambda library: library.rebuild_cache(embed=False),
}
WRITES = {
    "import": lambda library: acknowledged(library.index_transcript(FILES / "many" / "many0.srt", embed=False)),
    "frames": lambda library: (
        acknowledged(library.ingest(FILES / "talk.mp4", speech=False, screen=False, embed=False))
        or library.frames("talk", [1])
    ),
    "clear": OPERATIONS["clear"],
}


def check(home, name, operation, finished):
    """The library is whole, holds all that was acknowledged and nothing stray, and the operation can be finished."""
    library, store = opened(home), Store(home)

    def found(word):
        return len(library.search(word, method="keyword", every=True).moments) > 0

    def is_whole():
        titles = {video.title for video in library.list_cache().videos}
        assert library.verify_cache().damage == []
        assert all(map(found, KEPT.values()))
        assert found("cormorant") == ("doomed" in titles)
        assert all(found(f"dolphin{n}") == (f"many{n}" in titles) for n in range(12))
        listed = {home / "library.json"}
        for folder in map(store.folder, store.keys()):
            listed |= {folder.path, folder.manifest_path, *folder.listed_files(folder.manifest())}
        there = {path for path in home.rglob("*") if path.parent.name != "locks" and ".sqlite" not in path.name}
        assert there - listed == {home / folder for folder in ("videos", "journal", "locks", "scratch")}
        return titles

    titles = is_whole()
    assert name == "clear" or "doomed" in titles
    if not finished and (name != "clear" or "doomed" in titles):
        operation(library)
        titles = is_whole()
    assert {"import": "many0" in titles, "clear": "doomed" not in titles}.get(name, True)
    assert name != "ingest" or (found("gannet") and found("lecture"))
    assert name != "clear" or not any(b"cormorant" in file.read_bytes() for file in home.rglob("*") if file.is_file())


def trial(name, operation, before=lambda: None, during=lambda child: None, after=lambda: None, within=FILES):
    """Returns whether the operation ran to its end."""
    home = Path(shutil.copytree(FILES / "home", within / "trial")).resolve()

    def work():
        before()
        try:
            operation(opened(home))
        except VidenceError as error:
            assert error.code == "io_error", error
            os._exit(2)

    child = forked(work)
    during(child)
    status = status_of(child)
    after()
    assert status in (0, 2, -signal.SIGKILL), f"{name} failed in an unforeseen way"
    assert status_of(forked(lambda: check(home, name, operation, status == 0))) == 0, f"{name} left a fault"
    shutil.rmtree(home)
    return status == 0


def at_every_step(how):
    def breaking_at(step):
        def hook(event, arguments):
            nonlocal step
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and "locks" not in str(arguments[0])
            grows = writes or (event == "os.mkdir" and not Path(arguments[0]).exists())
            if grows or (how == "kill" and event in ("os.rename", "os.remove", "os.rmdir")):
                step -= 1
                if step < 0 and how == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                if step < 0:
                    raise OSError(errno.ENOSPC, "No space left on device")

        return lambda: sys.addaudithook(hook)

    broken = 0
    for name, operation in WRITES.items():
        step = 0
        while not trial(name, operation, before=breaking_at(step)):
            step, broken = step + 1, broken + 1
    return broken


def at_random_moments(count):
    def timed(child):
        began = time.monotonic()
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        lengths.append(time.monotonic() - began)

    def kill_at_random(child):
        time.sleep(chance.uniform(0, lengths[-1]))
        os.kill(child, signal.SIGKILL)

    chance, lengths, broken = random.Random(7), [], 0
    for name, operation in OPERATIONS.items():
        assert trial(name, operation, during=timed)
        wanted = broken + count // len(OPERATIONS)
        while broken < wanted:
            broken += not trial(name, operation, during=kill_at_random)
    return broken


def on_a_full_disk(folder, count):
    def leaving(room):
        def fill():
            with (folder / "ballast").open("wb") as ballast:
                os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(folder).free - room)

        return fill

    broken = 0
    for name, operation in OPERATIONS.items():
        for room in (int(4096 * 400 ** (n / count)) - 4096 for n in range(count)):
            broken += not trial(name, operation, before=leaving(room), after=(folder / "ballast").unlink, within=folder)
    return broken


if __name__ == "__main__":
    assert status_of(forked(prepare)) == 0
    import vidence.ingest.looking
    import vidence.ingest.pipeline
    import vidence.jobs.desk
    import vidence.search.indexing  # noqa: F401  (so that the moments fall in the work, not in imports)

    match sys.argv[1:]:
        case ["steps", how]:
            print(at_every_step(how))
        case ["moments", count]:
            print(at_random_moments(int(count)))
        case ["disk", folder, count]:
            print(on_a_full_disk(Path(folder), int(count)))
    shutil.rmtree(FILES)
