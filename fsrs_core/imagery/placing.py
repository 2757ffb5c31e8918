"""Where a name from a zip or a browser is stored. None can lead outside its folder."""

import errno
import os
import re
import zlib
from pathlib import Path

_FORBIDDEN = re.compile(r'[\0-\x1f<>:"|?*]|[. ]$' if os.name == "nt" else r"\0")
_DEEPEST = 64
_LONGEST_NAME_BYTES = 255


def place(folder: Path, name: str) -> Path:
    """Where a relative name belongs, with roots, drives and steps upwards left out."""
    parts = [part for part in re.sub("^[A-Za-z]:/", "", name).split("/") if part.strip(". ")]
    if len(parts) > _DEEPEST:
        raise OSError(errno.ENAMETOOLONG, "too many folders deep")
    return folder.joinpath(*(_shortened(_FORBIDDEN.sub("_", part)) for part in parts))


def _shortened(name: str) -> str:
    """Windows counts a name's characters and Linux its bytes, so a Chinese one may not fit."""
    raw = name.encode(errors="replace")
    if len(raw) <= _LONGEST_NAME_BYTES:
        return name
    return f"{raw[:200].decode(errors='ignore')}~{zlib.crc32(raw):08x}{name[-10:]}"
