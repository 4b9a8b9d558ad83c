"""The command line. Each command is a thin call, and imports its work only when it runs."""

import logging
import sys
from io import TextIOWrapper

import typer

from drivesim.cli import driving, fitting, options, showing
from drivesim.core.errors import DrivesimError

app = typer.Typer(
    help="A closed-loop driving simulator with fitted models of human drivers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    showing.demo,
    showing.list_,
    driving.evaluate,
    driving.sweep,
    driving.validate,
    showing.replay,
    showing.play,
    showing.explain,
    fitting.fit,
    fitting.train,
    fitting.convert,
    driving.measure,
):
    app.command(command.__name__.rstrip("_"))(options.with_groups(command))


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Bad input ends in one line on standard error, and status 1."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # A pipe's encoding may lack some symbols.
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("drivesim")
    handler = logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        app(arguments, prog_name="drivesim")
    except (DrivesimError, OSError, MemoryError) as error:
        one_line = " ".join(str(error).split()) or "out of memory"
        print(f"error: {one_line}", file=sys.stderr)
        sys.exit(1)
    finally:
        log.removeHandler(handler)
