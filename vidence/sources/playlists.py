"""Reading HLS and DASH playlists into timed segments."""

from itertools import accumulate
from typing import NamedTuple
from urllib.parse import urljoin

import m3u8
import msgspec
from yt_dlp.aes import aes_cbc_decrypt_bytes, unpad_pkcs7

from vidence.errors import VidenceError
from vidence.sources.fetcher import Resource
from vidence.sources.offers import Format, Fragment


class Segment(NamedTuple):
    number: int
    start_seconds: float
    seconds: float
    content: Resource
    header: Resource | None = None
    run: int = 0
    """Timestamps carry on from one segment to the next only within a run."""
    key: Resource | None = None
    vector: bytes = b""


class Playlist(NamedTuple):
    segments: list[Segment]
    has_ended: bool = True

    @property
    def seconds(self) -> float:
        return sum(segment.seconds for segment in self.segments)


def hls_playlist(content: bytes, address: str) -> Playlist:
    try:
        parsed = m3u8.M3U8(content.decode("utf-8-sig"))
        segments: list[Segment] = []
        start, run, next_byte = 0.0, parsed.discontinuity_sequence or 0, 0
        for number, listed in enumerate(parsed.segments, parsed.media_sequence or 0):
            header = key = None
            if init := listed.init_section:
                header = Resource(urljoin(address, init.uri), _byte_range(init.byterange, 0)[0])
            vector = number
            if listed.key and listed.key.method != "NONE":
                if listed.key.method != "AES-128":
                    raise VidenceError("unsupported", "source", "This stream is protected by DRM, and cannot be read.")
                key, vector = Resource(urljoin(address, listed.key.uri)), int(listed.key.iv or hex(number), 16)
            byte_range, next_byte = _byte_range(listed.byterange, next_byte)
            run += bool(listed.discontinuity)
            resource = Resource(urljoin(address, listed.uri), byte_range)
            segments.append(Segment(number, start, listed.duration, resource, header, run, key, vector.to_bytes(16)))
            start += listed.duration
        if not 0 < start < 1e7 or any(segment.seconds < 0 for segment in segments):
            raise ValueError("it lists no media, or impossible durations")
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise VidenceError("bad_media", "source", f"The stream's playlist cannot be read: {error}.") from error
    return Playlist(segments, parsed.is_endlist)


def dash_playlist(media: Format) -> Playlist:
    """yt-dlp has read the manifest. A first fragment with no duration is the header."""
    if not isinstance(media.fragments, list):
        raise VidenceError("unsupported", "source", "A live DASH stream cannot be read. Try it once it has ended.")
    fragments = msgspec.convert(media.fragments, list[Fragment])
    resources = [Resource(one.url or urljoin(media.fragment_base_url or "", one.path)) for one in fragments]
    header = resources.pop(0) if len(fragments) > 1 and fragments[0].duration is None else None
    lengths = [fragment.duration or 0.0 for fragment in fragments[header is not None :]]
    timed = zip(accumulate(lengths, initial=0.0), lengths, resources, strict=False)
    return Playlist([Segment(number, *segment, header) for number, segment in enumerate(timed)])


def decrypted(content: bytes, key: bytes, vector: bytes) -> bytes:
    if len(key) != 16 or not content or len(content) % 16:
        raise VidenceError("bad_media", "source", "A segment of the stream does not fit its key.")
    return bytes(unpad_pkcs7(aes_cbc_decrypt_bytes(content, key, vector)))


def _byte_range(listed: str | None, next_byte: int) -> tuple[str | None, int]:
    if not listed:
        return None, 0
    length, _, offset = listed.partition("@")
    first = int(offset or next_byte)
    return f"bytes={first}-{first + int(length) - 1}", first + int(length)
