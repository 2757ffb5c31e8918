"""Scenes stay open between windows, so that their decoded blocks are used again.

A handle serves one thread at a time, and is closed soon after its last use: Windows can't delete
or replace an open file.
"""

import os
import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from fsrs_core.imagery.chip import Chip
from fsrs_core.imagery.fingerprints import file_state
from fsrs_core.imagery.raster import Raster, gdal_session
from fsrs_core.imagery.sidecars import find_sidecars

_IDLE_SECONDS = 3.0
_MOST_IDLE = 16


class _Idle(NamedTuple):
    key: Hashable
    raster: Raster
    since: float


_idle: list[_Idle] = []
_lock = threading.Lock()
_sweeping = threading.Lock()


@contextmanager
def raster_of(chip: Chip) -> Iterator[Raster]:
    """The chip's file, open. Raises `FileFault`."""
    if chip.window is None:
        with gdal_session(), closing(Raster(chip.path)) as raster:
            yield raster
    else:
        # Overviews would make a window differ from the same pixels in a file of their own.
        with borrowed(chip.path, overviews=False) as raster:
            yield raster


@contextmanager
def borrowed(path: Path, *, overviews: bool) -> Iterator[Raster]:
    """A handle that no other thread holds. Raises `FileFault`."""
    with gdal_session():
        files = (path, *filter(None, find_sidecars(path)))
        # A forked process must not share a file position with its parent.
        key = (os.getpid(), overviews, *map(file_state, files))
        raster = _take(key) or Raster(path, overviews=overviews)
        try:
            yield raster
        except BaseException:
            raster.close()
            raise
        _give_back(key, raster)


def release_files() -> None:
    """Close every idle scene now. Call it before deleting or replacing one."""
    _close_idle(before=float("inf"))


def _take(key: Hashable) -> Raster | None:
    with _lock:
        for index in reversed(range(len(_idle))):
            if _idle[index].key == key:
                return _idle.pop(index).raster
    return None


def _give_back(key: Hashable, raster: Raster) -> None:
    with _lock:
        _idle.append(_Idle(key, raster, time.monotonic()))
        if len(_idle) > _MOST_IDLE:
            _idle.pop(0).raster.close()
        if _sweeping.acquire(blocking=False):
            threading.Thread(target=_sweep, name="close idle scenes", daemon=True).start()


def _close_idle(before: float) -> None:
    with _lock:
        while _idle and _idle[0].since < before:
            _idle.pop(0).raster.close()


def _sweep() -> None:
    while True:
        time.sleep(_IDLE_SECONDS / 3)
        _close_idle(before=time.monotonic() - _IDLE_SECONDS)
        with _lock:
            if not _idle:
                _sweeping.release()
                return
