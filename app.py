"""Start FSRS Workbench from a checkout. `python app.py --help` lists the flags."""

import argparse
import sys
from pathlib import Path

from fsrs_core.errors import FsrsError
from ui.server import serve

if __name__ == "__main__":
    flags = argparse.ArgumentParser(description="Start the FSRS Workbench app.")
    flags.add_argument("--host", default="127.0.0.1", help="any other needs FSRS_PASSWORD set")
    flags.add_argument("--port", type=int, help="default: the first free one from 7860")
    flags.add_argument("--data-root", type=Path, help="read server paths only under this folder")
    flags.add_argument("--backbone", help="the backbone that new projects start with")
    flags.add_argument("--no-browser", dest="open_browser", action="store_false")
    try:
        serve(**vars(flags.parse_args()))
    except FsrsError as error:
        sys.exit(str(error))
