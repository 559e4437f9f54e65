"""The `vidence` command."""

import io
import os
import signal
import sys

import click

from vidence.cli import adding, analysing, cache, common, demo, exporting, finding, operating, reading
from vidence.errors import VidenceError, invalid
from vidence.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def vidence() -> None:
    """Find a moment in your videos, look at it and cite it.

    Wherever a command takes a VIDEO, give its id, platform id, URL, path or unique title.
    """


for _module in (adding, analysing, finding, operating, reading):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            vidence.add_command(_command)
vidence.add_command(cache.cache)
vidence.add_command(demo.demo)
vidence.add_command(exporting.export)
vidence.add_command(exporting.import_bundle)


def main() -> None:
    # The work is spread over cores already, and idle BLAS threads spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would use a legacy code page for pipes
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Stopping in order is what deletes a provider's upload.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    as_json = "--json" in sys.argv
    try:
        sys.exit(vidence.main(prog_name="vidence", standalone_mode=False))
    except VidenceError as error:
        common.report_error(error, as_json)
        sys.exit(2 if error.code == "invalid_argument" else 1)
    except click.ClickException as error:
        if as_json:
            common.print_json({"error": invalid(error.format_message()).problem})
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        common.say("Stopped. What was finished is kept.", err=True)
        sys.exit(130)
