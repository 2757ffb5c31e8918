"""Zips become plain folders."""

import errno
import shutil
import stat
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from fsrs_core import progress
from fsrs_core.errors import ImageryError, LimitError
from fsrs_core.imagery import limits
from fsrs_core.imagery.folders import list_folder
from fsrs_core.imagery.intake import Remark, likeliest_encoding
from fsrs_core.imagery.placing import place
from fsrs_core.imagery.sidecars import is_litter
from fsrs_core.storage import StrPath

_ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)
_IS_ENCRYPTED, _HAS_UTF8_NAME = 0x1, 0x800
_NAME_ENCODINGS = ["gb18030", "cp850", "cp866", "cp932"]
_SPLIT_IT = "Give the files in parts, or as a folder on the command line."


def unzip(archive: StrPath, folder: StrPath) -> list[Remark]:
    """Unpack a zip into `folder`. Returns remarks on the entries left out."""
    name, folder = Path(archive).name, Path(folder)
    with _open_zip(archive) as opened:
        entries = opened.infolist()
        _check_room(name, entries, Path(archive).stat().st_size, folder)
        remarks = []
        for done, entry in enumerate(entries):
            entry_name = entry.filename.replace("\\", "/")
            progress.report(f"Unpacking {name}", done, len(entries))
            if not is_litter(entry_name) and (fault := _extract(opened, entry, entry_name, folder)):
                remarks.append(Remark(entry_name, "skipped", fault))
    return remarks


def unpack_zips(folder: StrPath) -> list[Remark]:
    """Replace the zips in a drop's own folder with what they hold. Returns remarks on the rest.

    A lone zip is unpacked where it lies. Among other files, each becomes a folder of its name.
    """
    listing = list_folder(Path(folder), within=Path(folder))
    zips = {name: path for name, path in listing.others.items() if name.lower().endswith(".zip")}
    _check_drop(zips)
    is_alone = len(listing.others) == 1 and not listing.images
    remarks = []
    for name, path in zips.items():
        try:
            remarks += unzip(path, path.parent if is_alone else path.with_suffix(""))
        except ImageryError as error:
            if is_alone or isinstance(error, LimitError):
                raise
            remarks.append(Remark(name, "skipped", str(error)))
        path.unlink()
    return remarks


def _open_zip(archive: StrPath) -> ZipFile:
    name = Path(archive).name
    try:
        return ZipFile(archive, metadata_encoding=_name_encoding(archive))
    except (*_ZIP_ERRORS, OSError) as error:
        raise ImageryError(f"{name} is damaged or is not a zip. Make or copy it again.") from error


def _name_encoding(archive: StrPath) -> str | None:
    """macOS and Windows don't say which encoding their names are in."""
    with ZipFile(archive) as opened:
        unmarked = [
            entry.orig_filename.encode("cp437")
            for entry in opened.infolist()
            if not entry.flag_bits & _HAS_UTF8_NAME and not entry.orig_filename.isascii()
        ]
    return likeliest_encoding(b"\n".join(unmarked), _NAME_ENCODINGS)


def _check_drop(zips: Mapping[str, Path]) -> None:
    """The limits on one zip hold for a drop's zips together too."""
    files = size = packed = 0
    for path in zips.values():
        with suppress(ImageryError), _open_zip(path) as opened:
            files += len(opened.infolist())
            size += sum(entry.file_size for entry in opened.infolist())
            packed += path.stat().st_size
        _check_limits(path.name if len(zips) == 1 else "these zips", files, size, packed)


def _check_limits(name: str, files: int, size: int, packed: int) -> None:
    limits.require_within(files, limits.MAX_FILES_PER_DROP, f"files in {name}", _SPLIT_IT)
    most = min(limits.MAX_UNPACKED_BYTES, max(limits.GIB, limits.MAX_UNPACKED_RATIO * packed))
    limits.require_within(size, most, f"bytes in {name} once unpacked", _SPLIT_IT)


def _check_room(name: str, entries: Sequence[ZipInfo], packed: int, folder: Path) -> None:
    """Stated sizes can be trusted: `zipfile` never yields more than an entry states."""
    size = sum(entry.file_size for entry in entries)
    _check_limits(name, len(entries), size, packed)
    folder.mkdir(parents=True, exist_ok=True)
    if size > shutil.disk_usage(folder).free:
        raise LimitError(f"{name} unpacks to {size:,} bytes, more than is free on the disk.")


def _extract(opened: ZipFile, entry: ZipInfo, name: str, folder: Path) -> str:
    """Returns what went wrong, if anything."""
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "It is a link, not a file."
    if entry.flag_bits & _IS_ENCRYPTED:
        return "It is locked with a password. Unpack the zip first."
    # zipfile inflates bzip2 and LZMA without a bound on memory.
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        return "It is packed in an unusual way. Unpack the zip first."
    try:
        if name.endswith("/"):
            place(folder, name).mkdir(parents=True, exist_ok=True)
            return ""
        target = _vacant_place(folder, name)
        with target.open("xb") as copy:
            try:
                with opened.open(entry) as original:
                    shutil.copyfileobj(original, copy)
            except _ZIP_ERRORS:
                # Left empty, it still gets its row among the results, as an unreadable file.
                copy.truncate(0)
                return "It is damaged inside the zip."
    except OSError as error:
        return _storing_fault(error)
    except UnicodeError:
        return "Its name can't be stored under this system's locale."
    return ""


def _vacant_place(folder: Path, name: str) -> Path:
    target = place(folder, name)
    if target.exists():
        raise FileExistsError(errno.EEXIST, "another file has the same name")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _storing_fault(error: OSError) -> str:
    if error.errno == errno.ENOSPC:
        raise LimitError("The disk is full. Free some space and try again.") from error
    return f"It can't be stored: {error.strerror}."
