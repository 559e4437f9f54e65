"""Where a video's sound and picture come from, be it a file or a site."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vidence.evidence.ranges import Range
from vidence.evidence.records import Origin

if TYPE_CHECKING:
    from vidence.media.container import Media

Opener = Callable[[Range], "Media"]
"""Gives media that holds at least that span, at the source's own times."""


class Holds(NamedTuple):
    """What planning needs to know of the media."""

    sound: bool
    picture: bool
    sha256: str | None = None
    """Of a file. One that has been read to its end is not read again, even if it was damaged."""


@dataclass(frozen=True)
class Footage:
    """A stream that no stage needs may be left unopened."""

    holds: Holds
    sound: Opener | None
    picture: Opener | None
    origin: Origin = "file"
    picture_settings: dict[str, str] = field(default_factory=dict)
    """The quality that was asked of a site, and what it gave."""


def local_media(path: Path) -> "Media":
    from vidence.media.container import Media

    return Media(path.name, lambda: path.open("rb"))


def file_opener(path: Path) -> Opener:
    return lambda _span: local_media(path)
