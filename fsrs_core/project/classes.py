"""The table of classes: one spelling and one colour for each."""

import itertools
import sqlite3
from collections.abc import Iterable

from fsrs_core.imagery import label_key, limits
from fsrs_core.palette import class_colour
from fsrs_core.project.database import ProjectError
from fsrs_core.project.records import StoredClass
from fsrs_core.project.state import read_state, write_state


def listed(db: sqlite3.Connection) -> list[StoredClass]:
    rows = db.execute("SELECT name, colour, description FROM classes ORDER BY rowid")
    return [StoredClass(name, class_colour(colour), text) for name, colour, text in rows]


def ensure(db: sqlite3.Connection, names: Iterable[str]) -> dict[str, str]:
    """Make the classes that are missing, and map each name to the project's spelling of it."""
    colours = dict(db.execute("SELECT name, colour FROM classes"))
    known = {_key(name): name for name in colours}
    taken = set(colours.values())
    free_colours = (index for index in itertools.count() if index not in taken)
    spelling = {}
    for name in dict.fromkeys(names):
        if _key(name) not in known:
            known[_key(name)] = name.strip()
            db.execute("INSERT INTO classes VALUES (?, ?, '')", (name.strip(), next(free_colours)))
        spelling[name] = known[_key(name)]
    limits.require_within(len(known), limits.MAX_CLASSES, "classes", "Check the folders' layout.")
    return spelling


def rename(db: sqlite3.Connection, name: str, new_name: str) -> None:
    """Rename a class everywhere, in the last run too."""
    new_name = new_name.strip()
    run = read_state(db, "run")
    in_use = {each.name for each in listed(db)}.union(run["classes"] if run else [])
    if _key(new_name) in {_key(other) for other in in_use - {name}}:
        raise ProjectError(f"There is already a class called '{new_name}'. Choose another name.")
    db.execute("UPDATE classes SET name = ? WHERE name = ?", (new_name, name))
    # A query's known class keeps the spelling that it came with.
    labels = db.execute("SELECT DISTINCT label FROM chips WHERE label NOTNULL")
    spellings = [(new_name, label) for (label,) in labels if label_key(label) == label_key(name)]
    db.executemany("UPDATE chips SET label = ? WHERE label = ?", spellings)
    if run:
        run["classes"] = [new_name if each == name else each for each in run["classes"]]
        write_state(db, "run", run)


def _key(name: str) -> str:
    if not name.strip():
        raise ProjectError("Type a name for the class.")
    return label_key(name)
