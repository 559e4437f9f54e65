"""Opening media, saying what it holds, and keeping account of how much of it could be read."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from vidence.errors import VidenceError
from vidence.languages import base_language

MAX_PIXELS = 8192 * 8192
Span = tuple[float, float]
WHOLE: Span = (0.0, math.inf)
SOURCE_CLOCK = "VIDENCE_CLOCK"
"""The tag of a file that holds part of a source, with that source's own timestamps."""

# FFmpeg will draw a text file as terminal art, and play a still image or a list of other files.
_NOT_MEDIA = {"tty", "image2", "concat", "hls", "dash", "bin", "xbin", "adf", "idf"}
_NO_OTHER_FILES = {"protocol_whitelist": "none"}
# Tags in a legacy encoding must not fail the file. From 19 on, which needs Python 3.12, PyAV sees to that itself.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
_END_SLACK_SECONDS = 1.5
_REORDER_SECONDS = 1.0
TIME_SLACK_SECONDS = 0.0005
"""Records keep whole milliseconds, and their times must find the same frame again."""


class Chapter(NamedTuple):
    start_seconds: float
    end_seconds: float
    title: str


class MediaInfo(NamedTuple):
    duration_seconds: float | None
    tags: dict[str, str]
    chapters: list[Chapter]
    has_sound: bool
    has_picture: bool
    subtitle_languages: list[str | None]
    picture_size: tuple[int, int] = (0, 0)
    fps: float = 0.0


class Media:
    """Bytes that can be opened any number of times. PyAV gets a file object, never an address."""

    def __init__(self, name: str, opener: Callable[[], AbstractContextManager[BinaryIO]]) -> None:
        self.name = name
        self._opener = opener

    @contextmanager
    def open(self) -> Iterator[InputContainer]:
        with self._opener() as file:
            try:
                container = av.open(file, "r", container_options=_NO_OTHER_FILES, **_ANY_TAGS)
            except (av.FFmpegError, OSError) as error:
                raise self.unreadable(f"it is damaged, cut short or not media ({error.strerror})") from error
            with container:
                yield container

    def probe(self) -> MediaInfo:
        with self.open() as container:
            sound, picture = sound_stream(container), picture_stream(container)
            kind = container.format.name
            if kind in _NOT_MEDIA or kind.endswith("_pipe") or not (sound or picture):
                raise self.unreadable("it holds no sound or moving picture")
            if picture and math.prod(_size(picture)) > MAX_PIXELS:
                raise VidenceError("too_large", "source", f"{self.name} has a picture over 8192 by 8192 pixels.")
            chapters = [
                Chapter(float(c["start"] * c["time_base"]), float(c["end"] * c["time_base"]), c["metadata"]["title"])
                for c in container.chapters()
                if c["time_base"] and c["metadata"].get("title")
            ]
            tags = {name.lower(): value for name, value in container.metadata.items()}
            subtitles = [base_language(stream.language) for stream in container.streams.subtitles]
            found = MediaInfo(duration_of(container), tags, chapters, sound is not None, picture is not None, subtitles)
            if picture is None:
                return found
            return found._replace(picture_size=_size(picture), fps=float(picture.guessed_rate or 0))

    def unreadable(self, reason: str) -> VidenceError:
        return VidenceError("bad_media", "source", f"{self.name} cannot be read: {reason}. Check that it plays.")


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    """The original sound: not a dub, a commentary or a description of the picture."""
    extras = Disposition.dub | Disposition.comment | Disposition.visual_impaired

    def merit(stream: av.AudioStream) -> tuple[bool, ...]:
        marks = stream.disposition
        return bool(marks & Disposition.original), not marks & extras, bool(marks & Disposition.default)

    return max((stream for stream in container.streams.audio if stream.codec_context), key=merit, default=None)


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The largest moving picture. Cover art is not one."""
    moving = (s for s in container.streams.video if s.codec_context and not s.disposition & Disposition.attached_pic)
    return max(moving, key=lambda stream: math.prod(_size(stream)), default=None)


def _size(stream: av.VideoStream) -> tuple[int, int]:
    return stream.codec_context.width, stream.codec_context.height


def duration_of(container: InputContainer) -> float | None:
    return container.duration / av.time_base if container.duration and container.duration > 0 else None


def origin_of(container: InputContainer) -> float:
    """The timestamp that a player shows as 0:00. Broadcast recordings start anywhere."""
    return 0.0 if SOURCE_CLOCK in container.metadata else (container.start_time or 0) / av.time_base


class StreamPass:
    """One pass over a stream, or a span of it. Afterwards, `covered` says what was really decoded.

    Decoding starts at the keyframe before the span, so the first frames may be early.
    """

    def __init__(self, container: InputContainer, stream: Stream, span: Span = WHOLE) -> None:
        self._container, self._stream, self.span = container, stream, span
        self._origin = origin_of(container)
        self._start = self._reach = span[0]
        self._file_reach = 0.0
        self._broken = False
        self._decoded_any = False
        self._stretches: list[Span] = []

    def packets(self) -> Iterator["av.Packet[Any]"]:
        # Without a length of its own, a short stream differs from a cut file only in how far the others go.
        streams = [self._stream] if self._declared_end() else list(self._container.streams)
        try:
            for packet in self._from_start(streams):
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base) - self._origin
                    self._file_reach = max(self._file_reach, end)
                if packet.stream is self._stream:
                    yield packet
                    if self._seconds(packet.dts) > self.span[1] + _REORDER_SECONDS:
                        flush: av.Packet[Any] = av.Packet()
                        flush.stream, flush.time_base = self._stream, packet.time_base
                        yield flush
                        return
        except av.FFmpegError:
            self._broken = True

    def _from_start(self, streams: list[Stream]) -> Iterator["av.Packet[Any]"]:
        """Containers without an index land late, so step back until the first keyframe is early enough."""
        start, stream = self.span[0], self._stream
        for lead in (0.0, 2.0, 20.0, start + 1) if start else ():
            try:
                self._container.seek(int((start - lead + self._origin) / (stream.time_base or 1)), stream=stream)
            except av.FFmpegError:
                continue
            packets = self._container.demux(*streams)
            key = next((p for p in packets if p.stream is stream and p.is_keyframe), None)
            if key is not None and (lead > start or self._seconds(key.pts) <= start + TIME_SLACK_SECONDS):
                return chain([key], packets)
        return self._container.demux(*streams)

    def _seconds(self, ticks: int | None) -> float:
        return math.nan if ticks is None else float(ticks * (self._stream.time_base or 0)) - self._origin

    def decode(self, packet: "av.Packet[Any]") -> Iterator[tuple[float, Any]]:
        """Each frame with its time. A damaged packet is passed over, and leaves a hole in `covered`."""
        try:
            frames = packet.decode()
        except av.FFmpegError:
            self._broken = True
            return
        for frame in frames:
            seconds = self._reach if frame.time is None else max(0.0, frame.time - self._origin)
            if self._broken and seconds - self._reach > _END_SLACK_SECONDS:
                self._stretches.append((self._start, self._reach))
                self._start = seconds
            self._broken, self._decoded_any = False, True
            self._reach = max(self._reach, seconds + float((frame.duration or 0) * (frame.time_base or 0)))
            yield seconds, frame

    @property
    def covered(self) -> list[Span]:
        """A stream that was read to its own end covers the rest of the file too: there is no more of it."""
        if not self._decoded_any:
            return []
        duration = duration_of(self._container) or self._file_reach
        reach = self._reach if self._broken else max(self._reach, self._file_reach)
        whole = reach >= (self._declared_end() or duration) - _END_SLACK_SECONDS
        stretches = [*self._stretches, (self._start, max(duration, self._reach) if whole else self._reach)]
        return [(start, min(end, self.span[1])) for start, end in stretches if min(end, self.span[1]) > start]

    def _declared_end(self) -> float | None:
        stream = self._stream
        if not (stream.duration and stream.time_base):
            return None
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base) - self._origin
