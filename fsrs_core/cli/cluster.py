"""The `--ray [ADDRESS]` option of the verbs that can be shared out."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Annotated

from typer import Option

from fsrs_core.cluster.connection import LOCAL

Ray = Annotated[
    str | None,
    Option(metavar="[ADDRESS]", help="Run on Ray: on this machine, or on the cluster at ADDRESS."),
]


def with_ray_address(arguments: Sequence[str]) -> list[str]:
    """Give a bare `--ray` its address, since Typer has no options whose value may be left out."""
    return [
        f"--ray={LOCAL}" if argument == "--ray" and following.startswith("-") else argument
        for argument, following in zip_longest(arguments, arguments[1:], fillvalue="-")
    ]
