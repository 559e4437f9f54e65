"""Commands that work over retrieved evidence."""

from typing import TYPE_CHECKING, Any

import click

from vidence.cli import common

if TYPE_CHECKING:
    from vidence.library import Library

_effort = common.options(
    common.depth("auto"),
    click.option("--budget-seconds", type=float, help="A deadline for everything, up to 900."),
    click.option("--limit", type=int, help="The most items of evidence, in place of the depth's."),
    click.option("--wait", "wait_seconds", type=float, metavar="SECONDS", help="Run as a job, and wait only so long."),
    common.out,
)


@click.command()
@common.video
@click.argument("question")
@click.option("--video", "videos", multiple=True, help="Ask the same of this video too; repeatable.")
@click.option("--mode", type=click.Choice(["language", "vision", "multimodal"]), help="Words, pictures or both.")
@common.time_range
@click.option("--media-detail", type=click.Choice(["low", "default"]), default="default", help="Size of the pictures.")
@common.language
@click.option("--comments", "include_comments", is_flag=True, help="Also use viewers' comments.")
@common.quality
@_effort
@common.replies
def analyze(library: "Library", **options: Any) -> object:
    """Gather the evidence on a question about a link, file or stored video, and ask any provider."""
    with common.progress_bars() as progress:
        return library.analyze(**options, progress=progress)


@click.command()
@click.argument("videos", nargs=-1)
@click.option("--question", "-q", help="Compare them on this. Without it, by their topics.")
@click.option("--collection", metavar="NAME", help="A tag, playlist title or folder, in place of VIDEOS.")
@common.depth("auto")
@click.option("--limit", type=int, help="The most items of evidence, in place of the depth's.")
@common.replies
def compare(library: "Library", **options: Any) -> object:
    """Put stored videos side by side."""
    with common.progress_bars() as progress:
        return library.compare(**options, progress=progress)


@click.command()
@click.argument("request")
@click.argument("videos", nargs=-1)
@click.option("--collection", metavar="NAME", help="Look in a tag, playlist title or folder, instead of everywhere.")
@click.option("--plan", "run", flag_value=False, default=True, help="Show the plan, and do not run it.")
@_effort
@common.replies
def investigate(library: "Library", **options: Any) -> object:
    """Plan and run an inquiry, such as "find every pricing discussion and look at its slides"."""
    with common.progress_bars() as progress:
        return library.investigate(**options, progress=progress)
