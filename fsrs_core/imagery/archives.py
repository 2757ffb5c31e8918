"""Zips and browser drops become plain folders. No name can lead outside its folder."""

import lzma
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath

from fsrs_core import progress
from fsrs_core.errors import ImageryError
from fsrs_core.imagery import limits
from fsrs_core.imagery.intake import Remark, tidy
from fsrs_core.imagery.sidecars import is_litter
from fsrs_core.storage import StrPath

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)
_ENCRYPTED = 0x1


def unzip(archive: StrPath, folder: StrPath) -> list[Remark]:
    """Unpack a zip into `folder`. Returns remarks on the entries that were left out."""
    name, folder = Path(archive).name, Path(folder)
    try:
        opened = zipfile.ZipFile(archive)
    except (*_ZIP_ERRORS, OSError, ValueError) as error:
        raise ImageryError(f"{name} is damaged or is not a zip. Make or copy it again.") from error
    with opened:
        entries = opened.infolist()
        folder.mkdir(parents=True, exist_ok=True)
        _check_archive(name, entries, folder)
        remarks = []
        for done, entry in enumerate(entries):
            progress.report(f"Unpacking {name}", done, len(entries))
            entry_name = entry.filename.replace("\\", "/")
            if not is_litter(entry_name) and (fault := _extract(opened, entry, entry_name, folder)):
                remarks.append(Remark(entry_name, "skipped", fault))
    return remarks


def arrange_uploads(files: Iterable[tuple[str, StrPath]], folder: StrPath) -> list[Remark]:
    """Rebuild a drop in `folder` from (relative name, uploaded file) pairs, unpacking its zips."""
    raise NotImplementedError


def _check_archive(name: str, entries: list[zipfile.ZipInfo], folder: Path) -> None:
    limits.require_within(len(entries), limits.MAX_FILES_PER_DROP, f"files in {name}", "Split it.")


def _extract(opened: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str, folder: Path) -> str:
    opened.extract(entry, folder)
    return ""
