"""Commands that search."""

from typing import TYPE_CHECKING, Any

import click

from vidence.cli import common

if TYPE_CHECKING:
    from vidence.library import Library

search_options = common.options(
    click.option("--limit", type=int, help="How many moments. Default: 5, or the depth's number."),
    common.depth(None),
    click.option("--method", type=click.Choice(["auto", "keyword", "semantic"]), default="auto", help="How to rank."),
    common.kinds,
    common.track,
    common.time_range,
    common.language,
    click.option("--uploader", metavar="NAME", help="Part of the uploader's name."),
    click.option("--after", metavar="DATE", help="Uploaded on or after YYYY[-MM[-DD]]."),
    click.option("--before", metavar="DATE", help="Uploaded on or before YYYY[-MM[-DD]]."),
    click.option("--collection", metavar="NAME", help="A tag, playlist title or folder."),
    click.option("--every", is_flag=True, help="List every occurrence of the query as an exact phrase."),
    common.cursor,
)


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--video", "videos", multiple=True, help="Only this video; repeatable.")
@search_options
@common.replies
def search(library: "Library", query: tuple[str, ...], **options: Any) -> object:
    """Find moments across the library.

    QUERY is a question or words. It may hold an "exact phrase", -excluded words, or `said: … shown: …`.
    Quote it whole, so that the shell passes these on.
    """
    return library.search(" ".join(query), **options)


@click.command("search-video")
@common.video
@click.argument("query", nargs=-1, required=True)
@search_options
@common.replies
def search_video(library: "Library", query: tuple[str, ...], **options: Any) -> object:
    """Find moments in one video."""
    return library.search(" ".join(query), **options)


@click.command("verify-quote")
@click.argument("text")
@click.option("--video", help="Where it is claimed to be.")
@click.option("--at", metavar="TIME", help="When it is claimed to be.")
@common.replies
def verify_quote(library: "Library", **options: Any) -> object:
    """Check that these words were said or shown."""
    return library.verify_quote(**options)


@click.command("similar-frames")
@click.option("--frame", metavar="ID", help="A stored frame.")
@click.option("--image", metavar="FILE", help="An image file.")
@click.option("--video", help="Only this video.")
@click.option("--limit", type=int, default=10, show_default=True, help="How many places.")
@common.replies
def similar_frames(library: "Library", **options: Any) -> object:
    """Find where a picture appears."""
    return library.similar_frames(**options)
