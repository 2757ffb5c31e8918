"""Projects: list, make, rename, delete, export and import them."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter
from fastapi.responses import FileResponse

from fsrs_core.project import archive, create_project, delete_project, list_projects

from ..shell import JOBS, CurrentLaunch, CurrentProject, Text, download, panel, start_job
from ..uploads import uploaded_files

router = APIRouter()


def build() -> None:
    panel("projects/view")


@router.get("/list")
def listing() -> list[dict[str, Any]]:
    return [asdict(each) for each in list_projects()]


@router.post("/new")
def new(launch: CurrentLaunch, name: Text) -> dict[str, str]:
    return {"id": create_project(name, launch.backbone).id}


@router.post("/rename")
def rename(project: CurrentProject, name: Text) -> None:
    project.rename(name)


@router.post("/delete")
def delete(project: CurrentProject) -> None:
    jobs = JOBS.of(project.id)
    for job in jobs:
        JOBS.cancel(job)
    for job in jobs:
        job.finished.wait()
    delete_project(project)


@router.get("/export")
def export(project: CurrentProject) -> FileResponse:
    return download(
        f"{project.name}{archive.SUFFIX}", lambda path: archive.export_project(project, path)
    )


@router.post("/import")
def import_projects(project: CurrentProject, upload: Text) -> dict[str, str]:
    def work() -> list[str]:
        with uploaded_files(project, upload) as files:
            return [archive.import_project(file).id for file in files]

    return start_job(project, "import", "Importing", work)
