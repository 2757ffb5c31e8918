"""Features on disk, so that nothing is embedded twice."""

import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import diskcache

from fsrs_core.storage import cache_dir

SIZE_LIMIT = 4 << 30
# A cache that is full, locked or damaged only costs time.
_UNAVAILABLE = (sqlite3.Error, OSError, diskcache.Timeout)


@cache
def _store(folder: Path) -> diskcache.Cache:
    return diskcache.Cache(folder, size_limit=SIZE_LIMIT, disk_min_file_size=1 << 20, timeout=10)


def fetch(keys: list[str]) -> list[bytes | None]:
    """What is stored under each key."""
    try:
        store = _store(cache_dir() / "features")
        return [store.get(key) for key in keys]
    except _UNAVAILABLE:
        return [None] * len(keys)


def keep(entries: Mapping[str, bytes]) -> None:
    """Store them; the oldest entries go once the cache passes its limit."""
    with suppress(*_UNAVAILABLE):
        store = _store(cache_dir() / "features")
        with store.transact():
            for key, value in entries.items():
                store.set(key, value)
