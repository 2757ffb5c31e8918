"""Projects: list, make, rename, delete, export and import them."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Body

from fsrs_core.project import create_project, list_projects

from ..shell import CurrentLaunch, CurrentProject, panel

router = APIRouter()
Name = Annotated[str, Body(embed=True)]


def build() -> None:
    panel("export/view")


@router.get("/list")
def listing() -> list[dict[str, Any]]:
    return [asdict(each) for each in list_projects()]


@router.post("/new")
def new(launch: CurrentLaunch, name: Name) -> dict[str, str]:
    return {"id": create_project(name, launch.backbone).id}


@router.post("/rename")
def rename(project: CurrentProject, name: Name) -> None:
    project.rename(name)
