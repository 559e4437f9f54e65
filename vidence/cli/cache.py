"""`vidence cache`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from vidence.cli import common
from vidence.errors import invalid

if TYPE_CHECKING:
    from vidence.library import Library


@click.group()
def cache() -> None:
    """List, clear, verify or rebuild what is stored."""


@cache.command("list")
@click.option("--limit", type=int, help="Give a page of at most this many, instead of all.")
@common.cursor
@common.replies
def list_cache(library: "Library", **options: Any) -> object:
    """List the videos, with their sizes on disk."""
    return library.list_cache(**options)


@cache.command()
@click.argument("video", required=False, shell_complete=common.stored_videos)
@click.option("--all", "everything", is_flag=True, help="Clear every video.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before clearing every video.")
@common.replies
def clear(library: "Library", video: str | None, everything: bool, yes: bool) -> object:
    """Remove a video's records, frames and index rows. Your own files stay."""
    if everything and not (yes or video):
        if not sys.stdin.isatty():
            raise invalid("Clearing every video needs confirmation. Add --yes.")
        listing = library.list_cache(limit=1)
        click.confirm(f"Remove all {listing.total_videos} videos from {listing.home}?", abort=True, err=True)
    return library.clear_cache(video, everything=everything)


@cache.command()
@common.replies
def verify(library: "Library") -> object:
    """Check every stored file against its hash. Exits with 1 if anything is damaged."""
    with common.progress_bars() as progress:
        return library.verify_cache(progress=progress)


@cache.command()
@common.no_embed
@common.replies
def rebuild(library: "Library", embed: bool) -> object:
    """Make the catalog again from the stored evidence, and finish pending embeddings."""
    with common.progress_bars() as progress:
        return library.rebuild_cache(embed=embed, progress=progress)
