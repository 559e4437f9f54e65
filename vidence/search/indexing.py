"""Bringing one video's rows in the catalog into line with its manifest."""

import json
from collections import Counter
from itertools import chain

import apsw
import msgspec

from vidence.errors import VidenceError
from vidence.evidence.manifest import encode_manifest
from vidence.evidence.records import SPEECH, digest
from vidence.evidence.store import Store
from vidence.evidence.view import Evidence
from vidence.search.passages import Lane, lanes
from vidence.search.schema import LANE_BITS, Card, lane_range
from vidence.search.text import character_pairs, sound, terms
from vidence.search.vectors import stored_vectors, text_key

_BULK_SHARE = 0.2
"""After so large a share is added at once, the text index is merged. Clearing takes a seek in each of its segments."""


class Indexer:
    """Works inside one transaction. Call `finish` before committing it."""

    def __init__(self, connection: apsw.Connection, store: Store) -> None:
        self._sql, self._store = connection, store
        self._added: Counter[str] = Counter()
        self._removed: Counter[str] = Counter()
        self._new_passages = 0

    def update(self, key: str) -> None:
        stamp = self._store.stamp(key)  # before reading, so that a change in between is noticed next time
        try:
            evidence = self._store.load(key)
            vectors = self._vectors_by_model(key, evidence) if evidence else {}
        except VidenceError as error:
            self._clear_all_but_name(key)
            self._sql.execute(
                "INSERT INTO videos (key, manifest_stamp, damage) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE "
                "SET manifest_stamp = ?2, damage = ?3, card = NULL, manifest_sha256 = NULL",
                (key, stamp, error.message),
            )
            return
        if evidence is None:
            self._clear_all_but_name(key)
            self._sql.execute("DELETE FROM files WHERE video = ?; DELETE FROM videos WHERE key = ?", (key, key))
            return
        video, sha256 = evidence.video, digest(encode_manifest(evidence.manifest))
        known = self._sql.execute("SELECT manifest_sha256 FROM videos WHERE key = ?", (key,)).fetchone()
        self._sql.execute(
            "REPLACE INTO videos VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
            (key, video.id, video.title, video.url, stamp, sha256, _json(_card(evidence))),
        )
        if known != (sha256,):
            self._put_files_and_frames(key, evidence)
            self._put_lanes(key, list(lanes(evidence)), vectors)

    def finish(self) -> None:
        self._added.subtract(self._removed)
        changes = sorted((term, change) for term, change in self._added.items() if change)
        listed = json.dumps([term for term, _ in changes], ensure_ascii=False)
        new = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT term FROM vocabulary)"
        sounds = [(term, sound(term)) for (term,) in self._sql.execute(new, (listed,))]
        self._sql.executemany("INSERT INTO vocabulary VALUES (?, 0, ?)", sounds)
        self._sql.executemany("UPDATE vocabulary SET passages = passages + ?2 WHERE term = ?1", changes)
        self._sql.executemany("DELETE FROM vocabulary WHERE term = ? AND passages <= 0", zip(self._removed))
        if self._new_passages > _BULK_SHARE * self._sql.execute("SELECT total(passages) FROM lanes").get:
            self._sql.execute("INSERT INTO passage_terms (passage_terms) VALUES ('optimize')")
        self._sql.execute("UPDATE state SET generation = hex(randomblob(8))")

    def _vectors_by_model(self, key: str, evidence: Evidence) -> dict[str, dict[bytes, bytes]]:
        models = {vectors.model for vectors in evidence.manifest.vectors}
        return {model: stored_vectors(self._store.folder(key), evidence.manifest, model) for model in models}

    def _clear_all_but_name(self, key: str) -> None:
        self._put_lanes(key, [], {})
        self._sql.execute("DELETE FROM frames WHERE video = ?", (key,))

    def _put_files_and_frames(self, key: str, evidence: Evidence) -> None:
        self._sql.execute("DELETE FROM files WHERE video = ?; DELETE FROM frames WHERE video = ?", (key, key))
        files = [(key, file.path, _json(file)) for file in evidence.manifest.files]
        self._sql.executemany("INSERT INTO files VALUES (?, ?, ?)", files)
        frames = [
            (key, frame.span[0], frame.id, frame.image, bytes.fromhex(f"{frame.image_hash}{frame.colours}"))
            for _, frame in evidence.items("frame")
        ]
        self._sql.executemany("INSERT INTO frames VALUES (?, ?, ?, ?, ?)", frames)

    def _put_lanes(self, key: str, wanted: list[Lane], vectors: dict[str, dict[bytes, bytes]]) -> None:
        """Lanes that have not changed keep their rows."""
        by_content = {digest(msgspec.json.encode([lane.info, lane.lines])): lane for lane in wanted}
        stored = dict(self._sql.execute("SELECT content_sha256, number FROM lanes WHERE video = ?", (key,)))
        for content in stored.keys() - by_content.keys():
            self._remove_lane(stored[content])
        for content, lane in by_content.items():
            number = stored.get(content) or self._add_lane(key, content, lane)
            self._sql.execute("DELETE FROM vectors WHERE lane = ?", (number,))
            for model, by_text in vectors.items():
                found = [by_text.get(text_key(lane.text(passage))) for passage in lane.passages]
                blank = bytes(len(next(iter(by_text.values()))))
                row = (model, number, found.count(None), b"".join(levels or blank for levels in found))
                self._sql.execute("INSERT INTO vectors VALUES (?, ?, ?, ?)", row)

    def _add_lane(self, key: str, content: str, lane: Lane) -> int:
        row = (key, content, len(lane.passages), _json(lane.info))
        self._sql.execute("INSERT INTO lanes VALUES (NULL, ?, ?, ?, ?)", row)
        number = self._sql.last_insert_rowid()
        self._new_passages += len(lane.passages)
        base = number << LANE_BITS
        lines = ((base + position, *line) for position, line in enumerate(lane.lines))
        self._sql.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?, ?)", lines)
        passages = ((base + n, p.start, p.end, _json(list(p.members))) for n, p in enumerate(lane.passages))
        self._sql.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", passages)

        words = [terms(line.text) for line in lane.lines]
        pairs = [character_pairs(line.text) for line in lane.lines]
        rows = []
        for position, passage in enumerate(lane.passages):
            columns = [list(chain.from_iterable([column[m] for m in passage.members])) for column in (words, pairs)]
            self._added.update({*columns[0], *columns[1]})
            rows.append((base + position, " ".join(columns[0]), " ".join(columns[1])))
        self._sql.executemany("INSERT INTO passage_terms (rowid, words, pairs) VALUES (?, ?, ?)", rows)
        return number

    def _remove_lane(self, number: int) -> None:
        ids = lane_range(number)
        for words, pairs in self._sql.execute(
            "SELECT words, pairs FROM passage_terms WHERE rowid BETWEEN ? AND ?", ids
        ):
            self._removed.update({*words.split(), *pairs.split()})
        for table in ("passage_terms", "passages", "lines"):
            self._sql.execute(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", ids)
        self._sql.execute("DELETE FROM vectors WHERE lane = ?; DELETE FROM lanes WHERE number = ?", (number, number))


def _card(evidence: Evidence) -> Card:
    manifest = evidence.manifest
    return Card(
        msgspec.structs.replace(evidence.video, duration_seconds=evidence.duration_seconds),
        manifest.capabilities,
        sum(map(len, evidence.visible.values())),
        [(*chapter.span, chapter.text) for _, chapter in evidence.items("chapter")],
        [file.path for file in manifest.files],
        manifest.tags,
        evidence.largest_gap(*SPEECH) if evidence.tracks(*SPEECH) else None,
        evidence.largest_gap("ocr") if evidence.tracks("ocr") else None,
        manifest.visit.aliases if manifest.visit else [],
    )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
