"""The command line. Each command is a thin call, and imports its work only when it runs."""

import logging
import sys

import typer

from drivesim.cli import driving, fitting, showing
from drivesim.errors import DrivesimError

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
    showing.replay,
    showing.play,
    showing.explain,
    fitting.fit,
    fitting.train,
    fitting.convert,
    driving.measure,
):
    app.command(command.__name__.rstrip("_"))(command)


def main(arguments: list[str] | None = None) -> None:
    log, handler = logging.getLogger("drivesim"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        app(arguments, prog_name="drivesim")
    except (DrivesimError, OSError, MemoryError) as error:
        print("error:", *(str(error) or "out of memory").split(), file=sys.stderr)
        sys.exit(1)
    finally:
        log.removeHandler(handler)
