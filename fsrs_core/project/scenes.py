"""The scene that a project has open, and the analyst's choices about it."""

import hashlib
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import shapely
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from fsrs_core.errors import ImageryError
from fsrs_core.examples import Example
from fsrs_core.imagery import Chip, PixelWindow, RenderingOptions, fingerprint, release_files
from fsrs_core.imagery.sidecars import find_sidecars, is_image, is_litter
from fsrs_core.mapping.grid import Size
from fsrs_core.mapping.planning import matched_size
from fsrs_core.mapping.scene import Scene
from fsrs_core.mapping.tiles import Pyramid, scene_rendering
from fsrs_core.progress import report
from fsrs_core.project.database import ProjectError
from fsrs_core.project.store import Project

FIRST_SIZE = Size(64, 64)
_COPIES, _TILES = "scenes", ".tiles"
changing = threading.RLock()
"""Held while a stored value is read, changed and written back."""


class _Source(BaseModel):
    """`id` is a hash of the content. `file` is the project's copy, unless it is read in place."""

    id: Annotated[str, Field(pattern="^[0-9a-f]+$")]
    name: str
    file: str | None
    is_example: bool = False


class SceneSettings(BaseModel):
    """Kept for each scene, so that opening it again brings them back.

    Attributes:
        size: of chips and windows; None to match the chips that the project has.
        detail: how many cells there are to a window's side.
        area: the area of interest in the scene's pixels, as WKT.
        marks: by chip id, where the chips that were cut from the scene lie.
    """

    model_config = ConfigDict(frozen=True)

    size: tuple[PositiveInt, PositiveInt] | None = None
    unit: Literal["px", "m"] = "px"
    detail: Literal[1, 2, 4] = 1
    area: str | None = None
    area_name: str = ""
    show_unfamiliar: bool = True
    marks: dict[int, PixelWindow] = {}


@dataclass(frozen=True)
class OpenScene:
    """A project's scene, ready to read."""

    project: Project
    id: str
    scene: Scene
    is_example: bool = False

    @property
    def settings(self) -> SceneSettings:
        return SceneSettings.model_validate(self.project.state(f"scene.{self.id}", {}))

    def update(self, **changes: Any) -> None:
        with changing:
            settings = SceneSettings.model_validate(dict(self.settings) | changes)
            self.project.set_state(f"scene.{self.id}", settings.model_dump(mode="json"))

    @property
    def size(self) -> Size:
        """The analyst's choice, or else the ground that the project's chips cover."""
        if chosen := self.settings.size:
            return Size(*chosen)
        rendering = self.project.rendering
        return matched_size(self.scene, rendering) if rendering else FIRST_SIZE

    @property
    def area(self) -> shapely.Geometry | None:
        return shapely.from_wkt(self.settings.area)

    def set_area(self, area: shapely.Geometry | None, name: str = "") -> None:
        if area is not None and not (area := area & shapely.box(0, 0, *self.scene.size)).area:
            raise ProjectError("That area lies outside the scene.")
        self.update(area=area and area.wkt, area_name=name)

    @property
    def pyramid(self) -> Pyramid:
        """In the project's choice of bands and stretch, where the scene has those bands."""
        return _pyramid(self, self.project.settings.rendering)


def open_path(project: Project, path: Path) -> None:
    """Open a scene where it lies. It is not copied."""
    _switch(project, _examine(project, path), path, file=None)


def images_in(upload: Path) -> list[Path]:
    names = [path.relative_to(upload).as_posix() for path in upload.rglob("*") if path.is_file()]
    return [upload / name for name in names if is_image(name) and not is_litter(name)]


def open_upload(project: Project, upload: Path) -> list[str]:
    """Open the one image of a drop, which is moved into the project with its sidecars.

    Returns the names of the other files, which are not used.
    """
    images = images_in(upload)
    if len(images) != 1:
        found = f"{len(images)} images" if images else "no image"
        raise ProjectError(f"A scene is one image, such as a GeoTIFF, but the drop holds {found}.")
    _take_in(project, images[0], shutil.move)
    left = [path.relative_to(upload) for path in upload.rglob("*") if path.is_file()]
    return sorted(path.name for path in left if not is_litter(path.as_posix()))


def add_example_scene(project: Project, example: Example, instead: bool = False) -> None:
    """Open the example's scene, if it has one; in place of the analyst's own only if `instead`."""
    if example.scene and (instead or not project.state("scene")):
        _take_in(project, example.scene, shutil.copyfile, is_example=True)


def current_scene(project: Project, resolve: Callable[[str], Path] = Path) -> OpenScene | None:
    """`resolve` checks that a path outside the project may still be read."""
    if (stored := project.state("scene")) is None:
        return None
    source = _Source.model_validate(stored)
    if source.file:
        path = project.file(source.file)
    else:
        typed, stamp = project.state("local.scene", (None, None))
        if not typed or _stamp(path := resolve(typed)) != stamp:
            raise ProjectError(
                f"{source.name} has changed or is not on this machine. Open it again."
            )
    return OpenScene(project, source.id, _scene(path, source.id, source.name), source.is_example)


def _examine(project: Project, path: Path) -> OpenScene:
    """All that can fail, before anything is replaced."""
    report("Reading the scene", 0, 0)
    scene = Scene.open(path)
    opened = OpenScene(project, fingerprint(Chip(path, path.name))[:16], scene)
    opened.pyramid.prepare()
    return opened


def _take_in(
    project: Project, path: Path, bring: Callable[[Path, Path], object], is_example: bool = False
) -> None:
    opened = _examine(project, path)
    copy = project.directory(_COPIES) / f"{opened.id}{path.suffix}"
    release_files()
    for file in filter(None, [*find_sidecars(path), path]):
        bring(file, copy.with_name(opened.id + file.name[len(path.stem) :]))
    _switch(project, replace(opened, is_example=is_example), copy, project.relative(copy))


def _switch(project: Project, opened: OpenScene, path: Path, file: str | None) -> None:
    """The last scene's copy and tiles go. Its chips, map and sample stay."""
    source = _Source(id=opened.id, name=opened.scene.name, file=file, is_example=opened.is_example)
    project.set_state("local.scene", None if file else (str(path), _stamp(path)))
    project.set_state("scene", source.model_dump())
    release_files()
    for old in (*project.file(_COPIES).glob("*"), *project.file(_TILES).glob("*")):
        if not old.name.startswith(opened.id):
            shutil.rmtree(old) if old.is_dir() else old.unlink()


def _stamp(path: Path) -> list[int]:
    files = filter(None, [path, *find_sidecars(path)])
    return [part for file in files for part in (file.stat().st_size, file.stat().st_mtime_ns)]


@lru_cache(maxsize=8)
def _scene(path: Path, content: str, name: str) -> Scene:
    try:
        return replace(Scene.open(path), name=name)
    except ImageryError as error:
        raise ProjectError(f"{name} can no longer be read. Open it again.") from error


@lru_cache(maxsize=8)
def _pyramid(opened: OpenScene, options: RenderingOptions) -> Pyramid:
    look = hashlib.sha256(repr(options).encode()).hexdigest()[:8]
    folder = opened.project.file(f"{_TILES}/{opened.id}-{look}")
    return Pyramid(opened.scene, scene_rendering(opened.scene, options), folder)
