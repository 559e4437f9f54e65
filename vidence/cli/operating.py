"""Commands for whoever runs Vidence."""

from typing import TYPE_CHECKING

import click
from click.shell_completion import get_completion_class

from vidence.cli import common

if TYPE_CHECKING:
    from vidence.library import Library


@click.command()
@click.option("--transport", type=click.Choice(["stdio", "streamable-http"]), default="stdio", show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs authentication.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True)
def serve(transport: str, host: str, port: int) -> None:
    """Serve the library to AI agents over MCP."""
    from vidence.library import Library

    if transport == "stdio":
        from vidence.server.app import serve_stdio

        serve_stdio(Library())
    else:
        from vidence.server.http import serve_http

        serve_http(Library(), host, port)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any that is free.")
@click.option("--no-browser", "open_browser", flag_value=False, default=True, help="Only print the address.")
def ui(port: int, open_browser: bool) -> None:
    """Open a local page to search, watch and add videos."""
    from vidence.library import Library
    from vidence.web.app import serve_page

    serve_page(
        Library(), port, open_browser, lambda address: common.say(f"Vidence is at {address} until you press Ctrl+C.")
    )


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and video ids in a shell."""
    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(context.find_root().command, {}, "vidence", "_VIDENCE_COMPLETE").source())


@click.command()
@common.replies
def doctor(library: "Library") -> object:
    """Check the installation, offline, and say how to mend each gap. Exits with 1 on a fault."""
    return library.doctor()


@click.command()
@click.option("--audit", type=int, default=0, metavar="COUNT", help="Also show the audit log's latest entries.")
@common.replies
def health(library: "Library", audit: int) -> object:
    """Show readiness, capabilities and metrics."""
    return library.health(audit=audit)


@click.command("fetch-models")
@common.replies
def fetch_models(library: "Library") -> object:
    """Download and convert the models now, so that later work needs no network for them."""
    with common.progress_bars() as progress:
        return library.fetch_models(progress=progress)


@click.command("check-sites")
@click.argument("links", nargs=-1)
@common.replies
def check_sites(library: "Library", links: tuple[str, ...]) -> object:
    """Try the real YouTube and Bilibili, or LINKS: metadata, captions, comments and a frame. Nothing is kept."""
    with common.progress_bars() as progress:
        return library.check_sites(*links, progress=progress)
