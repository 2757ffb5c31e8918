"""All of a user's projects: make, open, list and delete them."""

import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fsrs_core.imagery import release_files
from fsrs_core.project import database
from fsrs_core.project.database import ProjectError
from fsrs_core.project.store import Project
from fsrs_core.storage import data_dir

UNTITLED = "Untitled project"
UPLOADS = ".uploads"
"""Where, in a project, files wait until they are taken in."""
_DRAFTS = ".drafts"
_ID = re.compile(r"[0-9a-f]{12}")


@dataclass(frozen=True)
class Listing:
    """A project at a glance.

    Attributes:
        modified: seconds since 1970.
        cover: the ids of a few chips to show for it.
        problem: why it can't be opened, if it can't.
    """

    id: str
    name: str
    modified: int = 0
    classes: int = 0
    support: int = 0
    queries: int = 0
    cover: tuple[int, ...] = ()
    problem: str = ""


def projects_dir() -> Path:
    return data_dir() / "projects"


def draft_folder() -> Path:
    """An unused name for a folder on the projects' disk. If it is left behind, `sweep` takes it."""
    return projects_dir() / _DRAFTS / uuid.uuid4().hex[:12]


@contextmanager
def building_project(name: str) -> Iterator[Project]:
    """Yield a new project that is listed, under the same id, only once the block has finished."""
    draft = draft_folder()
    try:
        draft.mkdir(parents=True)
        database.create(draft, name.strip() or UNTITLED)
        yield Project(draft)
        draft.rename(projects_dir() / draft.name)
    except OSError as error:
        raise ProjectError(f"Can't write {draft}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def create_project(name: str = UNTITLED, backbone: str | None = None) -> Project:
    with building_project(name) as draft:
        draft.update_settings(backbone=backbone)
    return open_project(draft.id)


def open_project(project_id: str) -> Project:
    if not _ID.fullmatch(project_id) or not (projects_dir() / project_id).is_dir():
        raise ProjectError("This project has been deleted. Open another under Projects.")
    return Project(projects_dir() / project_id)


def list_projects() -> list[Listing]:
    """Every project, the one last changed first."""
    folders = [folder for folder in projects_dir().glob("*") if _ID.fullmatch(folder.name)]
    listings = [_listing(Project(folder)) for folder in folders]
    return sorted(listings, key=lambda listing: listing.modified, reverse=True)


def delete_project(project: Project) -> None:
    # Moved first, so that an interrupted deletion leaves no half project in the list.
    bin_folder = projects_dir() / ".deleted"
    bin_folder.mkdir(exist_ok=True)
    release_files()
    project.folder.rename(bin_folder / project.id)
    shutil.rmtree(bin_folder, ignore_errors=True)


def sweep() -> None:
    """Delete the uploads and drafts that were interrupted more than a day ago."""
    for pattern in (f"*/{UPLOADS}/*", f"{_DRAFTS}/*"):
        for folder in projects_dir().glob(pattern):
            if time.time() - folder.stat().st_mtime > 24 * 3600:
                shutil.rmtree(folder, ignore_errors=True)


def _listing(project: Project) -> Listing:
    try:
        with project.reading() as db:
            name, modified = db.execute("SELECT name, modified FROM project").fetchone()
            (classes,) = db.execute("SELECT count(*) FROM classes").fetchone()
            counts = dict(db.execute("SELECT role, count(*) FROM chips GROUP BY role"))
            firsts = db.execute(
                "SELECT min(id) FROM chips WHERE role = 'support' GROUP BY label LIMIT 4"
            )
            cover = tuple(chip_id for (chip_id,) in firsts)
    except ProjectError as error:
        return Listing(project.id, project.id, problem=str(error))
    support, queries = counts.get("support", 0), counts.get("query", 0)
    return Listing(project.id, name, modified, classes, support, queries, cover)
