"""What every view builds on: its panel, the tab's project, jobs and downloads."""

import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import gradio as gr
from fastapi import Body, Depends, Request
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from fsrs_core.project import Jobs, Project, open_project
from fsrs_core.project.library import draft_folder

from .launch import Launch

JOBS = Jobs()


def panel(module: str, **options: Any) -> gr.HTML:
    """A component that `static/<module>.js` fills, through its `mount(element, trigger)`."""
    root = "element.querySelector('.fsrs')"
    return gr.HTML(
        html_template=f'<div class="fsrs" id="{module.replace("/", "-")}"></div>',
        js_on_load=f"import('/ui/{module}.js').then((script) => script.mount({root}, trigger))",
        apply_default_css=False,
        **options,
    )


def project_of(request: Request) -> Project:
    """The project in the browser tab's address, which each request from that tab repeats."""
    return open_project(request.query_params.get("project", ""))


def launch_of(request: Request) -> Launch:
    return request.state.launch


CurrentProject = Annotated[Project, Depends(project_of)]
CurrentLaunch = Annotated[Launch, Depends(launch_of)]
Text = Annotated[str, Body(embed=True)]


def start_job(
    project: Project, kind: str, title: str, work: Callable[[], Any], needs: Collection[str] = ()
) -> dict[str, str]:
    """Run `work` behind the page's progress card. A route returns this to the page's `runJob`.

    Jobs of one kind in one project run in turn. What `work` returns must suit JSON.
    """
    return {"job": JOBS.start(project.id, kind, title, work, {f"{project.id}/{kind}", *needs}).id}


def download(name: str, write: Callable[[Path], object]) -> FileResponse:
    """Send the file that `write` makes, for the page's `download`, and then delete it."""
    folder = draft_folder()  # The system's temporary folder is often held in memory.
    folder.mkdir(parents=True)
    path = folder / f"download{Path(name).suffix}"
    try:
        write(path)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=name, background=BackgroundTask(shutil.rmtree, folder))
