"""Files from the browser, gathered under their own relative names until a view takes them."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from fsrs_core.errors import LimitError
from fsrs_core.imagery.limits import MAX_FILES_PER_DROP, MAX_UPLOAD_BYTES
from fsrs_core.imagery.placing import place
from fsrs_core.project import Project
from fsrs_core.project.library import UPLOADS
from fsrs_core.project.store import path_within

from .shell import CurrentProject

router = APIRouter()


def uploaded(project: Project, upload_id: str) -> Path:
    """The folder that the page's `upload` filled. Move out of it whatever should be kept."""
    return path_within(project.folder / UPLOADS, upload_id)


@contextmanager
def uploaded_files(project: Project, upload_id: str) -> Iterator[list[Path]]:
    """What lies at the top of an upload, which is deleted afterwards."""
    folder = uploaded(project, upload_id)
    try:
        yield sorted(folder.iterdir())
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@router.get("/uploads/limits")
def limits() -> dict[str, int]:
    """So that the page can refuse a drop before it has sent any of it."""
    return {"files": MAX_FILES_PER_DROP, "bytes": MAX_UPLOAD_BYTES}


@router.post("/uploads/{upload_id}")
async def receive(project: CurrentProject, upload_id: str, request: Request) -> None:
    """Take one batch. Names travel apart from the files, as multipart would mangle some."""
    if not 0 < int(request.headers.get("content-length", 0)) <= MAX_UPLOAD_BYTES:
        raise LimitError(f"An upload may be {MAX_UPLOAD_BYTES >> 30} GB at most. Give its path.")
    async with request.form() as form:
        names = json.loads(str(form["names"]))
        files = [part for part in form.getlist("files") if isinstance(part, UploadFile)]
        await run_in_threadpool(_store, uploaded(project, upload_id), names, files)


@router.post("/uploads/{upload_id}/discard")
def discard(project: CurrentProject, upload_id: str) -> None:
    shutil.rmtree(uploaded(project, upload_id), ignore_errors=True)


def _store(folder: Path, names: list[str], files: list[UploadFile]) -> None:
    for name, file in zip(names, files, strict=True):
        target = place(folder, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as written:
            shutil.copyfileobj(file.file, written)
