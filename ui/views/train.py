"""Train: a method's whole schedule on a base data set, as `fsrs train` runs it."""

from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import APIRouter
from fastapi.responses import FileResponse

from fsrs_core.methods import METHODS
from fsrs_core.project import DEVICE, base_data
from fsrs_core.project.trained import (
    TrainedCheckpoint,
    delete_checkpoint,
    import_checkpoint,
    trained_checkpoints,
)

from ..forms import BACKBONES, allowed_backbone, form_event, form_view
from ..shell import CurrentLaunch, CurrentProject, Text, start_job
from ..uploads import uploaded, uploaded_files

_PAPERS_BACKBONE = "The paper's own, from scratch"
router = APIRouter()


def build() -> None:
    fields, start, _ = form_view("train", _fields, "Start training")
    started = start.click(_start, fields, api_visibility="private", show_progress="hidden")
    started.then(None, js="() => { import('/ui/shell/state.js').then((page) => page.refresh()); }")


def _fields() -> list[Any]:
    methods = [(info.title, name) for name, info in METHODS.items() if info.paper_backbone]
    backbones: list[Any] = [*((title, name) for name, title in BACKBONES.items()), _PAPERS_BACKBONE]
    return [
        gr.Textbox("My checkpoint", label="Name", info="What the Classify view will call it."),
        gr.Dropdown(methods, label="Method", filterable=False),
        gr.Dropdown(
            backbones,
            label="Backbone",
            info="A pretrained one gets small adapters. You can type any other name, and Enter.",
            allow_custom_value=True,
        ),
        gr.Number(
            20_000,
            label="Budget",
            info="Image views in all. 0 runs the paper's whole schedule, which is work for a GPU.",
            precision=0,
            minimum=0,
        ),
        gr.Textbox(
            label="Split file",
            placeholder="Optional path",
            info="JSON with train, val and test lists of classes.",
        ),
        gr.Checkbox(label="Resume an interrupted run of this name"),
    ]


def _start(
    name: str,
    method: str,
    backbone: str | None,
    budget: int | None,
    split: str,
    resume: bool,
    request: gr.Request,
) -> None:
    launch = request.state.launch
    with form_event(request) as project:
        checkpoint = TrainedCheckpoint.named(method, name)
        checkpoint.check_free()
        data, within = base_data.location(project), launch.data_root
        if not data.is_relative_to(project.folder):
            data = launch.server_path(str(data))
        else:
            within = data
        named = backbone and backbone != _PAPERS_BACKBONE
        options = {
            "backbone": allowed_backbone(backbone, launch) if backbone and named else None,
            "split": launch.server_path(split) if split.strip() else None,
            "budget": budget or None,
            "resume": resume,
        }

    def work() -> None:
        base_data.train_on(project, data, within, checkpoint, **options)

    start_job(project, "train", f"Training {checkpoint.name}", work, [DEVICE])


@router.get("/overview")
def overview(project: CurrentProject) -> dict[str, Any]:
    return {
        "data": base_data.summary(project),
        "checkpoints": [
            vars(each) | {"title": METHODS[each.method].title, "bytes": each.path.stat().st_size}
            for each in trained_checkpoints()
        ],
    }


@router.post("/data/upload")
def upload_data(project: CurrentProject, upload: Text) -> dict[str, str]:
    folder = uploaded(project, upload)
    return start_job(project, "train", "Listing chips", lambda: base_data.take(project, folder))


@router.post("/data/path")
def name_data(project: CurrentProject, launch: CurrentLaunch, path: Text) -> dict[str, str]:
    source: Path = launch.server_path(path)
    return start_job(
        project, "train", "Listing chips", lambda: base_data.use(project, source, launch.data_root)
    )


@router.get("/checkpoint")
def checkpoint_file(method: str, name: str) -> FileResponse:
    path = TrainedCheckpoint.named(method, name).path
    return FileResponse(path, filename=path.name)


@router.post("/checkpoint/import")
def import_checkpoints(project: CurrentProject, upload: Text) -> dict[str, str]:
    def work() -> None:
        with uploaded_files(project, upload) as files:
            for file in files:
                import_checkpoint(file)

    return start_job(project, "train", "Importing", work)


@router.post("/checkpoint/delete")
def delete(method: Text, name: Text) -> None:
    delete_checkpoint(TrainedCheckpoint.named(method, name))
