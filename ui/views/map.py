"""Map: open a scene, label it, map it, and check the map."""

import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

import shapely
from fastapi import APIRouter, Body, Depends, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, PositiveFloat

from fsrs_core.errors import FsrsError
from fsrs_core.examples import synthetic_example
from fsrs_core.explain import pictures
from fsrs_core.mapping.features import ChoiceNeeded
from fsrs_core.mapping.sampling import MAX_SAMPLE, assess_map
from fsrs_core.project import ProjectError, intake, load_model, map_summary, maps, marks, scenes
from fsrs_core.project.scenes import OpenScene

from ..shell import CurrentLaunch, CurrentProject, Text, download, panel, start_job
from ..uploads import uploaded

router = APIRouter()
Started = dict[str, str]
Bounds = Annotated[tuple[float, float, float, float], Body(embed=True)]
_REMARKS_SENT = 200


def build() -> None:
    panel("map/view")


def scene_of(project: CurrentProject, launch: CurrentLaunch) -> OpenScene:
    if (opened := scenes.current_scene(project, launch.server_path)) is None:
        raise ProjectError("There is no scene yet. Open one under Map.")
    return opened


CurrentScene = Annotated[OpenScene, Depends(scene_of)]


class Source(BaseModel):
    """An upload or a typed path; with neither, the example. The rest say how to read features."""

    upload: str | None = None
    path: str | None = None
    field: str | None = None
    layer: str | None = None
    crs: str | None = None


class Click(BaseModel):
    x: float
    y: float
    label: str


class ChipSize(BaseModel):
    side: PositiveFloat
    unit: Literal["px", "m"]


class Choices(BaseModel):
    unit: Literal["px", "m"] | None = None
    detail: Literal[1, 2, 4] | None = None
    show_unfamiliar: bool | None = None


@router.get("/state")
def state(project: CurrentProject, launch: CurrentLaunch) -> dict[str, Any]:
    try:
        opened = scenes.current_scene(project, launch.server_path)
        return map_summary.summarise(opened) if opened else {}
    except FsrsError as error:
        return {"problem": str(error)}


@router.post("/open")
def open_scene(project: CurrentProject, launch: CurrentLaunch, source: Source) -> Started:
    def work() -> list[str]:
        if source.upload:
            with intake.unpacked(folder := uploaded(project, source.upload)):
                return scenes.open_upload(project, folder)
        if source.path:
            scenes.open_path(project, launch.server_path(source.path))
        else:
            scenes.add_example_scene(project, synthetic_example(), instead=True)
        return []

    return start_job(project, "scene", "Opening the scene", work)


@router.get("/drop")
def sort_drop(project: CurrentProject, upload: str) -> dict[str, bool]:
    """What is dropped on an open scene is another scene, or else features."""
    return {"is_scene": bool(scenes.images_in(uploaded(project, upload)))}


@router.get("/tiles/{level}/{col}/{row}")
def tile(opened: CurrentScene, level: int, col: int, row: int) -> Response:
    # The address also carries a key that changes with the scene and its look.
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(opened.pyramid.tile(level, col, row), media_type="image/webp", headers=headers)


@router.post("/mark")
def mark(opened: CurrentScene, click: Click) -> None:
    marks.mark_point(opened, click.x, click.y, click.label)


@router.post("/size")
def resize(opened: CurrentScene, chosen: ChipSize) -> Started:
    size = opened.scene.window_size(chosen.side, chosen.unit)
    return start_job(
        opened.project, "scene", "Resizing chips", lambda: marks.resize_marks(opened, size)
    )


@router.post("/choose")
def choose(opened: CurrentScene, choices: Choices) -> None:
    opened.update(**choices.model_dump(exclude_none=True))


@router.post("/features/{use}")
def features(opened: CurrentScene, use: Literal["labels", "area"], source: Source) -> Started:
    """The job answers with `ask` where the file can be read in several ways, and is sent again."""
    folder = uploaded(opened.project, source.upload) if source.upload else None

    def read() -> dict[str, Any]:
        from fsrs_core.mapping.vector_files import read_features

        found = read_features(folder or str(synthetic_example().points), source.layer, source.crs)
        if use == "area":
            opened.set_area(found.area_on(opened.scene), found.name)
            return {}
        added, remarks = marks.mark_features(opened, found, source.field)
        listed = [(remark.name, remark.reason) for remark in remarks[:_REMARKS_SENT]]
        return {"added": added, "skipped": len(remarks), "remarks": listed}

    def work() -> dict[str, Any]:
        try:
            outcome = read()
        except ChoiceNeeded as unclear:
            return {"ask": unclear.option, "problem": unclear.problem, "choices": unclear.choices}
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
        return outcome

    return start_job(opened.project, "scene", "Reading features", work)


@router.post("/area")
def set_area(opened: CurrentScene, bounds: Bounds) -> None:
    opened.set_area(shapely.box(*map(round, bounds)), "Drawn box")


@router.post("/area/clear")
def clear_area(opened: CurrentScene) -> None:
    opened.set_area(None)


@router.post("/run")
def run(opened: CurrentScene) -> Started:
    return start_job(opened.project, "map", "Mapping the scene", lambda: maps.make_map(opened))


@router.post("/preview")
def preview(opened: CurrentScene, bounds: Bounds) -> Started:
    view = shapely.box(*map(round, bounds))
    return start_job(opened.project, "map", "Previewing", lambda: maps.preview_map(opened, view))


@router.post("/update")
def update(opened: CurrentScene) -> Started:
    return start_job(opened.project, "map", "Updating the map", lambda: maps.remake_map(opened))


@router.post("/draft/close")
def close_draft(opened: CurrentScene) -> None:
    maps.drop_draft(opened)


@router.get("/layer")
def layer(opened: CurrentScene) -> Response:
    return Response(map_summary.packed_cells(opened), media_type="application/octet-stream")


@router.get("/cell")
def cell(opened: CurrentScene, x: float, y: float, label: str | None = None) -> dict[str, Any]:
    from fsrs_core.explain import explain

    chip = maps.window_at(opened, x, y)
    traced = explain(model := load_model(opened.project), chip)
    scores = sorted(((traced.probability(name), name) for name in model.classes), reverse=True)
    return {
        "window": chip.window,
        "picture": pictures.data_url(pictures.chip_picture(traced.rgb, 448)),
        "heat": pictures.data_url(pictures.heat_layer(traced.heat(label))),
        "scores": [(name, share) for share, name in scores],
    }


@router.post("/correct")
def correct(opened: CurrentScene, click: Click) -> None:
    chip = maps.window_at(opened, click.x, click.y, click.label)
    marks.add_marks(opened, [chip], opened.size)


@router.post("/take-back")
def take_back(opened: CurrentScene, chip: Annotated[int, Body(embed=True)]) -> None:
    marks.take_back(opened, chip)


@router.post("/sample")
def draw_sample(
    opened: CurrentScene, size: Annotated[int, Body(embed=True, ge=10, le=MAX_SAMPLE)]
) -> None:
    maps.start_sample(opened, size)


@router.post("/sample/{index}")
def label_sample(opened: CurrentScene, index: int, label: Text) -> None:
    maps.label_sample(opened, index, label)


@router.get("/files")
def files(opened: CurrentScene) -> FileResponse:
    from fsrs_core.export.bundle import write_map_zip

    mapped, name = maps.require_map(opened), f"{Path(opened.scene.name).stem}_map.zip"
    return download(name, lambda path: write_map_zip(mapped.cells, path, mapped.colours))


@router.get("/accuracy")
def accuracy(opened: CurrentScene) -> FileResponse:
    from fsrs_core.export.tables import accuracy_table
    from fsrs_core.spreadsheet import write_csv

    table = accuracy_table(assess_map(maps.require_sample(opened).sample))
    return download("map_accuracy.csv", lambda path: write_csv([table], path))
