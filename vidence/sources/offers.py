"""What a site offers for one video, and which of it to take."""

from typing import NamedTuple

import msgspec

from vidence.evidence.records import Origin
from vidence.languages import base_language
from vidence.sources.info import Info
from vidence.sources.quality import Quality, quality_of

_PROTOCOLS = ("m3u8_native", "m3u8", "http_dash_segments", "http", "https")
_FILES = (None, "http", "https")
_CODECS_SLOWEST_FIRST = ("av01", "hev", "hvc", "vp", "avc", "h264")
_CAPTION_FORMATS = ("json3", "srv3", "vtt", "srt", "ttml", "dfxp", "ass", "json")


class Fragment(msgspec.Struct):
    url: str | None = None
    path: str | None = None
    duration: float | None = None


class Format(msgspec.Struct):
    url: str
    format_id: str = ""
    protocol: str = "https"
    vcodec: str | None = None
    acodec: str | None = None
    width: float | None = None
    height: float | None = None
    fps: float | None = None
    tbr: float | None = None
    dynamic_range: str | None = None
    language: str | None = None
    language_preference: float | None = None
    preference: float | None = None
    has_drm: bool | str | None = None
    available_at: float | None = None
    http_headers: dict[str, str] = {}
    fragments: object = None
    fragment_base_url: str | None = None

    @property
    def quality(self) -> Quality:
        return quality_of(self.width, self.height, self.fps)

    @property
    def is_ranged(self) -> bool:
        """One file, as opposed to a list of segments."""
        return self.protocol in _FILES


class _CaptionEntry(msgspec.Struct):
    ext: str = ""
    url: str | None = None
    data: str | None = None
    protocol: str | None = None


class CaptionTrack(NamedTuple):
    tag: str
    origin: Origin
    url: str | None
    text: str | None
    """The track itself, where the site gave it along with the page."""

    @property
    def language(self) -> str | None:
        return base_language(self.tag)


class Offer(Info):
    """Holds signed addresses, and so stays in memory."""

    formats: list[Format] = []
    http_headers: dict[str, str] = {}
    archive_ids: list[str] | None = msgspec.field(default=None, name="_old_archive_ids")

    @property
    def spoken_language(self) -> str | None:
        """A dubbed video has several `-orig` tracks and any default language. Its original sound is marked."""
        original = next((f for f in self.formats if (f.language_preference or 0) >= 10), None)
        return base_language(original.language if original else None) or super().spoken_language

    @property
    def pictures(self) -> list[Format]:
        return [f for f in self._readable if f.vcodec != "none"]

    def sound(self) -> Format | None:
        """The original language, at the smallest size that is plenty for speech."""

        def merit(f: Format) -> tuple[float, ...]:
            ample = f.vcodec != "none" or (f.tbr or 0) >= 45
            return *self._soundness(f), f.language_preference or -1, f.vcodec == "none", ample, -(f.tbr or 0)

        return max((f for f in self._readable if f.acodec != "none"), key=merit, default=None)

    def picture(self, wanted: Quality) -> Format | None:
        """The largest up to what is wanted, or else the smallest there is. Among equals, the cheapest to decode."""

        def merit(f: Format) -> tuple[float, ...]:
            lines, fps = f.quality
            fits = lines <= 1.03 * wanted.lines
            codec = next((n for n, name in enumerate(_CODECS_SLOWEST_FIRST) if (f.vcodec or "").startswith(name)), 3)
            size = (fits, lines if fits else -lines, f.quality.meets(wanted), -abs(fps - wanted.fps) // 10)
            return *self._soundness(f), *size, f.is_ranged, f.dynamic_range in (None, "SDR"), codec, f.acodec == "none"

        return max(reversed(self.pictures), key=merit, default=None)

    def caption_tracks(self) -> list[CaptionTrack]:
        """Uploaded, then recognised, then translated."""
        tracks = []
        for listing, uploaded in ((self.subtitles, True), (self.automatic_captions, False)):
            for tag, entries in (listing or {}).items():
                if tag not in ("live_chat", "danmaku", "rechat") and (entry := _best_entry(entries)):
                    origin = self.caption_origin(tag) if uploaded else self._automatic_origin(tag, entry)
                    tracks.append(CaptionTrack(tag, origin or "uploader", entry.url, entry.data))
        order: list[Origin] = ["uploader", "platform_asr", "machine_translation"]
        return sorted(tracks, key=lambda track: (order.index(track.origin), not track.tag.endswith("-orig")))

    def original_captions(self, preferred: str | None) -> list[CaptionTrack]:
        """Those that could stand for the speech, the best first."""
        tracks = [track for track in self.caption_tracks() if track.origin != "machine_translation"]
        heard = next((track.language for track in tracks if track.origin == "platform_asr"), None)
        usual = "zh" if self.extractor.lower() == "bilibili" else "en"
        known = self.spoken_language or heard
        guess = next((one for one in (preferred, usual) if any(track.language == one for track in tracks)), None)
        return [track for track in tracks if (known or guess) in (None, track.language)]

    @property
    def danmaku_url(self) -> str | None:
        entries = msgspec.convert((self.subtitles or {}).get("danmaku", []), list[_CaptionEntry])
        return entries[0].url if entries else None

    @property
    def _readable(self) -> list[Format]:
        return [f for f in self.formats if f.protocol in _PROTOCOLS and f.has_drm is not True]

    def _soundness(self, f: Format) -> tuple[bool, bool]:
        """yt-dlp marks damaged and incomplete formats down. A live stream's plain files hold only a moment of it."""
        return (f.preference or 0) > -10, not (self.is_live and f.is_ranged)

    def _automatic_origin(self, tag: str, entry: _CaptionEntry) -> Origin:
        original = self.spoken_language in (None, base_language(tag)) and not _is_translated(entry)
        return "platform_asr" if original else "machine_translation"


def _best_entry(entries: object) -> _CaptionEntry | None:
    """One key may list a translation before the track itself."""
    readable = [
        entry
        for entry in msgspec.convert(entries, list[_CaptionEntry])
        if entry.ext in _CAPTION_FORMATS and (entry.data is not None or (entry.url and entry.protocol in _FILES))
    ]
    return min(readable, key=lambda entry: (_is_translated(entry), _CAPTION_FORMATS.index(entry.ext)), default=None)


def _is_translated(entry: _CaptionEntry) -> bool:
    return "tlang=" in (entry.url or "")
