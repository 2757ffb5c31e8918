"""A name for everything that a chip's reading depends on."""

import hashlib
import threading
import time
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fsrs_core.imagery.chip import Chip
from fsrs_core.imagery.sidecars import find_sidecars

# Raise it whenever the same file would read differently, so that caches forget the old reading.
_READER_VERSION = 1
_LARGE_BYTES = 16 * 2**20
# FAT's, the coarsest. Within one tick a file can be written again and keep its time stamps.
_CLOCK_TICK_NS = 2 * 10**9
_hashing_scene = threading.Lock()


class FileState(NamedTuple):
    """What changes when a file is rewritten."""

    path: Path
    size: int
    inode: int
    modified: int
    changed: int


def file_state(path: Path) -> FileState:
    """Raises `OSError` where there is no file."""
    status = path.stat()
    return FileState(path, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def fingerprint(chip: Chip) -> str:
    """A hash of the file's bytes, the window and the sidecars. It ignores name and label."""
    window = chip.window and [int(edge) for edge in chip.window]
    files = (chip.path, *find_sidecars(chip.path))
    digests = [path and _digest(path) for path in files]
    return hashlib.sha256(repr((_READER_VERSION, window, digests)).encode()).hexdigest()[:32]


def _digest(path: Path) -> str:
    """Remembered while the file's state lasts, since every refit asks about every chip."""
    try:
        if not path.is_file():
            return "missing"
        state, now = file_state(path), time.time_ns()
        is_large = state.size >= _LARGE_BYTES
        age = min(abs(now - state.modified), abs(now - state.changed))
        if age <= _CLOCK_TICK_NS and not is_large:
            return _read_digest(state)
        with _hashing_scene if is_large else nullcontext():
            return _remembered_digest(state)
    except OSError as error:
        return f"error {error.errno}"


def _read_digest(state: FileState) -> str:
    with state.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


_remembered_digest = lru_cache(maxsize=2**16)(_read_digest)
