"""Reading the catalog. All SQL that a search runs is here."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import apsw
import msgspec

from vidence.evidence.manifest import SourceFile
from vidence.search.passages import LaneInfo, Line
from vidence.search.schema import LANE_BITS, Card, lane_range

T = TypeVar("T")

_LISTED = "(SELECT value FROM json_each(?))"


class StoredLane(NamedTuple):
    number: int
    video: str
    passages: int
    info: LaneInfo


class StoredPassage(NamedTuple):
    id: int
    start: float
    end: float
    members: list[int]
    terms: str
    """With a space before and after every term."""

    @property
    def lane(self) -> int:
        return self.id >> LANE_BITS


class Memo:
    """Values worked out from the whole catalog, kept until it changes."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._values: dict[Hashable, tuple[str, Any]] = {}

    def get(self, name: Hashable, generation: str, compute: Callable[[], T]) -> T:
        with self._lock:
            if name not in self._values or self._values[name][0] != generation:
                self._values.pop(name, None)  # first, so that two large values are never held at once
                self._values[name] = generation, compute()
            value: T = self._values[name][1]
            return value


class Index:
    """Videos are named by key here."""

    def __init__(self, connection: apsw.Connection, memo: Memo) -> None:
        self._sql, self._memo = connection, memo
        self._generation: str = connection.execute("SELECT generation FROM state").get

    def remembered(self, name: Hashable, compute: Callable[[], T]) -> T:
        return self._memo.get(name, self._generation, compute)

    @property
    def cards(self) -> dict[str, Card]:
        def load() -> dict[str, Card]:
            decode = msgspec.json.Decoder(Card).decode
            return {key: decode(card) for key, card in self._sql.execute("SELECT key, card FROM videos") if card}

        return self.remembered("cards", load)

    @property
    def damaged(self) -> dict[str, str]:
        query = "SELECT key, damage FROM videos WHERE damage NOT NULL"
        return self.remembered("damaged", lambda: dict(self._sql.execute(query)))

    @property
    def lanes(self) -> dict[int, StoredLane]:
        def load() -> dict[int, StoredLane]:
            decode = msgspec.json.Decoder(LaneInfo).decode
            rows = self._sql.execute("SELECT number, video, passages, info FROM lanes ORDER BY number")
            return {number: StoredLane(number, video, count, decode(info)) for number, video, count, info in rows}

        return self.remembered("lanes", load)

    def videos_with_id(self, *ids: str) -> dict[str, str]:
        """Each match's key, with its id."""
        return dict(self._sql.execute(f"SELECT key, id FROM videos WHERE id IN {_LISTED}", (_json(ids),)))

    def videos_called(self, name: str) -> dict[str, str]:
        query = "SELECT key, coalesce(id, key) FROM videos WHERE ?1 IN (key, url) OR title = ?1 COLLATE NOCASE"
        return dict(self._sql.execute(query, (name,)))

    def files_at(self, path: str) -> list[tuple[str, SourceFile]]:
        """The id of each video that was read from this path, and what the file was then. The latest is last."""
        query = "SELECT id, file FROM files JOIN videos ON key = video WHERE path = ?"
        rows = self._sql.execute(query, (path.encode(errors="replace").decode(),))
        found = [(video, msgspec.json.decode(file, type=SourceFile)) for video, file in rows]
        return sorted(found, key=lambda pair: pair[1].modified_ns)

    def frames(self) -> list[tuple[Any, ...]]:
        return self._sql.execute("SELECT video, seconds, record, image, fingerprint FROM frames").fetchall()

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """In how many passages each term stands. Unknown terms are left out."""
        query = f"SELECT term, passages FROM vocabulary WHERE term IN {_LISTED}"
        return dict(self._sql.execute(query, (_json(list(terms)),)))

    def completion(self, beginning: str, term: str) -> str | None:
        """The commonest term that starts so, unless `term` itself is known."""
        if self.frequencies([term]):
            return None
        query = "SELECT term FROM vocabulary WHERE term > ?1 AND term < ?1 || '{' ORDER BY passages DESC LIMIT 1"
        found: str | None = self._sql.execute(query, (beginning,)).get
        return found

    def sound_of(self, term: str) -> str | None:
        found: str | None = self._sql.execute("SELECT sound FROM vocabulary WHERE term = ?", (term,)).get
        return found

    def sounding(self, sound: str) -> dict[str, int]:
        return dict(self._sql.execute("SELECT term, passages FROM vocabulary WHERE sound = ?", (sound,)))

    def matching(self, phrases: Iterable[str], every: bool, ids: tuple[int, int], limit: int = -1) -> str:
        """The ids of passages that hold any or every phrase, parted by commas: text is the fastest way out."""
        expression = (" AND " if every else " OR ").join('"' + phrase.replace('"', "") + '"' for phrase in phrases)
        query = "SELECT rowid FROM passage_terms WHERE passage_terms MATCH ? AND rowid BETWEEN ? AND ? LIMIT ?"
        return self._sql.execute(f"SELECT group_concat(rowid) FROM ({query})", (expression, *ids, limit)).get or ""

    def passages(self, ids: Sequence[int]) -> list[StoredPassage]:
        query = (
            "SELECT id, start, end, members, ' ' || words || ' ' || pairs || ' ' "
            f"FROM passages JOIN passage_terms ON passage_terms.rowid = id WHERE id IN {_LISTED}"
        )
        rows = self._sql.execute(query, (_json(ids),))
        return [
            StoredPassage(number, start, end, msgspec.json.decode(m), terms) for number, start, end, m, terms in rows
        ]

    def passages_during(self, lane: int, start: float, end: float) -> list[int]:
        query = "SELECT id FROM passages WHERE id BETWEEN ? AND ? AND end >= ? AND start <= ?"
        return [number for (number,) in self._sql.execute(query, (*lane_range(lane), start, end))]

    def lines(self, lane: int, members: Sequence[int]) -> dict[int, Line]:
        """In the order asked for, by position. Positions that the lane lacks are left out."""
        base = lane << LANE_BITS
        query = f"SELECT * FROM lines WHERE id IN {_LISTED}"
        rows = self._sql.execute(query, (_json([base + member for member in members if member >= 0]),))
        found = {number - base: Line(*line) for number, *line in rows}
        return {member: found[member] for member in members if member in found}

    def vectors(self, model: str) -> Iterable[tuple[int, bytes]]:
        return self._sql.execute("SELECT lane, levels FROM vectors WHERE model = ? ORDER BY lane", (model,))

    def embedded_lanes(self, model: str) -> dict[int, int]:
        """How many passages of each lane that has any vectors still lack one."""
        query = "SELECT lane, missing FROM vectors WHERE model = ?"
        return self.remembered(("embedded", model), lambda: dict(self._sql.execute(query, (model,))))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
