"""Records one by one, with their provenance."""

from collections.abc import Sequence

import msgspec

from vidence.errors import VidenceError
from vidence.evidence.citing import link_at
from vidence.evidence.manifest import Track, Video
from vidence.evidence.ranges import Range
from vidence.evidence.records import VIDEO_PREFIX_LENGTH, Box, Kind, Origin, Precision, Word
from vidence.evidence.store import Store
from vidence.evidence.view import Evidence, Item, in_time_order
from vidence.reading.budget import clipped, fitting, next_cursor
from vidence.search.scope import names_track
from vidence.timecodes import citation

_MOST_RANGES = 20
_PAGED_RECORD_CHARACTERS = 8000


class TrackView(msgspec.Struct, omit_defaults=True):
    id: str
    kind: Kind
    origin: Origin
    precision: Precision
    records: int
    covered: list[Range]
    language: str | None = None
    model: str | None = None
    settings: dict[str, str] = {}


class RecordView(msgspec.Struct, omit_defaults=True):
    id: str
    video: str
    kind: Kind
    origin: Origin
    track: str
    start_seconds: float | None
    end_seconds: float | None
    text: str
    citation: str | None = None
    link: str | None = None
    speaker: str | None = None
    words: tuple[Word, ...] = ()
    box: Box | None = None
    image_hash: str | None = None
    likes: int | None = None
    superseded: bool = False


class RecordsReply(msgspec.Struct, omit_defaults=True):
    records: list[RecordView]
    tracks: list[TrackView]
    total: int
    next_cursor: int | None = None
    unknown_ids: list[str] = []


def track_view(track: Track) -> TrackView:
    source, covered = track.provenance, track.covered[:_MOST_RANGES]
    details = source.language, source.model, source.settings
    return TrackView(track.id, source.kind, source.origin, source.precision, track.count, covered, *details)


def named_tracks(evidence: Evidence, name: str) -> list[Item]:
    """All records of the tracks with this id or model, also those that a better track covers."""
    tracks = [t for t in evidence.manifest.tracks if names_track(name, t.id, t.provenance.model)]
    if not tracks:
        known = ", ".join(f"{t.id} ({t.provenance.model or t.provenance.kind})" for t in evidence.manifest.tracks)
        raise VidenceError("not_found", "request", f"This video has no track or model {name!r}. It has: {known}.")
    return in_time_order([Item(track, record) for track in tracks for record in evidence.records[track.id]])


def find_records(store: Store, ids: Sequence[str]) -> dict[str, tuple[Video, Item, bool]]:
    """Each id that resolves, with its video and whether readers now see something else in its place."""
    found = {}
    prefixes = {record_id[:VIDEO_PREFIX_LENGTH] for record_id in ids}
    for key in store.keys():
        if key[:VIDEO_PREFIX_LENGTH] in prefixes and (evidence := store.load(key)):
            visible = {record.id for records in evidence.visible.values() for record in records}
            retired = [(track, store.folder(key).records(track)) for track in evidence.manifest.retired]
            for track, records in [*retired, *((t, evidence.records[t.id]) for t in evidence.manifest.tracks)]:
                for record in records:
                    if record.id in ids:
                        found[record.id] = evidence.video, Item(track, record), record.id not in visible
    return found


def of_video(
    evidence: Evidence, kinds: Sequence[Kind], window: Range, track: str | None, cursor: int, limit: int | None
) -> RecordsReply:
    items = named_tracks(evidence, track) if track else evidence.items(*kinds)
    visible = {record.id for records in evidence.visible.values() for record in records}
    found = [
        (evidence.video, item, item.record.id not in visible)
        for item in items
        if item.track.provenance.kind in kinds and item.record.overlaps(*window)
    ]
    return records_reply(found, cursor, limit)


def records_reply(found: list[tuple[Video, Item, bool]], cursor: int, limit: int | None) -> RecordsReply:
    """With a limit the reply is a bounded page. Without one it has everything."""
    chosen = found[cursor:] if limit is None else found[cursor : cursor + limit]
    views = [_view(*one) for one in chosen]
    if limit is not None:
        for view in views:
            if len(view.text) > _PAGED_RECORD_CHARACTERS:
                view.text, view.words = clipped(view.text, _PAGED_RECORD_CHARACTERS), ()
        views = fitting(views, 36_000)
    tracks = {item.track.id: item.track for _, item, _ in chosen[: len(views)]}
    return RecordsReply(
        views, list(map(track_view, tracks.values())), len(found), next_cursor(cursor, len(views), len(found))
    )


def _view(video: Video, item: Item, superseded: bool) -> RecordView:
    record, source = item.record, item.track.provenance
    timed = record.start_seconds is not None
    return RecordView(
        record.id,
        video.id,
        source.kind,
        source.origin,
        item.track.id,
        record.start_seconds,
        record.end_seconds,
        record.text,
        citation(*record.span) if timed else None,
        link_at(video, record.span[0]),
        record.speaker,
        record.words,
        record.box,
        record.image_hash,
        record.likes,
        superseded,
    )
