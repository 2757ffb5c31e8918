"""A project's SQLite file: its schema, and transactions that are whole or absent."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from fsrs_core.errors import FsrsError

FORMAT_VERSION = 1
FILE_NAME = "project.sqlite"

_SCHEMA = f"""
BEGIN;
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE project (name TEXT NOT NULL, revision INTEGER NOT NULL, modified INTEGER NOT NULL);
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE classes (
    name TEXT PRIMARY KEY, colour INTEGER NOT NULL, description TEXT NOT NULL DEFAULT '');
CREATE TABLE chips (
    id INTEGER PRIMARY KEY AUTOINCREMENT, role TEXT NOT NULL, name TEXT NOT NULL,
    path TEXT NOT NULL, pixel_window TEXT, label TEXT, fingerprint TEXT NOT NULL);
CREATE TABLE corrections (
    step INTEGER NOT NULL, chip INTEGER NOT NULL REFERENCES chips ON DELETE CASCADE,
    label TEXT NOT NULL REFERENCES classes ON UPDATE CASCADE ON DELETE CASCADE,
    PRIMARY KEY (chip, step));
CREATE TABLE results (
    chip INTEGER PRIMARY KEY REFERENCES chips ON DELETE CASCADE, status TEXT NOT NULL,
    note TEXT NOT NULL, lon REAL, lat REAL, probabilities BLOB NOT NULL);
CREATE TABLE remarks (
    chip INTEGER UNIQUE REFERENCES chips ON DELETE CASCADE, role TEXT NOT NULL,
    name TEXT NOT NULL, verdict TEXT NOT NULL, reason TEXT NOT NULL);
COMMIT;
"""


class ProjectError(FsrsError):
    """A project that can't be opened or changed as asked."""


def create(folder: Path, name: str) -> None:
    """Write an empty project into `folder`."""
    with _connect(folder, "rwc") as connection:
        connection.executescript(_SCHEMA)
        connection.execute("INSERT INTO project VALUES (?, 0, strftime('%s'))", (name,))


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """A view of the project that no writer changes while it is open."""
    with _connect(folder, "rw") as connection:
        connection.execute("BEGIN")
        yield connection


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """One change, on disk and counted in the revision when the block ends without error."""
    with _connect(folder, "rw") as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield connection
        connection.execute("UPDATE project SET revision = revision + 1, modified = strftime('%s')")
        connection.execute("COMMIT")


@contextmanager
def _connect(folder: Path, mode: str) -> Iterator[sqlite3.Connection]:
    # `as_uri` would give a Windows network share a host name, which SQLite refuses.
    address = f"file:{quote(bytes(folder / FILE_NAME), safe='')}?mode={mode}"
    try:
        # The default rollback journal, unlike WAL, still lets a project be read on a full disk.
        with closing(sqlite3.connect(address, 60, isolation_level=None, uri=True)) as connection:
            connection.execute("PRAGMA foreign_keys = ON")
            if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise ProjectError(
                    "This project was saved by a newer FSRS Workbench. Upgrade to open it."
                )
            yield connection
    except sqlite3.DatabaseError as error:
        raise ProjectError(_explain(error, folder)) from error


def _explain(error: sqlite3.DatabaseError, folder: Path) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return (
            f"Can't save to {folder}: {error}. The project is as it was. "
            "Free some disk space and try again."
        )
    return f"Can't use the project in {folder}: {error}."
