"""What an analyst has stored: chips, classes, corrections, settings and the views' own state."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import ValidationError

from fsrs_core.imagery import Chip, PixelWindow, Rendering, fingerprint
from fsrs_core.imagery.sidecars import find_sidecars
from fsrs_core.project import classes, database
from fsrs_core.project.database import ProjectError
from fsrs_core.project.records import Role, Run, Settings, StoredChip, StoredClass
from fsrs_core.project.state import read_state, write_state

CHIP_FILES = "chips"
_CORRECTION = "SELECT label FROM corrections WHERE chip = id ORDER BY step DESC LIMIT 1"
_CHIPS = f"SELECT id, role, name, path, pixel_window, label, ({_CORRECTION}) FROM chips"


def path_within(folder: Path, relative: str) -> Path:
    """Join a name that came from outside onto `folder`, which it may not leave."""
    # Windows' rules are the stricter: they take either slash, and know drives.
    parts = PureWindowsPath(relative)
    if not parts.parts or parts.anchor or ".." in parts.parts or "\0" in relative:
        raise ProjectError(f"'{relative}' can't be used as a file name.")
    return folder / relative


@dataclass(frozen=True)
class Project:
    """A handle on a project's folder. It holds nothing else, so any number can be open at once.

    Each method is one transaction, on disk by the time it returns.
    """

    folder: Path

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return database.reading(self.folder)

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        return database.writing(self.folder)

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        return self._value("SELECT name FROM project")

    @property
    def revision(self) -> int:
        """Grows with every change."""
        return self._value("SELECT revision FROM project")

    def rename(self, name: str) -> None:
        if not name.strip():
            raise ProjectError("Type a name for the project.")
        with self.writing() as db:
            db.execute("UPDATE project SET name = ?", (name.strip(),))

    def directory(self, name: str) -> Path:
        """A folder for one feature's files. It is exported and deleted with the project."""
        folder = self.file(name)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def file(self, relative: str) -> Path:
        """The file behind a stored relative path, which can't lead out of the project."""
        return path_within(self.folder, relative)

    def relative(self, path: Path) -> str:
        """The form in which to store the path of one of the project's files."""
        return path.relative_to(self.folder).as_posix()

    def state(self, key: str, default: Any = None) -> Any:
        """A stored JSON value. Keys that start with `local.` are neither exported nor imported."""
        with self.reading() as db:
            return read_state(db, key, default)

    def set_state(self, key: str, value: Any) -> None:
        with self.writing() as db:
            write_state(db, key, value)

    @property
    def settings(self) -> Settings:
        return Settings.model_validate(self.state("settings", {}))

    def update_settings(self, **changes: Any) -> None:
        """Change the named settings, and leave the rest as they are."""
        with self.writing() as db:
            try:
                settings = Settings.model_validate(read_state(db, "settings", {}) | changes)
            except ValidationError as error:
                first = error.errors()[0]
                raise ProjectError(f"Can't use {first['loc'][0]}: {first['msg']}.") from error
            write_state(db, "settings", settings.model_dump(mode="json"))

    @property
    def rendering(self) -> Rendering | None:
        """How chips are shown; None until there is a readable one."""
        stored = self.state("rendering")
        return Rendering.model_validate(stored) if stored else None

    @property
    def run(self) -> Run | None:
        """The last classification; None before the first."""
        stored = self.state("run")
        return Run.model_validate(stored) if stored else None

    def classes(self) -> list[StoredClass]:
        with self.reading() as db:
            return classes.listed(db)

    def colours(self) -> dict[str, str]:
        """`#rrggbb` by class name. A class that only the model still knows is grey."""
        removed = dict.fromkeys(run.classes if (run := self.run) else [], "#8a8f98")
        return removed | {each.name: each.colour for each in self.classes()}

    def descriptions(self) -> dict[str, str]:
        return {each.name: each.description for each in self.classes() if each.description}

    def add_class(self, name: str) -> str:
        """Make the class unless it exists, and return its name as the project spells it."""
        with self.writing() as db:
            return classes.ensure(db, [name])[name]

    def rename_class(self, name: str, new_name: str) -> None:
        with self.writing() as db:
            classes.rename(db, name, new_name)

    def describe_class(self, name: str, description: str) -> None:
        with self.writing() as db:
            db.execute(
                "UPDATE classes SET description = ? WHERE name = ?", (description.strip(), name)
            )

    def remove_class(self, name: str) -> None:
        """Remove a class with its support chips, and take back the corrections to it."""
        members = [c.id for c in self.chips("support") if c.training_label == name]
        with self.writing() as db:
            unused = _delete_chips(db, members)
            # Those that were moved to another class must not return to this one on undo.
            db.execute(
                f"UPDATE chips SET label = ({_CORRECTION}) WHERE role = 'support' AND label = ?",
                (name,),
            )
            db.execute("DELETE FROM classes WHERE name = ?", (name,))
        self.delete_files(unused)

    def chips(self, role: Role | None = None) -> list[StoredChip]:
        """The chips, in the order in which they were added."""
        with self.reading() as db:
            rows = db.execute(f"{_CHIPS} WHERE role = coalesce(?, role) ORDER BY id", (role,))
            return [_stored_chip(self.folder, row) for row in rows.fetchall()]

    def chip(self, chip_id: int) -> StoredChip:
        with self.reading() as db:
            row = db.execute(f"{_CHIPS} WHERE id = ?", (chip_id,)).fetchone()
        if row is None:
            raise ProjectError("That chip is no longer in the project.")
        return _stored_chip(self.folder, row)

    def support(self) -> list[StoredChip]:
        """What a model learns from: support chips, and queries that the analyst labelled."""
        return [stored for stored in self.chips() if stored.training_label]

    def add_chips(self, chips: Sequence[Chip], role: Role) -> list[int]:
        """Store chips whose files lie in the project. Support labels become classes."""
        fingerprints = [fingerprint(chip) for chip in chips]
        with self.writing() as db:
            return self.insert_chips(db, chips, fingerprints, role)

    def insert_chips(
        self, db: sqlite3.Connection, chips: Sequence[Chip], fingerprints: Sequence[str], role: Role
    ) -> list[int]:
        """`add_chips` as part of a larger transaction."""
        labels = [chip.label for chip in chips if chip.label]
        spelling = classes.ensure(db, labels) if role == "support" else {}
        ids = []
        for chip, digest in zip(chips, fingerprints, strict=True):
            window = json.dumps([int(side) for side in chip.window]) if chip.window else None
            label = spelling.get(chip.label or "", chip.label)
            row = (role, chip.name, self.relative(chip.path), window, label, digest)
            ids.append(
                db.execute("INSERT INTO chips VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
            )
        return [each for each in ids if each is not None]

    def remove_chips(self, ids: Iterable[int]) -> None:
        with self.writing() as db:
            unused = _delete_chips(db, ids)
        self.delete_files(unused)

    def correct(self, labels: Mapping[int, str]) -> None:
        """Give chips, by id, the analyst's labels, as one step to undo. New names make classes."""
        with self.writing() as db:
            spelling = classes.ensure(db, labels.values())
            (step,) = db.execute("SELECT coalesce(max(step), 0) + 1 FROM corrections").fetchone()
            db.executemany(
                "INSERT INTO corrections SELECT ?, id, ? FROM chips WHERE id = ?",
                [(step, spelling[label], int(chip_id)) for chip_id, label in labels.items()],
            )

    def undo(self) -> list[int]:
        """Take back the last step of corrections, and return the ids of its chips."""
        last_step = "FROM corrections WHERE step = (SELECT max(step) FROM corrections)"
        with self.writing() as db:
            undone = [chip_id for (chip_id,) in db.execute(f"SELECT chip {last_step}")]
            db.execute(f"DELETE {last_step}")
        return undone

    @property
    def undo_steps(self) -> int:
        return self._value("SELECT count(DISTINCT step) FROM corrections")

    def delete_files(self, paths: Iterable[str]) -> None:
        """Delete copied chips, with their sidecars, that no row names."""
        for image in (self.file(path) for path in paths if path.startswith(f"{CHIP_FILES}/")):
            for file in filter(None, [*find_sidecars(image), image]):
                # Windows keeps a file that is being read. It goes when the project does.
                with suppress(OSError):
                    file.unlink()

    def _value(self, query: str) -> Any:
        with self.reading() as db:
            return db.execute(query).fetchone()[0]


# Every label lists the chips several times over, and making their paths is most of that work.
@lru_cache(maxsize=2**16)
def _stored_chip(folder: Path, row: tuple[Any, ...]) -> StoredChip:
    chip_id, role, name, path, window, label, correction = row
    pixels = PixelWindow(*json.loads(window)) if window else None
    return StoredChip(chip_id, role, Chip(folder / path, name, label, pixels), correction)


def _delete_chips(db: sqlite3.Connection, ids: Iterable[int]) -> set[str]:
    """Returns the paths that no chip uses any longer."""
    before = set(db.execute("SELECT path FROM chips"))
    db.executemany("DELETE FROM chips WHERE id = ?", [(chip_id,) for chip_id in ids])
    return {path for (path,) in before.difference(db.execute("SELECT path FROM chips"))}
