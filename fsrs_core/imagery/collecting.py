"""From a folder, zip, table or file to chips."""

import tempfile
from pathlib import Path

from fsrs_core.errors import ImageryError
from fsrs_core.imagery.archives import unzip
from fsrs_core.imagery.chip import Chip
from fsrs_core.imagery.intake import Intake, merge_spellings
from fsrs_core.imagery.sidecars import is_image, is_litter
from fsrs_core.storage import StrPath


def collect(source: StrPath, *, labelled: bool) -> Intake:
    """Find the chips. No image is opened."""
    source = Path(source)
    if not source.exists():
        raise ImageryError(f"There is no file or folder at {source}.")
    if source.suffix == ".zip":
        folder = Path(tempfile.mkdtemp())
        unzip(source, folder)
        source = folder
    if source.is_file():
        return Intake([Chip(source, source.name)])
    names = sorted(path.relative_to(source).as_posix() for path in source.rglob("*"))
    chips = [
        Chip(source / name, name, name.split("/")[-2] if "/" in name else None)
        for name in names
        if is_image(name) and not is_litter(name)
    ]
    return Intake(merge_spellings([chip for chip in chips if chip.label or not labelled]))
