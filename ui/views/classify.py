"""Classify: pick a method, run it, and compare the methods on the analyst's own chips."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

import gradio as gr
from fastapi import APIRouter, Body

from fsrs_core import project as projects
from fsrs_core.backbones import DEFAULT_BACKBONE
from fsrs_core.methods import DEFAULT_METHOD, METHODS, method_info
from fsrs_core.project import DEVICE, Project, ProjectError, comparing
from fsrs_core.project.classifying import int8_is_worth_offering
from fsrs_core.project.trained import TrainedCheckpoint, trained_checkpoints

from ..forms import BACKBONES, IN_TURN, SHOW_JOBS, allowed_backbone, form_event, form_view
from ..launch import Launch
from ..shell import JOBS, CurrentLaunch, CurrentProject, Text, start_job

_SUREST_SHOWN = 5
router = APIRouter()


def build() -> None:
    fields, start, outcome = form_view("classify", _fields, "Classify")
    for name, field in fields.items():
        field.input(_saver(name), field, **IN_TURN)
    outcome.change(_catch_up, list(fields.values()), list(fields.values()), **IN_TURN)
    start.click(_press_classify, **IN_TURN).then(None, js=SHOW_JOBS)


def _fields() -> dict[str, Any]:
    """The form's components, by the name of the setting that each one edits."""
    fields: dict[str, Any] = {
        "method": gr.Radio(
            _method_choices(), value=DEFAULT_METHOD, label="Method", elem_classes="method-picker"
        ),
        "finetune": gr.Checkbox(label="Fine-tune on my chips (a minute or two)"),
    }
    with gr.Accordion("Expert settings", open=False):
        fields["backbone"] = gr.Dropdown(
            [(title, name) for name, title in BACKBONES.items()],
            label="Backbone",
            info="Or type any open_clip or timm model, or the path of a weights file, and Enter.",
            allow_custom_value=True,
        )
        with gr.Row():
            narrow: dict[str, Any] = {"min_width": 100, "filterable": False}
            fields["device"] = gr.Dropdown(["auto", "cpu", "cuda", "mps"], label="Device", **narrow)
            fields["precision"] = gr.Dropdown(["auto", "fp32", "int8"], label="Precision", **narrow)
            fields["seed"] = gr.Number(
                0, label="Seed", precision=0, minimum=0, maximum=2**31, min_width=80
            )
    return fields


def _method_choices() -> list[tuple[str, str]]:
    """A trained checkpoint's value is `method/name`."""
    return [(f"{info.title}\n{info.summary}", name) for name, info in METHODS.items()] + [
        (f"{each.name}\n{METHODS[each.method].title}, trained here.", f"{each.method}/{each.name}")
        for each in trained_checkpoints()
    ]


def _catch_up(request: gr.Request, *shown: Any) -> list[Any]:
    """Set only the fields that differ from the project, so that a late answer undoes no click."""
    with form_event(request) as project:
        settings = project.settings
    picked = {str(each.path): f"{each.method}/{each.name}" for each in trained_checkpoints()}
    stored: list[tuple[Any, dict[str, Any]]] = [
        (picked.get(settings.checkpoint or "", settings.method), {"choices": _method_choices()}),
        (settings.finetune, {}),
        (settings.backbone or DEFAULT_BACKBONE, {"interactive": settings.checkpoint is None}),
        (settings.device, {}),
        (settings.precision, {}),
        (settings.seed, {}),
    ]
    return [
        gr.update(**options) if value == old else gr.update(value=value, **options)
        for (value, options), old in zip(stored, shown, strict=True)
    ]


def _saver(name: str) -> Callable[[Any, gr.Request], None]:
    def save(value: Any, request: gr.Request) -> None:
        with form_event(request) as project:
            project.update_settings(**_changes(name, value, request.state.launch))

    return save


def _changes(name: str, value: Any, launch: Launch) -> dict[str, Any]:
    if name == "method":
        method, _, trained = value.partition("/")
        method_info(method)
        path = str(TrainedCheckpoint.named(method, trained).path) if trained else None
        return {"method": method, "checkpoint": path}
    if name == "backbone":
        chosen = allowed_backbone(value or DEFAULT_BACKBONE, launch)
        return {"backbone": None if chosen == DEFAULT_BACKBONE else chosen}
    return {} if value is None else {name: value}


def _press_classify(request: gr.Request) -> None:
    with form_event(request) as project:
        start(project)


@router.post("/start")
def start(project: CurrentProject) -> dict[str, str]:
    def work() -> None:
        projects.classify(project)

    for job in JOBS.of(project.id):
        if job.kind == "classify" and job.state in ("waiting", "running") and not job.cancelling:
            raise ProjectError(f"{job.title} is under way. Wait for it, or cancel it.")
    if project.settings.finetune:
        return start_job(project, "classify", "Fine-tuning", work, [DEVICE])
    return start_job(project, "classify", "Classifying", work)


@router.post("/choose/{name}")
def choose(project: CurrentProject, name: str, value: Text, launch: CurrentLaunch) -> None:
    """Take up an offer that the view makes, as if it had been picked in the form."""
    if name in ("method", "precision", "backbone"):
        project.update_settings(**_changes(name, value, launch))


@router.post("/describe")
def describe(project: CurrentProject, name: Text, description: Text) -> None:
    project.describe_class(name, description)


@router.post("/compare")
def compare(project: CurrentProject, finetune: Annotated[bool, Body(embed=True)]) -> dict[str, str]:
    def work() -> None:
        comparing.compare_methods(project, finetune=finetune)

    return start_job(project, "compare", "Comparing methods", work, [DEVICE] if finetune else [])


@router.get("/outcome")
def outcome(project: CurrentProject) -> dict[str, Any]:
    return {
        "titles": {name: info.title for name, info in METHODS.items()},
        "comparison": comparing.last_comparison(project),
        "offer_int8": int8_is_worth_offering(project),
        **_tally(project),
    }


def _tally(project: Project) -> dict[str, Any]:
    if (results := projects.load_results(project)) is None:
        return {}
    predictions = results.predictions
    members: dict[str, list[int]] = {name: [] for name in predictions.classes}
    for row in (-predictions.confidence).argsort():
        if label := predictions.labels[row]:
            members.setdefault(label, []).append(results.ids[row])
    return {
        "labels": [(name, len(ids), ids[:_SUREST_SHOWN]) for name, ids in members.items()],
        "statuses": Counter(predictions.status),
    }
