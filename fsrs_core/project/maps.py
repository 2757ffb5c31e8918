"""A project's map of its scene: making it, keeping it, and checking it against a sample."""

import uuid
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import shapely
from pydantic import BaseModel, ConfigDict

from fsrs_core.imagery import Chip
from fsrs_core.mapping.classifying import map_scene, reading_note, sketch_scene
from fsrs_core.mapping.classmap import ClassMap
from fsrs_core.mapping.grid import Grid, Size
from fsrs_core.mapping.planning import lay_grid
from fsrs_core.mapping.sampling import Sample, draw_sample
from fsrs_core.project.classifying import check_classes, classify, load_model, refit
from fsrs_core.project.database import ProjectError
from fsrs_core.project.marks import list_marks
from fsrs_core.project.overview import overview
from fsrs_core.project.scenes import OpenScene, changing
from fsrs_core.project.store import Project

if TYPE_CHECKING:
    from fsrs_core.classifier import FewShotClassifier

_DRAFTS_KEPT = 8


class MapRecord(BaseModel):
    """How a map came about. `run` is the model's, and `area` is WKT in the scene's pixels."""

    model_config = ConfigDict(frozen=True)

    id: str
    run: str
    colours: list[str]
    area: str | None
    is_preview: bool = False
    note: str = ""


class StoredSample(BaseModel):
    """`classes` holds names and colours as they were: a later renaming must not make errors."""

    map: str
    classes: dict[str, str]
    sample: Sample


@dataclass(frozen=True)
class ProjectMap:
    """A map with its classes under their present names, where its model is still the project's."""

    record: MapRecord
    cells: ClassMap

    @property
    def colours(self) -> dict[str, str]:
        return dict(zip(self.cells.classes, self.record.colours, strict=True))


# Previews and unfinished maps. Neither ever replaces a finished map on disk.
_drafts: dict[OpenScene, ProjectMap] = {}


def chosen_grid(opened: OpenScene) -> Grid:
    size, detail = opened.size, opened.settings.detail
    return lay_grid(opened.scene, size, Size(*(max(1, side // detail) for side in size)))


def make_map(opened: OpenScene) -> None:
    """Map the area of interest, with a model that is first brought up to date."""
    _make(opened, chosen_grid(opened), opened.area, is_preview=False)


def preview_map(opened: OpenScene, view: shapely.Polygon) -> None:
    """Map the visible part, in cells large enough that it is soon done."""
    area = view & shapely.box(0, 0, *opened.scene.size)
    if not area.area:
        raise ProjectError("None of the scene is in view. Move it back in, and try again.")
    _make(opened, chosen_grid(opened), area, is_preview=True)


def remake_map(opened: OpenScene) -> None:
    """The map on show again, after a correction. Its windows' features come from the cache."""
    if shown := shown_map(opened):
        record = shown.record
        _make(opened, shown.cells.grid, shapely.from_wkt(record.area), record.is_preview)


def shown_map(opened: OpenScene) -> ProjectMap | None:
    """The preview or the map under way if there is one, else the finished map."""
    draft = _drafts.get(opened)
    return _as_shown(opened, draft) if draft else finished_map(opened)


def drop_draft(opened: OpenScene) -> None:
    _drafts.pop(opened, None)


def finished_map(opened: OpenScene) -> ProjectMap | None:
    stored = opened.project.state(f"map.{opened.id}")
    return stored and _as_shown(opened, _load(opened, MapRecord.model_validate(stored)))


def require_map(opened: OpenScene) -> ProjectMap:
    if (found := finished_map(opened)) is None:
        raise ProjectError("There is no finished map yet. Map the scene first.")
    return found


def window_at(opened: OpenScene, x: float, y: float, label: str | None = None) -> Chip:
    """What the model saw of the cell at a pixel position, in the map on show."""
    shown = shown_map(opened) or require_map(opened)
    if (cell := shown.cells.grid.cell_at(x, y)) is None:
        raise ProjectError("That is outside the scene.")
    return opened.scene.chip(shown.cells.grid.window(cell), label)


def is_current(opened: OpenScene, record: MapRecord) -> bool:
    """Whether the map has learnt from the labels as they now are."""
    summary = overview(opened.project)
    return bool(summary.run and summary.run["id"] == record.run and not summary.stale)


def start_sample(opened: OpenScene, size: int) -> None:
    """Draw a new sample in place of the last. A fixed seed would favour corrected errors."""
    project, mapped = opened.project, require_map(opened)
    if not is_current(opened, mapped.record):
        raise ProjectError("The labels have changed since the map was made. Update the map first.")
    training = [opened.scene.chip(mark.window) for mark in list_marks(opened)]
    training += [stored.chip for stored in project.support()]
    sample = draw_sample(mapped.cells, training, size)
    stored = StoredSample(map=mapped.record.id, classes=project.colours(), sample=sample)
    project.set_state(f"sample.{opened.id}", stored.model_dump(mode="json"))


def load_sample(opened: OpenScene) -> StoredSample | None:
    stored = opened.project.state(f"sample.{opened.id}")
    return stored and StoredSample.model_validate(stored)


def require_sample(opened: OpenScene) -> StoredSample:
    if (stored := load_sample(opened)) is None:
        raise ProjectError("There is no sample yet. Draw one first.")
    return stored


def label_sample(opened: OpenScene, index: int, label: str) -> None:
    """Note a sample cell's true class. No model ever learns from it."""
    with changing:
        stored = require_sample(opened)
        if not 0 <= index < len(stored.sample.cells) or not label.strip():
            raise ProjectError("That cell is no longer in the sample.")
        stored.sample.cells[index].true = label.strip()
        opened.project.set_state(f"sample.{opened.id}", stored.model_dump(mode="json"))


def _make(opened: OpenScene, grid: Grid, area: shapely.Geometry | None, is_preview: bool) -> None:
    project = opened.project
    run_id, model = _fitted_model(project)
    colours = project.colours()
    record = MapRecord(
        id=uuid.uuid4().hex[:12],
        run=run_id,
        colours=[colours[name] for name in model.classes],
        area=area and area.wkt,
        is_preview=is_preview,
    )

    def show(growing: ClassMap) -> None:
        _drafts[opened] = ProjectMap(record, growing)
        for oldest in list(_drafts)[:-_DRAFTS_KEPT]:
            drop_draft(oldest)

    if is_preview:
        sketch_scene(model, opened.scene, grid, area, on_start=show)
        return
    cells = map_scene(model, opened.scene, grid, area, on_start=show)
    record = record.model_copy(update={"note": reading_note(cells, model.rendering)})
    if not cells.labels.any():
        drop_draft(opened)
        raise ProjectError(record.note)
    cells.save(path := _map_file(opened, record))
    project.set_state(f"map.{opened.id}", record.model_dump())
    drop_draft(opened)
    for old in set(path.parent.glob(f"{opened.id}-*")) - {path}:
        old.unlink()


def _fitted_model(project: Project) -> "tuple[str, FewShotClassifier]":
    """A refit keeps the rendering, and so the cached features; new settings or chips can't."""
    check_classes(project)
    run, support = project.run, {stored.id for stored in project.support()}
    if run is None or run.settings != project.settings or support.isdisjoint(run.support):
        run = classify(project)
    elif overview(project).stale:
        run = refit(project)
    return run.id, load_model(project)


def _as_shown(opened: OpenScene, stored: ProjectMap) -> ProjectMap:
    run, cells = opened.project.run, stored.cells
    if run and run.id == stored.record.run:
        cells = replace(cells, classes=run.classes)
    return replace(
        stored, cells=cells if opened.settings.show_unfamiliar else cells.with_best_labels()
    )


def _map_file(opened: OpenScene, record: MapRecord) -> Path:
    return opened.project.file(f"maps/{opened.id}-{record.id}.npz")


def _load(opened: OpenScene, record: MapRecord) -> ProjectMap:
    return ProjectMap(record, _load_cells(_map_file(opened, record), opened))


@lru_cache(maxsize=4)
def _load_cells(path: Path, opened: OpenScene) -> ClassMap:
    return ClassMap.load(path, opened.scene)
