"""A project as one file: a zip of its files, and of its tables as JSON.

The file may come from anyone, so it holds no SQL, and no path in it can leave the project.
"""

import json
import shutil
import zipfile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from fsrs_core.imagery import unzip
from fsrs_core.imagery.intake import Verdict
from fsrs_core.inference.predictions import Status
from fsrs_core.progress import report
from fsrs_core.project import database
from fsrs_core.project.database import ProjectError
from fsrs_core.project.library import building_project, open_project
from fsrs_core.project.overview import overview
from fsrs_core.project.records import Role
from fsrs_core.project.results import load_results
from fsrs_core.project.store import Project
from fsrs_core.storage import StrPath, atomic_path

SUFFIX = ".fsrsproject"
_MANIFEST = "project.json"
_FILES = "files"


class _Tables(BaseModel):
    """The rows of each table, with columns as in `database`."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    # The last id given, as the model and the marks may still name chips that were removed.
    sqlite_sequence: list[tuple[Literal["chips"], int]] = []
    state: list[tuple[str, str]]
    classes: list[tuple[str, int, str]]
    chips: list[tuple[int, Role, str, str, str | None, str | None, str]]
    corrections: list[tuple[int, int, str]]
    results: list[tuple[int, Status, str, float | None, float | None, bytes]]
    remarks: list[tuple[int | None, Role, str, Verdict, str]]


class _Manifest(BaseModel):
    version: int
    name: str
    tables: _Tables


def export_project(project: Project, path: StrPath) -> None:
    """Write the project, less its `local.` state and its folders that start with a dot."""
    with project.reading() as db:
        rows = {
            table: db.execute(f"SELECT * FROM {table}").fetchall() for table in _Tables.model_fields
        }
    rows["state"] = _portable(rows["state"])
    manifest = _Manifest(version=database.FORMAT_VERSION, name=project.name, tables=_Tables(**rows))
    names = [project.relative(file) for file in project.folder.rglob("*") if file.is_file()]
    names = [name for name in names if _is_content(name)]
    with (
        atomic_path(path) as scratch,
        zipfile.ZipFile(scratch, "w", strict_timestamps=False) as archive,
    ):
        archive.writestr(_MANIFEST, manifest.model_dump_json(), zipfile.ZIP_DEFLATED)
        for done, name in enumerate(names):
            report("Packing", done, len(names))
            archive.write(project.file(name), f"{_FILES}/{name}")


def import_project(path: Path) -> Project:
    """Make a new project from an exported one."""
    with building_project(path.stem) as draft:
        unpacked = draft.folder / ".unpacked"
        try:
            if unzip(path, unpacked):
                raise ValueError("some entries could not be unpacked")
            manifest = _read_manifest(unpacked / _MANIFEST, path.name)
            for entry in (unpacked / _FILES).glob("*"):
                if entry.is_dir() and _is_content(f"{entry.name}/"):
                    entry.rename(draft.folder / entry.name)
            _fill(draft, manifest)
        except (ValueError, TypeError, LookupError, FileNotFoundError, ProjectError) as error:
            if isinstance(error, _Newer):
                raise
            message = f"{path.name} is damaged, or is not an FSRS Workbench project."
            raise ProjectError(message) from error
        shutil.rmtree(unpacked)
    return open_project(draft.id)


class _Newer(ProjectError):
    pass


def _read_manifest(path: Path, name: str) -> _Manifest:
    text = path.read_bytes()
    if json.loads(text)["version"] > database.FORMAT_VERSION:
        raise _Newer(f"{name} was saved by a newer FSRS Workbench. Upgrade to open it.")
    return _Manifest.model_validate_json(text)


def _fill(project: Project, manifest: _Manifest) -> None:
    tables = manifest.tables.model_copy(update={"state": _portable(manifest.tables.state)})
    for _, _, _, path, *_ in tables.chips:
        project.file(path)
    with project.writing() as db:
        for table, rows in tables:
            if rows:
                marks = ", ".join("?" * len(rows[0]))
                db.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
    project.rename(manifest.name)
    # These name things to open or download, which is for this machine's user to do.
    project.update_settings(backbone=None, checkpoint=None, device="auto")
    # Read once now, so that a damaged file is refused here and not in every view.
    overview(project)
    load_results(project)


def _portable(state: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(key, value) for key, value in state if not key.startswith("local.")]


def _is_content(name: str) -> bool:
    return "/" in name and not any(part.startswith(".") for part in name.split("/"))
