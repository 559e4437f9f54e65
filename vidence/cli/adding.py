"""Commands that add evidence, here and now or as jobs."""

from typing import TYPE_CHECKING, Any

import click

from vidence.cli import common

if TYPE_CHECKING:
    from vidence.library import Library

_choices = common.options(
    click.argument("sources", nargs=-1, required=True, type=click.Path(readable=False)),
    click.option(
        "--model", metavar="NAME", help="tiny, base, small, or any Whisper by name or folder. Default: by language."
    ),
    common.language,
    click.option("--translate", is_flag=True, help="Also take a site's machine translation into --language."),
    click.option("--force-speech", is_flag=True, help="Recognise speech even where there are captions, and prefer it."),
    click.option("--no-speech", "speech", flag_value=False, default=True, help="Do not recognise speech."),
    click.option("--screen/--no-screen", default=None, help="Store frames and read their text. Default: by depth."),
    click.option("--comments", is_flag=True, help="Also take a sample of comments, and danmaku."),
    common.no_embed,
    common.time_range,
    common.quality,
    click.option("--limit", type=int, help="The most videos to take from a playlist or channel. Default: 50."),
    click.option("--live-seconds", type=float, help="How long to record a live stream."),
    common.depth(None),
    common.tags,
)
_wait = click.option("--wait", "wait_seconds", type=float, default=0, metavar="SECONDS", help="Wait for it to end.")


@click.command()
@_choices
@click.option("--cluster", metavar="ADDRESS", help="Run speech and screen on this Dask scheduler's workers.")
@common.replies
def ingest(library: "Library", sources: tuple[str, ...], **options: Any) -> object:
    """Make links, video or audio files, or folders of them, searchable."""
    with common.progress_bars() as progress:
        return library.ingest(*sources, **options, progress=progress)


@click.command("index-transcript")
@click.argument("files", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--video", help="Attach to this video, instead of one found beside each file.")
@common.language
@common.no_embed
@common.tags
@common.replies
def index_transcript(library: "Library", files: tuple[str, ...], **options: Any) -> object:
    """Import caption, transcript or danmaku files, or folders of them."""
    with common.progress_bars() as progress:
        return library.index_transcript(*files, **options, progress=progress)


@click.command()
@click.argument("source")
@click.option("--limit", type=int, default=50, show_default=True, help="The most videos of a collection to list.")
@common.replies
def probe(library: "Library", source: str, limit: int) -> object:
    """Show what a link or file is and offers, without downloading it."""
    return library.probe(source, limit=limit)


@click.command("submit-ingest")
@_choices
@_wait
@common.replies
def submit_ingest(library: "Library", sources: tuple[str, ...], **options: Any) -> object:
    """Ingest in the background, as a job that survives restarts."""
    with common.progress_bars() as progress:
        return library.submit_ingest(videos=list(sources), **options, progress=progress)


@click.command("job-status")
@click.argument("job", required=False)
@common.options(_wait, common.cursor, common.out)
@common.replies
def job_status(library: "Library", **options: Any) -> object:
    """Show a job and its results, or list the jobs."""
    with common.progress_bars() as progress:
        return library.job_status(**options, progress=progress)


@click.command("cancel-job")
@click.argument("job")
@common.replies
def cancel_job(library: "Library", job: str) -> object:
    """Stop a job. What it has stored is kept."""
    return library.cancel_job(job)


@click.command("recover-jobs")
@common.replies
def recover_jobs(library: "Library") -> object:
    """Resume the jobs whose worker died, and list those that are unfinished."""
    return library.recover_jobs()
