"""The database of jobs and the audit log. It is not derived, and holds no evidence."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import apsw

from vidence.errors import VidenceError

_creating = threading.Lock()

ARE_ACTIVE = "status IN ('queued', 'running')"
_TABLES = """
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, status TEXT NOT NULL, run INTEGER NOT NULL, submitted REAL NOT NULL,
    job TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS jobs_by_status ON jobs (status, submitted);
CREATE TABLE IF NOT EXISTS audit (number INTEGER PRIMARY KEY, entry TEXT NOT NULL);
PRAGMA user_version = 1;
"""


def create_private(path: Path) -> None:
    """The library's folder may be one that others can enter. SQLite gives its side files the same mode.

    A file that exists is never opened: closing it would drop every SQLite lock that this process holds on it.
    """
    with _creating, suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)


class Ledger:
    def __init__(self, home: Path) -> None:
        self.path = home / "jobs.sqlite"

    def has_active_jobs(self) -> bool:
        if not self.path.exists():
            return False
        with self.transaction(writing=False) as sql:
            return bool(sql.execute(f"SELECT 1 FROM jobs WHERE {ARE_ACTIVE} LIMIT 1").get)

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[apsw.Connection]:
        """A rollback journal, unlike a write-ahead log, leaves nothing of a deleted row behind."""
        try:
            create_private(self.path)
            with closing(apsw.Connection(str(self.path))) as connection:
                connection.set_busy_timeout(60_000)
                connection.pragma("secure_delete", True)
                fresh = not connection.pragma("user_version")
                connection.transaction_mode = "IMMEDIATE" if writing or fresh else "DEFERRED"
                with connection:
                    if fresh:
                        connection.execute(_TABLES)
                    yield connection
        except (apsw.CorruptError, apsw.NotADBError) as error:
            message = f"{self.path} is damaged. Delete it: only the list of jobs and the audit log are lost."
            raise VidenceError("damaged", "job", message) from error
        except (OSError, apsw.BusyError, apsw.CantOpenError, apsw.FullError, apsw.IOError, apsw.ReadOnlyError) as error:
            message = f"{self.path} cannot be used: {error}. Check the library's permissions and free space."
            raise VidenceError("io_error", "job", message, retry=isinstance(error, apsw.BusyError)) from error
