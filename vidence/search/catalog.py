"""The SQLite catalog's life: created on first use, kept up with the store, rebuilt when lost or damaged."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import TypeVar

import apsw
from filelock import Timeout

from vidence.errors import VidenceError
from vidence.evidence.store import Store, folder_size
from vidence.ledger import create_private
from vidence.search.index import Index, Memo
from vidence.search.schema import TABLES, VERSION

T = TypeVar("T")

_DAMAGE = (apsw.CorruptError, apsw.NotADBError)
_BUSY_MILLISECONDS = 60_000
_VIDEOS_PER_TRANSACTION = 2000  # bounds the write-ahead log during a very large import


class Catalog:
    """Every use opens a connection of its own, so threads share nothing and the file may vanish in between."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.path = store.home / "catalog.sqlite"
        self._memo = Memo()
        self._compared = False
        self._helper: subprocess.Popen[bytes] | None = None

    def read(self, work: Callable[[Index], T]) -> T:
        """Run `work` on one consistent view. It runs a second time if the catalog had to be rebuilt under it."""
        with _reporting_sqlite():
            try:
                return self._read(work)
            except _DAMAGE:
                self.rebuild()
                return self._read(work)

    def catch_up(self) -> None:
        """Writers call this. When it returns, whatever they stored is searchable."""
        if self._helper:
            self._helper.wait()
        with _reporting_sqlite(), self._store.lock("catalog"):
            try:
                self._catch_up()
            except _DAMAGE:
                self._catch_up(reset=True)

    def catch_up_soon(self) -> None:
        """Catch up in another process, and so on another core, while a long import goes on.

        Nothing depends on its success: the import ends with `catch_up`, which waits for it and does the rest.
        """
        if self._helper is None or self._helper.poll() is not None:
            command = [sys.executable, "-P", "-m", __name__, str(self._store.home)]
            self._helper = subprocess.Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)

    def rebuild(self) -> None:
        with _reporting_sqlite(), self._store.lock("catalog"):
            self._catch_up(reset=True)

    def size(self) -> int:
        return folder_size(self.path.parent, self.path.name)

    def faults(self) -> list[str]:
        with _reporting_sqlite(), self._store.lock("catalog"):
            try:
                with self._connect() as connection:
                    found = [fault for (fault,) in connection.execute("PRAGMA integrity_check") if fault != "ok"]
            except _DAMAGE as error:
                return [str(error)]
            return found

    def _read(self, work: Callable[[Index], T]) -> T:
        if not self._compared or self._store.notes():
            # Whoever holds the lock is catching up already, and a reader need not wait for that.
            with suppress(Timeout), self._store.lock("catalog").acquire(blocking=False):
                self._catch_up()
        while True:
            with self._connect() as connection, connection:
                if connection.pragma("user_version") == VERSION:
                    return work(Index(connection, self._memo))
            self.catch_up()

    def _catch_up(self, reset: bool = False) -> None:
        notes = self._store.notes()
        for key in notes:
            self._store.tidy(key)
        with self._connect(reset) as connection:
            fresh = connection.pragma("user_version") != VERSION
            if fresh:
                _empty(connection)
            stale = set(notes) | (self._differing(connection, fresh) if fresh or not self._compared else set())
            keys = sorted(stale)
            if fresh:  # in one transaction, so that no reader takes a half-built catalog for the whole
                self._index(connection, keys, fresh=True)
            else:
                for first in range(0, len(keys), _VIDEOS_PER_TRANSACTION):
                    self._index(connection, keys[first : first + _VIDEOS_PER_TRANSACTION], fresh=False)
            if any(not self._store.stamp(key) for key in stale):
                connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)  # the log still holds cleared text
        for note in (note for paths in notes.values() for note in paths):
            note.unlink(missing_ok=True)
        if not self._compared:
            self._store.drop_abandoned_scratch()
            self._compared = True

    def _differing(self, connection: apsw.Connection, fresh: bool) -> set[str]:
        """Finds what the journal cannot: a catalog or a video folder put back from a backup, or deleted by hand."""
        known = {} if fresh else dict(connection.execute("SELECT key, manifest_stamp FROM videos"))
        return {key for key in {*known, *self._store.keys()} if known.get(key, "") != self._store.stamp(key)}

    def _index(self, connection: apsw.Connection, keys: list[str], fresh: bool) -> None:
        from vidence.search.indexing import Indexer

        connection.pragma("cache_size", -64_000)
        connection.transaction_mode = "IMMEDIATE"
        with connection:
            if fresh:
                connection.execute(TABLES)
            indexer = Indexer(connection, self._store)
            for key in keys:
                indexer.update(key)
            indexer.finish()

    @contextmanager
    def _connect(self, reset: bool = False) -> Iterator[apsw.Connection]:
        create_private(self.path)
        with closing(apsw.Connection(str(self.path))) as connection:
            connection.set_busy_timeout(_BUSY_MILLISECONDS)
            if reset:
                _empty(connection)
            # A commit lost to a power cut is found again by its manifest's stamp.
            connection.execute(
                "PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY"
            ).fetchall()
            yield connection


def _empty(connection: apsw.Connection) -> None:
    """Works on a damaged file too, and unlike deleting it, is safe while others have it open."""
    with suppress(*_DAMAGE):
        connection.execute("SELECT 1 FROM sqlite_schema LIMIT 1").fetchall()
    connection.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 1)
    connection.execute("VACUUM")
    connection.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 0)
    connection.pragma("journal_mode", "wal")


@contextmanager
def _reporting_sqlite() -> Iterator[None]:
    try:
        yield
    except (apsw.BusyError, apsw.CantOpenError, apsw.FullError, apsw.IOError, apsw.ReadOnlyError) as error:
        message = f"The catalog cannot be used: {error}. Check the library's permissions and free space."
        raise VidenceError("io_error", "store", message, retry=isinstance(error, apsw.BusyError)) from error


if __name__ == "__main__":
    Catalog(Store(Path(sys.argv[1]))).catch_up()
