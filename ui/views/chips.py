"""Chips: what the analyst brings, in classes and waiting to be classified."""

import base64
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel

from fsrs_core import examples, imagery
from fsrs_core.errors import ImageryError
from fsrs_core.project import Role, intake, preview, remarks

from ..shell import CurrentLaunch, CurrentProject, Text, panel, start_job
from ..uploads import uploaded

router = APIRouter()


def build() -> None:
    panel("chips/view")


@router.get("/list")
def listing(project: CurrentProject) -> dict[str, list[Any]]:
    chips = project.chips()
    return {
        "support": [
            (c.id, c.chip.name, c.training_label, c.role) for c in chips if c.training_label
        ],
        "query": [(c.id, c.chip.name) for c in chips if c.role == "query"],
    }


@router.get("/{chip_id}/thumbnail")
def thumbnail(
    project: CurrentProject, chip_id: int, size: Annotated[int, Query(ge=16, le=1024)] = 160
) -> Response:
    """The page adds the rendering's key to the address, so the browser may keep the answer."""
    picture = imagery.thumbnail(project.chip(chip_id).chip, project.rendering, size)
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(picture, media_type="image/jpeg", headers=headers)


class Addition(BaseModel):
    """Files to take in: an upload's id, or else a path on the server."""

    role: Role
    label: str | None = None
    upload: str = ""
    path: str = ""


@router.post("/add")
def add(project: CurrentProject, launch: CurrentLaunch, what: Addition) -> dict[str, str]:
    def work() -> dict[str, int]:
        if what.upload:
            return intake.add_upload(project, uploaded(project, what.upload), what.role, what.label)
        source = launch.server_path(what.path)
        return intake.add_files(project, source, what.role, what.label, launch.data_root)

    return start_job(project, "intake", "Adding chips", work)


@router.post("/example/{name}")
def example(project: CurrentProject, name: Literal["synthetic", "eurosat"]) -> dict[str, str]:
    find = examples.synthetic_example if name == "synthetic" else examples.fetch_eurosat
    return start_job(
        project, "intake", "Loading the example", lambda: intake.add_example(project, find())
    )


@router.post("/remove")
def remove(project: CurrentProject, ids: Annotated[list[int], Body(embed=True)]) -> None:
    project.remove_chips(ids)


@router.get("/report")
def report(project: CurrentProject) -> list[Any]:
    return remarks.list_remarks(project)


@router.post("/report/dismiss")
def dismiss(project: CurrentProject) -> None:
    remarks.dismiss_left_out(project)


@router.post("/classes/add")
def add_class(project: CurrentProject, name: Text) -> None:
    project.add_class(name)


@router.post("/classes/rename")
def rename_class(project: CurrentProject, name: Text, new_name: Text) -> None:
    project.rename_class(name, new_name)


@router.post("/classes/remove")
def remove_class(project: CurrentProject, name: Text) -> None:
    project.remove_class(name)


class RenderingForm(BaseModel):
    """`RenderingOptions` as typed. What is left empty is settled from the chips."""

    bands: str = ""
    other_bands: str = ""
    black: float | None = None
    white: float | None = None
    offset: float | None = None
    gamma: float | None = None

    def options(self) -> imagery.RenderingOptions:
        if self.white is None and self.black is not None:
            raise ImageryError("Give the value for white too.")
        stretch = None if self.white is None else (self.black or 0, self.white)
        bands, others = (
            imagery.parse_bands(text) if text.strip() else None
            for text in (self.bands, self.other_bands)
        )
        return imagery.RenderingOptions(
            bands=bands, other_bands=others, stretch=stretch, offset=self.offset, gamma=self.gamma
        )


@router.get("/rendering/presets")
def presets() -> list[imagery.bands.Preset]:
    return list(imagery.PRESETS.values())


@router.post("/rendering/preview")
def preview_rendering(project: CurrentProject, form: RenderingForm) -> dict[str, Any]:
    rendering, samples = preview.preview(project, form.options())
    return {
        "text": rendering.describe(),
        "band_count": rendering.band_count,
        "samples": [
            {
                "role": stored.role,
                "name": stored.chip.name,
                "note": note,
                "picture": picture
                and f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}",
            }
            for stored, picture, note in samples
        ],
    }


@router.post("/rendering/adopt")
def adopt_rendering(project: CurrentProject, form: RenderingForm) -> dict[str, str]:
    options = form.options()
    return start_job(project, "intake", "Applying", lambda: preview.adopt(project, options))
