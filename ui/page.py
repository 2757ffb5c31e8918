"""The page: its tabs, its theme and the files that it loads."""

from importlib import import_module
from importlib.resources import files
from pathlib import Path
from types import ModuleType

import gradio as gr
from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from .shell import panel

STATIC = Path(__file__).parent / "static"
# The script is inline, as tabs can be clicked before the page's modules have loaded.
HEAD = f"""
<link rel="stylesheet" href="/ui/shell/page.css"><link rel="stylesheet" href="/ui/views.css">
<script>{(STATIC / "shell" / "address.js").read_text("utf-8")}</script>
"""
_STEPS = ("chips", "classify", "inspect", "map", "export")
_EXTRAS = ("train", "projects")

router = APIRouter()


def views() -> dict[str, ModuleType]:
    return {name: import_module(f".views.{name}", __package__) for name in (*_STEPS, *_EXTRAS)}


def build_page() -> gr.Blocks:
    with gr.Blocks(title="FSRS Workbench", analytics_enabled=False, fill_width=True) as page:
        panel("shell/frame", elem_id="frame")
        with gr.Tabs(elem_id="views", overflow_behavior="wrap"):
            for name, view in views().items():
                step = name in _STEPS
                with gr.Tab(name.title(), id=name, alignment="left" if step else "right"):
                    view.build()
    return page


def theme() -> gr.themes.Base:
    """Gradio's own components, dressed in the tokens of `shell/page.css`."""
    tokens = {
        "body_text_color": "var(--text)",
        "body_text_color_subdued": "var(--muted)",
        "background_fill_primary": "var(--surface)",
        "background_fill_secondary": "var(--sunken)",
        "block_background_fill": "var(--surface)",
        "block_title_text_color": "var(--text)",
        "block_info_text_color": "var(--muted)",
        "border_color_primary": "var(--line)",
        "border_color_accent": "var(--accent)",
        "color_accent_soft": "var(--accent-soft)",
        "input_background_fill": "var(--surface)",
        "input_border_color": "var(--line-strong)",
        "input_border_color_focus": "var(--accent)",
        "checkbox_background_color": "var(--surface)",
        "checkbox_background_color_selected": "var(--accent)",
        "checkbox_border_color": "var(--muted)",
        "checkbox_border_color_hover": "var(--accent)",
        "checkbox_border_color_focus": "var(--accent)",
        "input_placeholder_color": "var(--muted)",
        "checkbox_border_color_selected": "var(--accent)",
        "button_primary_background_fill": "var(--accent)",
        "button_primary_background_fill_hover": "var(--accent-strong)",
        "button_primary_text_color": "var(--on-accent)",
    }
    both_modes = tokens | {f"{name}_dark": value for name, value in tokens.items()}
    # Gradio's copy of the semi-bold weight has no Latin letters.
    font = (gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif")
    return gr.themes.Base(primary_hue="teal", neutral_hue="slate", font=font).set(
        **both_modes,
        body_background_fill="#f5f6f8",
        body_background_fill_dark="#0f1318",
        color_accent="var(--accent)",
        input_border_width="1px",
        checkbox_border_width="1px",
        checkbox_border_width_dark="1px",
        input_border_width_dark="1px",
        input_radius="8px",
        input_padding="7px 10px",
        button_border_width="0",
        block_title_text_weight="600",
    )


@router.get("/views.css")
def view_styles() -> Response:
    """Every style sheet but the page's, confined to panels and ranked above Gradio's resets."""
    sheets = sorted(STATIC.glob("*/*.css"), key=lambda path: (path.parent.name != "shell", path))
    rules = "\n".join(path.read_text("utf-8") for path in sheets if path.name != "page.css")
    return Response(f":is(.fsrs, #fsrs) {{\n{rules}\n}}", media_type="text/css")


@router.get("/plotly.js")
def plotly_script() -> FileResponse:
    return FileResponse(str(files("plotly") / "package_data" / "plotly.min.js"))
