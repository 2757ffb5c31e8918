"""Classify: pick a method, run it, and compare the methods on the analyst's own chips."""

from collections import Counter
from typing import Annotated, Any, Literal

import gradio as gr
from fastapi import APIRouter, Body

from fsrs_core import project as projects
from fsrs_core.backbones import DEFAULT_BACKBONE, OFFLINE
from fsrs_core.methods import DEFAULT_METHOD, METHODS, method_info
from fsrs_core.project import DEVICE, Project, ProjectError, comparing
from fsrs_core.project.classifying import int8_is_worth_offering
from fsrs_core.project.trained import TrainedCheckpoint, trained_checkpoints

from ..forms import BACKBONES, allowed_backbone, form_view
from ..launch import Launch
from ..shell import JOBS, CurrentLaunch, CurrentProject, Text, start_job

Field = Literal["method", "finetune", "backbone", "device", "precision", "seed"]
Value = Annotated[str | bool | float, Body(embed=True)]
_OFFLINE_TITLE = "Offline (no download, less accurate)"
_SUREST_SHOWN = 5
router = APIRouter()


def build() -> None:
    fields, start, outcome = form_view("classify", _fields, "Classify")
    script, every = "import('/ui/classify/form.js').then", list(fields.values())
    for name, field in fields.items():
        # A number is not whole until it has been typed to the end.
        edits = [field.blur, field.submit] if isinstance(field, gr.Number) else [field.input]
        gr.on(edits, None, field, js=f"(value) => {{ {script}((f) => f.save('{name}', value)); }}")
    outcome.change(None, every, every, js=f"(...shown) => {script}((f) => f.catchUp(shown))")
    start.click(None, js=f"() => {{ {script}((f) => f.classify()); }}")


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
            [*((title, name) for name, title in BACKBONES.items()), (_OFFLINE_TITLE, OFFLINE)],
            label="Backbone",
            info="Choose one, or type a model's name or a weights file's path and press Enter.",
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


@router.get("/form")
def form(project: CurrentProject) -> list[dict[str, Any]]:
    """What each of the fields should show, in their order."""
    settings = project.settings
    picked = {str(each.path): f"{each.method}/{each.name}" for each in trained_checkpoints()}
    method = picked.get(settings.checkpoint or "", settings.method)
    return [
        {"value": method, "choices": _method_choices()},
        {"value": settings.finetune},
        {"value": settings.backbone or DEFAULT_BACKBONE, "interactive": not settings.checkpoint},
        {"value": settings.device},
        {"value": settings.precision},
        {"value": settings.seed},
    ]


@router.post("/choose/{name}")
def choose(project: CurrentProject, name: Field, value: Value, launch: CurrentLaunch) -> None:
    """Store an edit of the form, or an offer that was taken up."""
    project.update_settings(**_changes(name, value, launch))


def _changes(name: str, value: Any, launch: Launch) -> dict[str, Any]:
    if name == "method":
        method, _, trained = str(value).partition("/")
        method_info(method)
        path = str(TrainedCheckpoint.named(method, trained).path) if trained else None
        return {"method": method, "checkpoint": path}
    if name == "backbone":
        chosen = allowed_backbone(str(value or DEFAULT_BACKBONE), launch)
        return {"backbone": None if chosen == DEFAULT_BACKBONE else chosen}
    return {name: value}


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
