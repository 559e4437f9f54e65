"""Commands that show one video's evidence."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidence.cli import common
from vidence.errors import invalid

if TYPE_CHECKING:
    from vidence.cli.render import SavedFrames
    from vidence.library import Library
    from vidence.reading.frames import FramesReply


@click.command()
@common.video
@click.argument("first", metavar="[START]", required=False)
@click.argument("last", metavar="[END]", required=False)
@common.options(common.time_range, common.language, common.track, common.cursor)
@common.replies
def segment(
    library: "Library", first: str | None, last: str | None, start: str | None, end: str | None, **options: Any
) -> object:
    """Show the speech, screen text, frames and comments of a range."""
    return _pages(library.segment, "timeline", start=first or start, end=last or end, **options)


@click.command()
@common.video
@common.options(common.time_range, common.language, common.track, common.cursor)
@common.replies
def transcript(library: "Library", **options: Any) -> object:
    """Show what is said."""
    return _pages(library.transcript, "paragraphs", **options)


@click.command()
@common.video
@common.replies
def context(library: "Library", video: str) -> object:
    """Show a video's metadata, chapters or outline, tracks and states."""
    return library.context(video)


@click.command()
@click.argument("video", required=False)
@click.option("--id", "ids", multiple=True, help="A record's id, in place of VIDEO; repeatable.")
@click.option("--limit", type=int, help="Give a page of at most this many, instead of all.")
@common.options(common.kinds, common.time_range, common.track, common.cursor)
@common.replies
def evidence(library: "Library", **options: Any) -> object:
    """List records with their provenance."""
    return library.evidence(**options)


@click.command()
@common.video
@click.argument("times", nargs=-1)
@common.time_range
@click.option("--burst", metavar="TIME", help="Frames close around this time.")
@click.option("--step-seconds", type=float, default=0.2, show_default=True, help="Time between a burst's frames.")
@click.option("--count", type=int, help="Frames in the range or burst.")
@click.option("--crop", metavar="L,T,R,B", help="Part of the picture, in fractions: 0.5,0,1,0.5.")
@click.option("--sheet", is_flag=True, help="Lay the frames out on timestamped contact sheets.")
@click.option("--read-text", is_flag=True, help="Also give the text in each frame.")
@click.option("--size", type=int, default=1280, show_default=True, help="Longest side of a frame, in pixels.")
@common.quality
@click.option(
    "--out", "folder", type=Path, default=".", metavar="FOLDER", help="Where to save the images. Default: here."
)
@common.replies
def frames(library: "Library", folder: Path, crop: str | None, **options: Any) -> object:
    """Save frames: at TIMES, across a range (by default the whole video), or in a burst."""
    return saved(library.frames(**options, crop=_fractions(crop) if crop else None), folder)


def saved(reply: "FramesReply", folder: Path) -> "SavedFrames":
    from vidence.cli.images import save_images
    from vidence.cli.render import SavedFrames

    times = [next(f.seconds for f in reply.frames if f.image == number) for number in range(len(reply.images))]
    return SavedFrames(reply.video, reply.title, reply.frames, reply.notes, save_images(reply.images, times, folder))


def _fractions(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise invalid(f"{text!r} is not a crop. Give four fractions, such as 0.5,0,1,0.5.") from None


def _pages(read: Callable[..., Any], field: str, **options: Any) -> object:
    """A program gets the page that the MCP tool would give. A person gets them all."""
    whole = page = read(**options)
    while page.next_cursor and not common.wants_json():
        page = read(**options | {"cursor": page.next_cursor})
        getattr(whole, field).extend(getattr(page, field))
        whole.note = page.note
    return whole
