"""Windows of a scene as a folder of class folders."""

import re
from collections.abc import Sequence
from pathlib import Path

from fsrs_core.errors import FsrsError
from fsrs_core.imagery import Chip, label_key, save_window
from fsrs_core.progress import report
from fsrs_core.storage import StrPath

# What Windows forbids in a name, and the leading dots and tildes that would hide a folder.
_FORBIDDEN = r'[<>:"/\\|?*\x00-\x1f]|^[.~]|[. ]$|(?:(?<=^con)|(?<=^prn)|(?<=^aux)|(?<=^nul))$'
_LONGEST_NAME = 200


def folder_name(label: str) -> str:
    """The label, or the nearest name that every system allows for a folder."""
    short = label.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")
    return re.sub(_FORBIDDEN, "_", short, flags=re.IGNORECASE)


def write_class_folders(chips: Sequence[Chip], target: StrPath) -> None:
    """Write each labelled window of one scene as a GeoTIFF, with all its bands as they are stored.

    The folder may hold chips of other scenes, but none of this one that these don't replace: a
    point that was moved or relabelled would stay behind with its old class.
    """
    names: dict[str, str] = {}
    for label in dict.fromkeys(str(chip.label) for chip in chips):
        if (other := names.setdefault(label_key(folder_name(label)), label)) != label:
            raise FsrsError(
                f"The classes '{other}' and '{label}' would share a folder. Rename one."
            )
    paths = [Path(target, folder_name(str(chip.label)), f"{chip.name}.tif") for chip in chips]
    of_this_scene = re.compile(re.escape(chips[0].path.stem) + r"_x\d+_y\d+_\d+px")
    earlier = {path for path in Path(target).glob("*/*.tif") if of_this_scene.fullmatch(path.stem)}
    if stale := earlier.difference(paths):
        raise FsrsError(
            f"{target} holds other chips of this scene, such as {min(stale).name}, which would be "
            "mixed with the new ones. Remove them, or name another folder."
        )
    for done, (chip, path) in enumerate(zip(chips, paths, strict=True)):
        report("Cutting chips", done, len(chips))
        save_window(chip, path)
