"""What every open page asks for again and again: the project at a glance, and its jobs."""

import threading
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from fsrs_core.errors import DownloadError
from fsrs_core.project import Job, Project, ProjectError
from fsrs_core.project.classifying import load_ahead
from fsrs_core.project.overview import overview

from .shell import JOBS, CurrentProject

router = APIRouter()


@router.get("/status")
def status(project: CurrentProject) -> dict[str, Any]:
    # Jobs first: one that shows as done has then already left its mark on the project.
    jobs = [_describe(job) for job in JOBS.of(project.id)]
    return {"project": asdict(overview(project)), "jobs": jobs}


@router.post("/warm-up")
def warm_up(project: CurrentProject) -> None:
    """The page is up: load the network behind it, while the analyst gathers chips."""
    threading.Thread(target=load_ahead, args=(project.settings.backbone,), daemon=True).start()


@router.get("/jobs/{job_id}")
def job_details(project: CurrentProject, job_id: str) -> dict[str, Any]:
    job = _find(project, job_id)
    curves = {name: list(points) for name, points in list(job.curves.items())}
    return _describe(job) | {"result": job.result, "curves": curves}


@router.post("/jobs/{job_id}/cancel")
def cancel(project: CurrentProject, job_id: str) -> None:
    JOBS.cancel(_find(project, job_id))


def _find(project: Project, job_id: str) -> Job:
    for job in JOBS.of(project.id):
        if job.id == job_id:
            return job
    raise ProjectError("The server was restarted, and that job with it. Start it again.")


def _describe(job: Job) -> dict[str, Any]:
    progress = job.progress
    return {
        "id": job.id,
        "kind": job.kind,
        "title": job.title,
        "state": job.state,
        "cancelling": job.cancelling,
        "task": progress.task if progress else "",
        "done": progress.done if progress else 0,
        "total": progress.total if progress else 0,
        "seconds_left": job.seconds_left,
        "has_curves": bool(job.curves),
        "message": job.message,
        "offline": isinstance(job.error, DownloadError),
    }
