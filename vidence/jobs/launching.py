"""Starting detached workers. Each holds one of a few slots, takes jobs until none is left, and exits."""

import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from vidence.errors import VidenceError
from vidence.evidence.store import Store
from vidence.jobs.records import Kind
from vidence.settings import Settings

SLOTS: dict[Kind, int] = {"ingest": 6, "analysis": 4}


class Orders(msgspec.Struct):
    """Given on standard input, since settings hold secrets."""

    settings: Settings
    kind: Kind
    first_choice: str


def free_slot(store: Store, kind: Kind) -> FileLock | None:
    """Held by the caller."""
    for number in range(SLOTS[kind]):
        with suppress(Timeout):
            lock = store.lock(f"{kind}-worker-{number}")
            lock.acquire(blocking=False)
            return lock
    return None


def start_worker(orders: Orders, when_ended: Callable[[int], None] | None = None) -> None:
    command = [sys.executable, "-P", "-m", "vidence.jobs.worker"]
    streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            worker = subprocess.Popen(command, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB, **streams)
        except PermissionError:  # the host's job object does not let its children leave
            worker = subprocess.Popen(command, creationflags=flags, **streams)
    else:
        worker = subprocess.Popen(command, start_new_session=True, **streams)
    assert worker.stdin is not None
    with suppress(BrokenPipeError), worker.stdin:
        worker.stdin.write(msgspec.json.encode(orders))

    def watch() -> None:
        status = worker.wait()
        with suppress(VidenceError, OSError):
            if when_ended:
                when_ended(status)

    threading.Thread(target=watch, name="worker's parent", daemon=True).start()
