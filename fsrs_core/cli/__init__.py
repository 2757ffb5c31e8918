"""The `fsrs` command. Verbs import their heavy libraries only when they run."""

import io
import sys
from importlib import import_module

import typer

from fsrs_core.cli.cluster import with_ray_address
from fsrs_core.cli.terminal import say, showing_progress
from fsrs_core.errors import FsrsError, plain_message

VERBS = (
    "app",
    "check",
    "classify",
    "fit",
    "predict",
    "explain",
    "chips",
    "map",
    "evaluate",
    "compare",
    "train",
    "reproduce",
)


def build() -> typer.Typer:
    """Each verb is the function of its name, in the module of its name."""
    commands = typer.Typer(
        help="Few-shot remote-sensing scene classification.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for verb in VERBS:
        commands.command(verb)(getattr(import_module(f"{__name__}.{verb}"), verb))
    return commands


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    given = sys.argv[1:] if arguments is None else arguments
    try:
        with showing_progress():
            build()(with_ray_address(given), prog_name="fsrs")
    except (FsrsError, OSError) as error:
        say(plain_message(error))
        sys.exit(1)
