"""What the views' Gradio forms share."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import gradio as gr

from fsrs_core.backbones import DEFAULT_BACKBONE, OFFLINE
from fsrs_core.errors import FsrsError
from fsrs_core.project import Project, open_project

from .launch import Launch
from .shell import panel

T = TypeVar("T")
BACKBONES = {
    DEFAULT_BACKBONE: "CLIP ViT-B/32",
    "hf-hub:timm/vit_base_patch16_clip_224.openai": "CLIP ViT-B/16 (four times slower)",
    "vit_small_patch14_dinov2.lvd142m": "DINOv2 ViT-S/14",
    "resnet18.a1_in1k": "ResNet-18",
}


def form_view(view: str, fields: Callable[[], T], action: str) -> tuple[T, gr.Button, gr.HTML]:
    """Lay out a form with its one button, and the view's panel beside it."""
    with gr.Row(elem_classes="form-view"):
        with gr.Column(elem_classes="form-card", elem_id=f"{view}-form", scale=0, min_width=520):
            with gr.Column(elem_classes="form-fields"):
                made = fields()
            button = gr.Button(action, variant="primary")
        return made, button, panel(f"{view}/view", scale=1)


@contextmanager
def form_event(request: gr.Request) -> Iterator[Project]:
    """Yield the tab's project, and show an `FsrsError` as text in Gradio's toast."""
    try:
        yield open_project(request.query_params.get("project", ""))
    except FsrsError as error:
        message = html.escape(str(error))
        raise gr.Error(message, title="Not done", duration=20, print_exception=False) from error


def allowed_backbone(name: str, launch: Launch) -> str:
    """On a shared server a user gets the listed backbones, or a file under the data root."""
    name = name.strip()
    if launch.private or name in (*BACKBONES, OFFLINE, launch.backbone):
        return name
    return str(launch.server_path(name))
