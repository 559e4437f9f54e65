"""Who did what, and how it went. An entry holds no query, address, path or video text, and so no secret."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import msgspec

from vidence.errors import VidenceError
from vidence.ledger import Ledger

_FLUSH_SECONDS = 0.5


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Entry(msgspec.Struct, omit_defaults=True):
    time: str
    actor: str
    action: str
    outcome: str = ""
    """`ok`, or an error's code."""
    seconds: float = 0.0
    video: str | None = None
    job: str | None = None


class Audit:
    def __init__(self, ledger: Ledger, most_entries: int) -> None:
        self._ledger, self._most_entries = ledger, most_entries
        self._waiting: list[Entry] = []
        self._lock = threading.Lock()

    @contextmanager
    def recording(self, actor: str, action: str, job: str | None = None) -> Iterator[Entry]:
        entry = Entry(now(), actor, action, job=job)
        began = time.monotonic()
        try:
            yield entry
            entry.outcome = entry.outcome or "ok"
        except BaseException as error:
            entry.outcome = (
                error.code
                if isinstance(error, VidenceError)
                else "internal"
                if isinstance(error, Exception)
                else "cancelled"
            )
            raise
        finally:
            entry.seconds = round(time.monotonic() - began, 3)
            self._flush(entry)

    def add_soon(self, entry: Entry) -> None:
        """For quick calls, which should not each wait for the disk."""
        with self._lock:
            self._waiting.append(entry)
            if len(self._waiting) == 1:
                threading.Timer(_FLUSH_SECONDS, self._flush).start()

    def _flush(self, *latest: Entry) -> None:
        """A log that cannot be written, as on a full disk, does not stop the work that might mend that."""
        with self._lock:
            entries, self._waiting = [*self._waiting, *latest], []
        if not entries:
            return
        with suppress(VidenceError), self._ledger.transaction() as sql:
            sql.executemany("INSERT INTO audit VALUES (NULL, ?)", [(msgspec.json.encode(e).decode(),) for e in entries])
            sql.execute("DELETE FROM audit WHERE number <= last_insert_rowid() - ?", (self._most_entries,))

    def latest(self, count: int) -> list[Entry]:
        """The newest first."""
        self._flush()
        with self._ledger.transaction(writing=False) as sql:
            rows = sql.execute("SELECT entry FROM audit ORDER BY number DESC LIMIT ?", (count,))
            return [msgspec.json.decode(entry, type=Entry) for (entry,) in rows]
