"""Commands that add evidence."""

from typing import TYPE_CHECKING, Any

import click

from vidence.cli import common

if TYPE_CHECKING:
    from vidence.library import Library


@click.command()
@click.argument("sources", nargs=-1, required=True)
@click.option(
    "--model", metavar="NAME", help="tiny, base, small, or any Whisper by name or folder. Default: by language."
)
@common.language
@click.option("--force-speech", is_flag=True, help="Recognise speech even where there are captions, and prefer it.")
@click.option("--no-speech", "speech", flag_value=False, default=True, help="Do not recognise speech.")
@click.option("--no-screen", "screen", flag_value=False, default=True, help="Do not store frames or read their text.")
@common.no_embed
@common.tags
@common.replies
def ingest(library: "Library", sources: tuple[str, ...], **options: Any) -> object:
    """Make video or audio files, or folders of them, searchable."""
    with common.progress_bars() as progress:
        return library.ingest(*sources, **options, progress=progress)


@click.command("index-transcript")
@click.argument("files", nargs=-1, required=True)
@click.option("--video", help="Attach to this video, instead of one found beside each file.")
@common.language
@common.no_embed
@common.tags
@common.replies
def index_transcript(library: "Library", files: tuple[str, ...], **options: Any) -> object:
    """Import caption, transcript or danmaku files, or folders of them."""
    with common.progress_bars() as progress:
        return library.index_transcript(*files, **options, progress=progress)
