"""Joining pieces of a stream into one file that keeps the source's times. Nothing is decoded."""

import math
from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple

import av

from vidence.media.container import SOURCE_CLOCK, Media, origin_of, picture_stream, sound_stream


class Piece(NamedTuple):
    media: Media
    start_seconds: float
    """Where its first timestamp lies in the source."""


def stitch(pieces: Iterable[Piece], target: BinaryIO, until_seconds: float = math.inf) -> None:
    with av.open(target, "w", "matroska") as output:
        output.metadata[SOURCE_CLOCK] = "source"
        copies: dict[str, Any] = {}
        reached: dict[str, float] = {}
        for piece in pieces:
            with piece.media.open() as container:
                streams = [stream for stream in (picture_stream(container), sound_stream(container)) if stream]
                if not streams:
                    raise piece.media.unreadable("it holds no sound or moving picture")
                copies = copies or {s.type: output.add_stream_from_template(s, opaque=True) for s in streams}
                shift = piece.start_seconds - origin_of(container)
                try:
                    for packet in container.demux([stream for stream in streams if stream.type in copies]):
                        if packet.pts is None or not packet.time_base or not packet.stream:
                            continue
                        ticks, kind = round(shift / packet.time_base), packet.stream.type
                        packet.pts, packet.dts = (
                            packet.pts + ticks,
                            (packet.pts if packet.dts is None else packet.dts) + ticks,
                        )
                        seconds = float(packet.dts * packet.time_base)
                        if seconds >= until_seconds:
                            return
                        if seconds > reached.get(kind, -math.inf):  # pieces may overlap by a frame
                            reached[kind], packet.stream = seconds, copies[kind]
                            output.mux(packet)
                except av.FFmpegError as error:
                    raise piece.media.unreadable(f"its stream is damaged ({error.strerror})") from error
