"""`vidence export`, and taking a bundle in."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from vidence.cli import common
from vidence.cli.finding import search_options

if TYPE_CHECKING:
    from vidence.library import Library


def _target(help_text: str, required: bool = True) -> Callable[[common.F], common.F]:
    return common.options(
        click.option("--out", "-o", "path", type=click.Path(), required=required, help=help_text),
        click.option("--force", "overwrite", is_flag=True, help="Replace what is there."),
    )


@click.group()
def export() -> None:
    """Save a transcript, a clip, slides, a report or a bundle."""


@export.command()
@common.video
@click.option("--format", type=click.Choice(["srt", "vtt", "md", "json"]), help="Default: by --out's ending, or srt.")
@common.options(common.time_range, common.language, common.track)
@_target("The file. Default: standard output.", required=False)
@common.replies
def transcript(library: "Library", **options: Any) -> object:
    """Save what is said as SRT, WebVTT, Markdown or JSON."""
    return library.export.transcript(**options)


@export.command()
@common.video
@click.argument("start")
@click.argument("end")
@common.quality
@_target("The MP4 file.")
@common.replies
def clip(library: "Library", **options: Any) -> object:
    """Save a range as a video."""
    with common.progress_bars() as progress:
        return library.export.clip(**options, progress=progress)


@export.command()
@common.video
@_target("The folder.")
@common.replies
def slides(library: "Library", **options: Any) -> object:
    """Save each distinct slide as an image."""
    return library.export.slides(**options)


@export.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--video", "videos", multiple=True, help="Only this video; repeatable.")
@search_options
@_target("The HTML file.")
@common.replies
def report(library: "Library", query: tuple[str, ...], path: str, overwrite: bool, **options: Any) -> object:
    """Save search results as one self-contained page."""
    words = " ".join(query)
    return library.export.report(words, library.search(words, **options), path, overwrite=overwrite)


@export.command()
@common.video
@_target("The ZIP file.")
@common.replies
def bundle(library: "Library", **options: Any) -> object:
    """Save a video's evidence for another library to import."""
    return library.export.bundle(**options)


@click.command("import-bundle")
@click.argument("files", nargs=-1, required=True, type=click.Path())
@common.options(common.no_embed, common.tags)
@common.replies
def import_bundle(library: "Library", files: tuple[str, ...], **options: Any) -> object:
    """Verify bundles from `export bundle`, and add their evidence."""
    with common.progress_bars() as progress:
        return library.import_bundle(*files, **options, progress=progress)
