"""Where else a picture appears."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vidence.evidence.citing import link_at
from vidence.media.fingerprint import fingerprint, without_bars
from vidence.media.pictures import Image, grey, resized
from vidence.search.appearances import Appearance, SimilarReply
from vidence.search.index import Index
from vidence.timecodes import citation

_HASH_BYTES = 32
_MOST_DIFFERING_BITS = 90
_MOST_COLOUR_DISTANCE = 40
_COMPARED = 150
_LEAST_LIKENESS = 0.85
_LONGEST_BREAK_SECONDS = 10.5


class _Frame(NamedTuple):
    video: str
    seconds: float
    record: str
    image: str
    fingerprint: bytes


def similar_frames(
    index: Index, image: Image, video: str | None, limit: int, stored_image: Callable[[str, str], Image]
) -> SimilarReply:
    """Fingerprints make a shortlist. Slides of one deck have near ones, so the pictures themselves decide."""
    frames = index.remembered("frames", lambda: sorted(map(_Frame._make, index.frames())))
    frames = [frame for frame in frames if video in (None, frame.video)]
    wanted = np.frombuffer(bytes.fromhex("".join(fingerprint(image))), np.uint8)
    table = np.frombuffer(b"".join(frame.fingerprint for frame in frames), np.uint8).reshape(-1, len(wanted))
    bits = np.bitwise_count(table[:, :_HASH_BYTES] ^ wanted[:_HASH_BYTES]).sum(axis=1)
    colours = np.abs(table[:, _HASH_BYTES:].astype(np.int16) - wanted[_HASH_BYTES:]).mean(axis=1)
    close = np.flatnonzero((bits <= _MOST_DIFFERING_BITS) & (colours <= _MOST_COLOUR_DISTANCE))
    shortlist = close[np.argsort(bits[close] + colours[close], kind="stable")[:_COMPARED]]

    detail = _detail(image)
    runs: list[list[tuple[int, float]]] = []
    for row in sorted(shortlist.tolist()):
        likeness = float(detail @ _detail(stored_image(frames[row].video, frames[row].image)))
        if likeness >= _LEAST_LIKENESS:
            last, last_likeness = runs[-1][-1] if runs else (-2, 0.0)
            adjacent = last == row - 1 and frames[last].video == frames[row].video
            soon = adjacent and frames[row].seconds - frames[last].seconds <= _LONGEST_BREAK_SECONDS
            if not (soon and abs(likeness - last_likeness) < 0.03):
                runs.append([])
            runs[-1].append((row, likeness))

    def appearance(run: list[tuple[int, float]]) -> Appearance:
        first, last = frames[run[0][0]], frames[run[-1][0]]
        source, likeness = index.cards[first.video].video, round(max(likeness for _, likeness in run), 2)
        times, ids = (first.seconds, last.seconds), [frames[row].record for row, _ in run[:5]]
        return Appearance(
            source.id, source.title, *times, citation(*times), likeness, ids, "file", link_at(source, times[0])
        )

    return SimilarReply(sorted(map(appearance, runs), key=lambda found: -found.likeness)[:limit], len(frames))


def _detail(image: Image) -> NDArray[np.float32]:
    """Shapes without broad areas of colour, as a unit vector. The constant makes two blank pictures alike."""
    small = resized(grey(without_bars(image)), 96, 54).astype(np.float32)
    shapes = np.append(cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 3), 20)
    return np.asarray(shapes / np.linalg.norm(shapes), np.float32)
