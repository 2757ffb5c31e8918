"""From a folder, zip, table or file to chips."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import limits
from fsrs_core.imagery.archives import unzip
from fsrs_core.imagery.chip import Chip
from fsrs_core.imagery.fingerprints import FileState, file_state
from fsrs_core.imagery.folders import Listing, class_depth, lies_within, list_folder, printable
from fsrs_core.imagery.intake import Intake, Remark, label_key, merge_spellings, tidy
from fsrs_core.imagery.labels import read_labels
from fsrs_core.imagery.sidecars import FORMAT_NAMES
from fsrs_core.imagery.tables import TABLE_SUFFIXES
from fsrs_core.storage import StrPath, cache_dir

_NO_IMAGES = f" It holds no {FORMAT_NAMES} image."
_MOST_TABLES_TRIED = 8
# Chips point into these folders, so they last until the process ends.
_unpacked: dict[FileState, tuple[tempfile.TemporaryDirectory[str], list[Remark]]] = {}


def collect(source: StrPath, *, labelled: bool, within: StrPath | None = None) -> Intake:
    """Find the chips in a folder, a zip, a table of file and label, or one file. None is opened.

    Args:
        labelled: whether every chip needs a class. Without it, class folders or a table still
            fill `Chip.label`, for assessment only.
        within: a folder that no table or link may lead out of.
    """
    # Path's own method fails on a name such as ~old.zip.
    path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111
    bound = None if within is None else Path(within)
    try:
        if not str(source) or not path.exists() or (bound and not lies_within(path, bound)):
            raise ImageryError(f"There is no file or folder at {source}.")
        intake = _collect(path, labelled, bound)
    except OSError as error:
        raise ImageryError(f"{source} can't be read: {error.strerror}.") from error
    if not intake.chips:
        cause = f" {intake.remarks[0]}" if intake.remarks else ""
        raise ImageryError(f"{path.name} gives no chips.{cause or _NO_IMAGES}")
    chips = merge_spellings(intake.chips)
    if labelled:
        classes = len({chip.label for chip in chips})
        way_out = "Check that each class has one folder, or one name in the table."
        limits.require_within(classes, limits.MAX_CLASSES, f"classes in {path.name}", way_out)
    return Intake(chips, intake.remarks)


def _collect(path: Path, labelled: bool, within: Path | None) -> Intake:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _from_folder(path.name, list_folder(path, within), labelled)
    if suffix == ".zip":
        folder, remarks = _unpack(path)
        listing = list_folder(folder)
        listing.remarks += remarks
        return _from_folder(path.name, listing, labelled)
    if suffix in TABLE_SUFFIXES:
        return read_labels(path, labelled=labelled, within=within)
    if labelled:
        raise ImageryError(
            f"{path.name} is a single file with no class. Give a folder with one folder for each "
            "class, a zip of one, or a table of file and label."
        )
    return Intake([Chip(path, printable(path.name))])


def _unpack(archive: Path) -> tuple[Path, list[Remark]]:
    state = file_state(archive)
    if state not in _unpacked or not Path(_unpacked[state][0].name).exists():
        # Not the system's temporary folder, which is often held in memory.
        cache_dir().mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(
            prefix="unpacked-", dir=cache_dir(), ignore_cleanup_errors=True
        )
        try:
            _unpacked[state] = folder, unzip(archive, folder.name)
        except BaseException:
            folder.cleanup()
            raise
    folder, remarks = _unpacked[state]
    return Path(folder.name), remarks


def _from_folder(name: str, listing: Listing, labelled: bool) -> Intake:
    intake = _by_class_folder(listing, labelled)
    folders = {label_key(chip.label) for chip in intake.chips if chip.label}
    table, from_table = _by_table(listing, labelled, is_needed=labelled and len(folders) < 2)
    # Folders that the table knows as classes are class folders; others are just batches.
    if from_table and (
        len(folders) < 2 or folders.isdisjoint(label_key(c.label or "") for c in from_table.chips)
    ):
        intake = from_table
    else:
        table = None
    if labelled and listing.images and not intake.chips and table is None:
        raise ImageryError(
            f"The images in {name} have no class. Put them in one folder for each class, or add a "
            "table of file and label."
        )
    others = [
        Remark(other, "skipped", _why_not_taken(other))
        for other in listing.others
        if other != table
    ]
    return Intake(intake.chips, [*listing.remarks, *intake.remarks, *others])


def _why_not_taken(name: str) -> str:
    suffix = Path(name).suffix.lower()
    if suffix == ".zip":
        return "It is a zip inside a folder or zip. Unpack it, or give it on its own."
    if suffix in TABLE_SUFFIXES - {".txt"}:
        return "It was not used for labels."
    return f"It is not a {FORMAT_NAMES} image."


def _by_class_folder(listing: Listing, labelled: bool) -> Intake:
    depth = class_depth([chip.name for chip in listing.images])
    chips, remarks = [], []
    for chip in listing.images:
        folders = chip.name.split("/")[:-1]
        label = tidy(folders[depth]) if len(folders) > depth else ""
        if label or not labelled:
            chips.append(replace(chip, label=label or None))
        else:
            remarks.append(Remark(chip.name, "skipped", "It lies in no class folder."))
    if labelled:
        filled = {label_key(chip.label or "") for chip in chips}
        remarks += [
            Remark(f"{folder}/", "skipped", "This class folder holds no images.")
            for folder in listing.folders
            if folder.count("/") == depth and label_key(folder.split("/")[-1]) not in filled
        ]
    return Intake(chips, remarks)


def _by_table(
    listing: Listing, labelled: bool, is_needed: bool
) -> tuple[str | None, Intake | None]:
    """The name of the one table that labels these images, and the chips with its labels."""
    tables = [name for name in listing.others if Path(name).suffix.lower() in TABLE_SUFFIXES]
    tables.sort(key=_may_be_prose)
    found: dict[str, Intake] = {}
    faults = []
    for name in tables[:_MOST_TABLES_TRIED] if listing.images else ():
        try:
            intake = read_labels(listing.others[name], labelled=labelled, images=listing.images)
        except ImageryError as error:
            faults += [] if _may_be_prose(name) else [error]
        else:
            if any(chip.label for chip in intake.chips):
                found[name] = intake
    if is_needed and len(found) > 1:
        raise ImageryError(f"Both {' and '.join(list(found)[:2])} label these images. Keep one.")
    if is_needed and faults and not found:
        raise faults[0]
    if len(found) != 1:
        return None, None
    [(name, intake)] = found.items()
    if labelled:
        return name, intake
    # Every query is classified, whether or not it has a row.
    labels = {chip.path: chip.label for chip in intake.chips}
    return name, Intake([replace(chip, label=labels.get(chip.path)) for chip in listing.images])


def _may_be_prose(name: str) -> bool:
    return name.lower().endswith(".txt")
