"""Chips: what the analyst brings, in classes and waiting to be classified."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from fsrs_core import imagery

from ..shell import CurrentProject, panel

router = APIRouter()


def build() -> None:
    panel("chips/view")


@router.get("/{chip_id}/thumbnail")
def thumbnail(
    project: CurrentProject, chip_id: int, size: Annotated[int, Query(ge=16, le=1024)] = 160
) -> Response:
    """The page adds the rendering's key to the address, so the browser may keep the answer."""
    picture = imagery.thumbnail(project.chip(chip_id).chip, project.rendering, size)
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(picture, media_type="image/jpeg", headers=headers)
