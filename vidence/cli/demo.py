"""`vidence demo`: the main job, on a short lecture that comes with the package."""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vidence.cli import common
from vidence.cli.reading import saved

if TYPE_CHECKING:
    from vidence.library import Library

_SAID, _SHOWN = "Why are some tides stronger than others?", "钱塘江"


@click.command()
@click.option(
    "--out", "folder", type=Path, default=".", metavar="FOLDER", help="Where to save the frame. Default: here."
)
@common.replies
def demo(library: "Library", folder: Path) -> object:
    """Ingest a short bundled lecture, search it, read a segment and save a frame."""
    from vidence.cli.render import DemoReply, DemoStep

    path = str(files("vidence") / "demo" / "tides.mp4")
    common.say("Ingesting the demo. The first run downloads about 1.2 GB of models.", err=True)
    with common.progress_bars() as progress:
        ingested = library.ingest(path, progress=progress)
    if ingested.errors:
        return ingested
    video = ingested.videos[0].video
    said, shown = library.search(_SAID, video, limit=1), library.search(_SHOWN, video, limit=1)
    start, end = round(shown.moments[0].start_seconds + 1), round(shown.moments[0].end_seconds - 1)
    steps = [
        (["ingest", path], ingested),
        (["search", _SAID], said),
        (["search", _SHOWN], shown),
        (["segment", video, str(start), str(end)], library.segment(video, start, end)),
        (["frames", video, str(end)], saved(library.frames(video, [end]), folder)),
    ]
    return DemoReply([DemoStep(shlex.join(["vidence", *words]), reply) for words, reply in steps])
