"""`fsrs app`"""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

from typer import Option

from fsrs_core.errors import FsrsError


def app(
    host: Annotated[str, Option(help="Any other needs FSRS_PASSWORD set.")] = "127.0.0.1",
    port: Annotated[int | None, Option(help="By default the first free one from 7860.")] = None,
    data_root: Annotated[Path | None, Option(help="Read server paths only under here.")] = None,
    backbone: Annotated[str | None, Option(help="What new projects start with.")] = None,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Start the app in a browser."""
    frontend = next(iter(entry_points(group="fsrs.frontends")), None)
    if frontend is None:
        raise FsrsError("The app is not installed. Run `pip install .`, or `python app.py`.")
    frontend.load()(host, port, data_root=data_root, backbone=backbone, open_browser=browser)
