"""The catalog's tables. It is derived, so a change here needs no migration: raise VERSION and it is rebuilt."""

import msgspec

from vidence.evidence.manifest import Capability, CapabilityName, Video
from vidence.evidence.ranges import Range

VERSION = 1
"""Also stands for how text is cut into passages and terms."""

LANE_BITS = 20
"""A line's or passage's id is its lane's number, then this many bits of position. So a lane is a range of ids."""

TABLES = f"""
CREATE TABLE state (generation TEXT NOT NULL);
INSERT INTO state VALUES ('');

CREATE TABLE videos (
    key TEXT PRIMARY KEY, id TEXT, title TEXT, url TEXT,
    manifest_stamp TEXT NOT NULL, manifest_sha256 TEXT, card TEXT, damage TEXT
);
CREATE INDEX videos_by_id ON videos (id);
CREATE TABLE files (video TEXT NOT NULL, path TEXT NOT NULL, file TEXT NOT NULL, PRIMARY KEY (video, path));
CREATE INDEX files_by_path ON files (path);
CREATE TABLE frames (
    video TEXT NOT NULL, seconds REAL NOT NULL, record TEXT NOT NULL, image TEXT NOT NULL, fingerprint BLOB NOT NULL
);
CREATE INDEX frames_by_video ON frames (video);

CREATE TABLE lanes (
    number INTEGER PRIMARY KEY AUTOINCREMENT, video TEXT NOT NULL, content_sha256 TEXT NOT NULL,
    passages INTEGER NOT NULL, info TEXT NOT NULL
);
CREATE INDEX lanes_by_video ON lanes (video);
CREATE TABLE lines (
    id INTEGER PRIMARY KEY, record TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL, text TEXT NOT NULL,
    speaker TEXT, estimated INTEGER NOT NULL
);
CREATE TABLE passages (id INTEGER PRIMARY KEY, start REAL NOT NULL, end REAL NOT NULL, members TEXT NOT NULL);
CREATE TABLE vectors (
    model TEXT NOT NULL, lane INTEGER NOT NULL, missing INTEGER NOT NULL, levels BLOB NOT NULL,
    PRIMARY KEY (lane, model)
);

-- Terms are made in Python and parted by spaces. `pairs` holds pairs of neighbouring Han characters.
CREATE VIRTUAL TABLE passage_terms USING fts5 (words, pairs, tokenize = "ascii tokenchars '+#.'", columnsize = 0);
INSERT INTO passage_terms (passage_terms, rank) VALUES ('secure-delete', 1), ('hashsize', {32 << 20});
CREATE TABLE vocabulary (term TEXT PRIMARY KEY, passages INTEGER NOT NULL, sound TEXT) WITHOUT ROWID;
CREATE INDEX vocabulary_by_sound ON vocabulary (sound) WHERE sound IS NOT NULL;

PRAGMA user_version = {VERSION};
"""


class Card(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What searching and listing need to know of a video, without opening its folder."""

    video: Video
    states: dict[CapabilityName, Capability]
    records: int
    chapters: list[tuple[float, float, str]] = []
    paths: list[str] = []
    tags: list[str] = []
    unheard: Range | None = None
    """The longest stretch with no speech evidence."""
    unseen: Range | None = None
    """The longest stretch whose picture was not read."""
    aliases: list[str] = []

    @property
    def is_vacated(self) -> bool:
        """Its transcript moved to another video. It remains only so that cited ids resolve."""
        return not (self.records or self.paths)


def lane_range(number: int) -> tuple[int, int]:
    return number << LANE_BITS, ((number + 1) << LANE_BITS) - 1
