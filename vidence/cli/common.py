"""What the commands share: options, progress bars, and the two forms of output."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.shell_completion import CompletionItem

from vidence.errors import VidenceError

if TYPE_CHECKING:
    from vidence.progress import Progress, Reporter

F = TypeVar("F", bound=Callable[..., Any])

KINDS = ("caption", "asr", "ocr", "frame", "comment", "chapter", "metadata")
# Escape codes and direction overrides in a video's text must not reach the terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def stored_videos(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """For the shell: the ids that start so or, failing any, files."""
    from vidence.library import Library

    with suppress(VidenceError):
        found = [one for one in Library().list_cache().videos if typed and one.video.startswith(typed)]
        if found:
            return [CompletionItem(one.video, help=_CONTROL.sub("", one.title)) for one in found[:200]]
    return [CompletionItem(typed, type="file")]


video = click.argument("video", shell_complete=stored_videos)
time_range = options(
    click.option("--start", metavar="TIME", help="Start of the range, as 83.5 or 1:23."),
    click.option("--end", metavar="TIME", help="End of the range."),
)
language = click.option("--language", metavar="CODE", help="A language, such as en or zh.")
track = click.option("--track", metavar="NAME", help="A track id or model name, in place of the best track.")
cursor = click.option("--cursor", type=int, default=0, help="Go on from an earlier reply's next_cursor.")
kinds = click.option("--kind", "kinds", multiple=True, type=click.Choice(KINDS), help="Only this kind; repeatable.")
no_embed = click.option("--no-embed", "embed", flag_value=False, default=True, help="Leave embeddings pending.")
tags = click.option("--tag", "tags", multiple=True, help="Put the videos in a collection of this name; repeatable.")


quality = options(
    click.option("--quality", help="For a site's picture: standard (1080p30), high (1440p30), or such as 720p."),
    click.option("--strict-quality", is_flag=True, help="Fail, instead of warning, if that quality is not offered."),
)


def depth(default: str | None) -> Callable[[F], F]:
    levels = click.Choice(["auto", "lite", "intelligence", "deep"])
    return click.option("--depth", type=levels, default=default, help="How much work to do.")


out = click.option("--out", type=Path, metavar="FOLDER", help="Save the images here.")


def replies(function: Callable[..., Any]) -> Callable[..., None]:
    """The command takes a library and returns a reply, which is printed for a person or, with --json, a program."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
    @wraps(function)
    def run(**arguments: Any) -> None:
        from vidence.cli.render import render
        from vidence.ingest.workshop import IngestReply
        from vidence.library import Library

        as_json = click.get_current_context().meta["json"] = arguments.pop("as_json")
        saves, folder = "out" in arguments, arguments.pop("out", None)
        reply = function(Library(), **arguments)
        paths = _take_images(getattr(reply, "result", None) or reply, folder) if saves else []
        if as_json:
            print_json(reply)
        else:
            say(*render(reply), *(f"Saved {path}" for path in paths))
        failures = reply.errors if isinstance(reply, IngestReply) else []
        say(*(f"Error: {f.source + ': ' if '://' in f.source else ''}{f.message}" for f in failures), err=True)
        if failures or not getattr(reply, "ok", True) or getattr(reply, "status", "") in ("failed", "unavailable"):
            sys.exit(1)

    return run


def _take_images(reply: Any, folder: Path | None) -> list[str]:
    """In the reply, their paths take their place, or nothing if they are not to be saved."""
    from vidence.cli.images import save_images

    if not getattr(reply, "images", None):
        return []
    paths = reply.images = save_images(reply.images, None, folder) if folder else []
    return paths


def wants_json() -> bool:
    return bool(click.get_current_context().meta["json"])


def say(*lines: str, err: bool = False) -> None:
    if lines:
        click.echo(_CONTROL.sub("\ufffd", "\n".join(lines)), err=err)


def print_json(document: object) -> None:
    import msgspec

    click.echo(msgspec.json.encode(document).decode())


def report_error(error: VidenceError, as_json: bool) -> None:
    error.message = error.message.encode(errors="replace").decode()
    if as_json:
        print_json({"error": error.problem})
    say(f"Error: {error.message}", err=True)


@contextmanager
def progress_bars() -> Iterator["Reporter"]:
    """On standard error, and only when a person is watching it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
    )
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(
        *columns, progress.TimeRemainingColumn(), console=Console(stderr=True), transient=True
    ) as bars:

        def report(step: "Progress") -> None:
            if step.stage not in tasks:
                tasks[step.stage] = bars.add_task("", total=1)
            subject = _CONTROL.sub("", step.subject)[:40]
            bars.update(tasks[step.stage], description=f"{subject}: {step.stage}", completed=step.fraction)

        yield report
