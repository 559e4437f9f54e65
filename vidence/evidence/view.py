"""One video's evidence as readers see it: the best speech for each language and stretch of time."""

from functools import cached_property
from typing import NamedTuple

from vidence.evidence.layout import same_line
from vidence.evidence.manifest import Manifest, Track
from vidence.evidence.ranges import Range, covers, gaps, longest
from vidence.evidence.records import SPEECH, Kind, Origin, Record

_ORIGINS_WORST_FIRST: tuple[Origin, ...] = (
    "machine_translation", "local_model", "platform_asr", "external_model", "file", "uploader",
)  # fmt: skip
_WHISPER_SIZES = ("tiny", "base", "small", "medium", "turbo", "large")


class Item(NamedTuple):
    track: Track
    record: Record


class Evidence:
    def __init__(self, manifest: Manifest, records: dict[str, list[Record]]) -> None:
        self.manifest = manifest
        self.video = manifest.video
        self.records = records
        """Every record of each current track, by track id."""

    def tracks(self, *kinds: Kind) -> list[Track]:
        return [track for track in self.manifest.tracks if track.provenance.kind in kinds]

    def items(self, *kinds: Kind) -> list[Item]:
        """The visible records of these kinds, in time order."""
        return in_time_order([Item(track, r) for track in self.tracks(*kinds) for r in self.visible[track.id]])

    def speech(self, language: str | None = None) -> list[Item]:
        """One language's speech: by default the video's own."""
        if language is None:
            language = self.languages[0] if self.languages else None
        elif language not in self.languages:
            return []
        found = [item for item in self.items(*SPEECH) if item.track.provenance.language in (language, None)]
        # A translation is hidden until its language is asked for.
        translations = (track for track in self._ranked_speech if track.provenance.language == language)
        return found or next(([Item(track, r) for r in self.records[track.id]] for track in translations), [])

    @cached_property
    def languages(self) -> list[str]:
        """The languages of the speech tracks, the likeliest original first."""

        def unlikeliness(track: Track) -> tuple[bool, ...]:
            source = track.provenance
            heard = source.origin in ("local_model", "platform_asr", "external_model")
            translated = source.origin == "machine_translation"
            return translated, track.demoted, source.language != self.video.language, not heard

        tracks = sorted((track for track in self.tracks(*SPEECH) if track.count), key=unlikeliness)
        return list(dict.fromkeys(track.provenance.language for track in tracks if track.provenance.language))

    @cached_property
    def visible(self) -> dict[str, list[Record]]:
        """Each track's records, less those that a better track covers or another track repeats."""
        visible = dict(self.records)
        for rank, track in enumerate(self._ranked_speech):
            covered = [span for other in self._ranked_speech[:rank] if _hides(other, track) for span in other.covered]
            if covered:
                visible[track.id] = [r for r in self.records[track.id] if not covers(covered, sum(r.span) / 2)]
        seen: set[str] = set()
        for track in self.tracks("comment", "frame"):
            visible[track.id] = [record for record in self.records[track.id] if record.id not in seen]
            seen.update(record.id for record in visible[track.id])
        scanned = [r for t in self.tracks("ocr") if t.provenance.precision == "sample" for r in self.records[t.id]]
        for track in self.tracks("ocr"):
            if track.provenance.precision == "frame":  # read from single frames, perhaps before the scan
                visible[track.id] = [r for r in self.records[track.id] if not any(same_line(r, s) for s in scanned)]
        return visible

    @cached_property
    def duration_seconds(self) -> float:
        """As the source states it, or else as far as the evidence reaches."""
        reach = (end for track in self.manifest.tracks for _, end in track.covered)
        return self.video.duration_seconds or max(reach, default=0.0)

    def largest_gap(self, *kinds: Kind) -> Range | None:
        """The longest stretch that no track of these kinds has examined, if it is over two seconds."""
        covered = [span for track in self.tracks(*kinds) for span in track.covered]
        return longest(gap for gap in gaps(covered, (0.0, self.duration_seconds)) if gap[1] - gap[0] > 2)

    @cached_property
    def _ranked_speech(self) -> list[Track]:
        """Best first. Among equals the later track wins."""
        return sorted((track for track in self.tracks(*SPEECH) if track.count), key=_merit)[::-1]


def in_time_order(items: list[Item]) -> list[Item]:
    return sorted(items, key=lambda item: item.record.start_seconds or 0.0)


def _merit(track: Track) -> tuple[bool, int, int]:
    model = (track.provenance.model or "").replace("\\", "/").rpartition("/")[2]
    # A model of unknown size was picked on purpose, so it counts as a good one.
    size = next((rank for rank, name in enumerate(_WHISPER_SIZES) if name in model), len(_WHISPER_SIZES))
    return not track.demoted, _ORIGINS_WORST_FIRST.index(track.provenance.origin), size


def _hides(better: Track, worse: Track) -> bool:
    """A track of unknown language might be any, so it competes with all."""
    languages = better.provenance.language, worse.provenance.language
    doubtful = worse.demoted or worse.provenance.origin == "machine_translation"
    return languages[0] == languages[1] or None in languages or (doubtful and not better.demoted)
