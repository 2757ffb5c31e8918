"""What lies in a folder, and which of its subfolders are classes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from fsrs_core import progress
from fsrs_core.imagery import limits
from fsrs_core.imagery.chip import Chip
from fsrs_core.imagery.intake import Remark
from fsrs_core.imagery.sidecars import is_image, is_litter, is_sidecar

_SPLITS = frozenset({"train", "training", "val", "valid", "validation", "test", "testing"})


@dataclass
class Listing:
    """Everything under a folder but litter and sidecars, by relative name and in order."""

    images: list[Chip] = field(default_factory=list)
    others: dict[str, Path] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)


def list_folder(root: Path, within: Path | None = None) -> Listing:
    """Links are followed, but never in a circle, nor out of `within`."""
    listing = Listing()
    pending: list[tuple[Path, str, tuple[Path, ...]]] = [(root, "", (root.resolve(),))]
    seen = 0
    while pending:
        folder, prefix, above = pending.pop()
        progress.report("Looking for images", len(listing.images), 0)
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            listing.remarks.append(Remark(prefix or folder.name, "skipped", f"{error.strerror}."))
            continue
        seen += len(entries)
        limits.require_within(seen, limits.MAX_FILES, f"files in {root}", "Give a smaller folder.")
        for entry in entries:
            if is_litter(entry.name):
                continue
            path, name = folder / entry.name, prefix + printable(entry.name)
            if within and entry.is_symlink() and not lies_within(path, within):
                listing.remarks.append(Remark(name, "skipped", "It is a link to somewhere else."))
            elif os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                if (real := path.resolve()) not in above:
                    listing.folders.append(name)
                    pending.append((path, f"{name}/", (*above, real)))
            elif is_image(name):
                listing.images.append(Chip(path, name))
            elif not is_sidecar(name):
                listing.others[name] = path
    listing.images.sort(key=lambda chip: chip.name)
    listing.others = dict(sorted(listing.others.items()))
    listing.folders.sort()
    return listing


def lies_within(path: Path, folder: Path) -> bool:
    """Whether the path, its links followed, is in the folder."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def printable(name: str) -> str:
    """A file name that can be stored and shown, even if the system can't decode it."""
    return normalize(
        "NFC", name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    )


def class_depth(names: Sequence[str]) -> int:
    """How many folders wrap the class folders: a lone folder does, and so do `train` and `test`."""
    paths = [name.split("/")[:-1] for name in names]
    depth = 0
    while True:
        here = {parts[depth].casefold() for parts in paths if len(parts) > depth}
        goes_on = any(len(parts) > depth + 1 for parts in paths)
        if not goes_on or not (len(here) == 1 or here <= _SPLITS):
            return depth
        depth += 1
