"""`fsrs app`"""

from importlib.metadata import entry_points
from typing import Annotated

from typer import Option

from fsrs_core.errors import FsrsError


def app(
    host: Annotated[str, Option(help="Any but loopback needs a password.")] = "127.0.0.1",
    port: Annotated[int, Option()] = 7860,
) -> None:
    """Start the app in a browser."""
    frontend = next(iter(entry_points(group="fsrs.frontends")), None)
    if frontend is None:
        raise FsrsError("The app is not installed. Run `pip install .`, or `python app.py`.")
    frontend.load()(host=host, port=port)
