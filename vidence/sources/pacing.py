"""Keeping requests to one site slow enough not to be banned, across every process that uses the library."""

import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from vidence.evidence.records import digest

BURST = 20
"""Requests that may go at once after a rest: enough for a few videos."""


def wait_for_turn(folder: Path, site: str, interval_seconds: float) -> None:
    if not interval_seconds:
        return
    ledger = folder / f"pace-{digest(site.encode())[:12]}"
    with FileLock(ledger.with_suffix(".lock")):
        now = rested_at = time.time()
        with suppress(OSError, ValueError):
            # A time far ahead means that the clock was put back.
            rested_at = min(max(now, float(ledger.read_text())), now + 3 * BURST * interval_seconds)
        ledger.write_text(str(rested_at + interval_seconds))
    time.sleep(max(0.0, rested_at - now - (BURST - 1) * interval_seconds))
