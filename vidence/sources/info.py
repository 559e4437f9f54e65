"""What yt-dlp knows about a video, as it writes it to an `.info.json`."""

import json
import re
from pathlib import Path
from typing import Annotated

import msgspec

from vidence.addresses import storable
from vidence.errors import VidenceError
from vidence.evidence.manifest import Video
from vidence.evidence.records import Origin, digest
from vidence.languages import base_language
from vidence.sources.platforms import bilibili_id, watch_url

_MAX_BYTES = 200 << 20


class InfoChapter(msgspec.Struct):
    start_time: float
    end_time: float | None = None
    title: str | None = None


class Info(msgspec.Struct):
    """Only these fields are read, so cookies and signed addresses in the file go no further."""

    id: str
    extractor: str = ""
    title: str | None = None
    description: str | None = None
    duration: Annotated[float, msgspec.Meta(ge=0, le=1e7)] | None = None
    webpage_url: str | None = None
    uploader: str | None = None
    upload_date: str | None = None
    language: str | None = None
    is_live: bool | None = None
    playlist_title: str | None = None
    chapters: list[InfoChapter] | None = None
    subtitles: dict[str, object] | None = None
    automatic_captions: dict[str, object] | None = None

    @property
    def video_id(self) -> str:
        site = self.extractor.lower()
        if site == "youtube" and re.fullmatch(r"[\w-]+", self.id, re.ASCII):
            return f"youtube:{self.id}"
        # An ordinary page's id is only the last part of its address, numbered if it has video tags.
        name = {"generic": self.webpage_url, "html5": f"{self.webpage_url} {self.id}"}.get(site, self.id)
        return (site == "bilibili" and bilibili_id(self.id)) or web_id(site, name or self.id)

    @property
    def spoken_language(self) -> str | None:
        originals = [tag for tag in self.automatic_captions or () if tag.endswith("-orig")]
        return base_language(self.language) or (base_language(originals[0]) if len(originals) == 1 else None)

    def video(self, title: str) -> Video:
        date = re.fullmatch(r"(\d{4})(\d\d)(\d\d)", self.upload_date or "")
        return Video(
            self.video_id,
            self.title or title,
            self.duration,
            watch_url(self.video_id) or storable(self.webpage_url),
            self.uploader,
            "-".join(date.groups()) if date else None,
            self.spoken_language,
        )

    def has_duration(self, seconds: float | None) -> bool:
        """Platforms round to whole seconds, and their formats differ by a little more."""
        return bool(seconds and self.duration and abs(seconds - self.duration) <= 2 + 0.001 * seconds)

    def caption_origin(self, tag: str | None) -> Origin | None:
        """Who made the track that yt-dlp saved under this language tag."""
        if tag and tag.startswith("ai-"):
            return "platform_asr" if base_language(tag) == (self.spoken_language or "zh") else "machine_translation"
        if tag in (self.subtitles or ()):
            return "uploader"
        if tag in (self.automatic_captions or ()):
            original = self.spoken_language in (None, base_language(tag))
            return "platform_asr" if original else "machine_translation"
        return None


def web_id(site: str, name: str) -> str:
    return f"web:{digest(f'{site}:{name}'.encode())[:16]}"


def read_info(path: Path) -> Info:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES >> 20} MB")
        return msgspec.convert(json.loads(path.read_bytes()), Info, strict=False)
    except (OSError, ValueError, RecursionError) as error:
        raise VidenceError("bad_media", "source", f"{path.name} is not a readable yt-dlp file: {error}.") from error
