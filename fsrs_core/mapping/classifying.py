"""A model and a scene to a class map, in flat memory, taking up where an earlier run stopped."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from math import ceil, sqrt
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from fsrs_core.errors import FsrsError, ImageryError
from fsrs_core.imagery import Rendering, fingerprint, read_chip
from fsrs_core.mapping.classmap import NODATA, ClassMap
from fsrs_core.mapping.grid import Grid, Size
from fsrs_core.mapping.planning import count_data_pixels, lay_grid, matched_size
from fsrs_core.mapping.scene import Scene
from fsrs_core.progress import report
from fsrs_core.storage import cache_dir

if TYPE_CHECKING:
    from fsrs_core.classifier import FewShotClassifier

_BLOCK = 16
_SKETCH_CELLS = 200
_SAVE_SECONDS = 20
_UNFINISHED_KEPT = 20


class Verdicts(NamedTuple):
    """What the model says of some cells, in the terms of `ClassMap`."""

    cells: NDArray[np.int64]
    labels: NDArray[np.uint16]
    unfamiliar: NDArray[np.bool_]
    confidence: NDArray[np.float32]


def classify_cells(
    model: "FewShotClassifier", scene: Scene, grid: Grid, cells: NDArray[np.int64]
) -> Iterator[Verdicts]:
    """Classify the cells' windows, a few at a time. Any share of a map can be done on its own."""
    start = 0
    for block in model.stream((scene.chip(grid.window(int(cell))) for cell in cells), _BLOCK):
        status = np.array(block.status)
        if "unreadable" in block.status:
            # A hole would pass for nodata, and its ground would go missing from the areas.
            raise ImageryError(f"{scene.name}: {block.notes[block.status.index('unreadable')]}")
        labels = np.where(status == "nodata", NODATA, block.probabilities.argmax(1) + 1)
        done = cells[start : start + len(block)]
        yield Verdicts(done, labels.astype(np.uint16), status == "unfamiliar", block.confidence)
        start += len(block)


def map_scene(
    model: "FewShotClassifier",
    scene: Scene,
    grid: Grid | None = None,
    area: shapely.Geometry | None = None,
    on_start: Callable[[ClassMap], None] | None = None,
    classify: Callable[[Scene, Grid, NDArray[np.int64]], Iterable[Verdicts]] | None = None,
) -> ClassMap:
    """Classify every cell that holds data. A run that was stopped goes on where it was.

    Args:
        grid: by default, touching windows that cover as much ground as the model's chips.
        area: the part to map, in the scene's pixels.
        on_start: is given the map before it is filled in, to watch it grow.
        classify: does the work of `classify_cells` somewhere else, with the same model.
    """
    grid = grid or lay_grid(scene, matched_size(scene, model.rendering))
    content = fingerprint(scene.chip(scene.whole))
    job = f"{model.digest} {content} {grid} {area and area.wkb_hex}"
    journal = cache_dir() / "maps" / f"{hashlib.sha256(job.encode()).hexdigest()[:32]}.npz"
    try:
        class_map = ClassMap.load(journal, scene)
    except FsrsError:
        class_map = ClassMap.blank(scene, grid, model.classes, _pixels(content, scene, grid, area))
    if on_start:
        on_start(class_map)
    classify = classify or partial(classify_cells, model)
    try:
        saved = time.monotonic()
        for _ in _filling(class_map, classify(scene, grid, np.flatnonzero(class_map.pending))):
            if time.monotonic() - saved > _SAVE_SECONDS:
                _note_down(class_map, journal)
                saved = time.monotonic()
    except BaseException:
        _note_down(class_map, journal)
        raise
    journal.unlink(missing_ok=True)
    return class_map


def sketch_scene(
    model: "FewShotClassifier",
    scene: Scene,
    grid: Grid,
    view: shapely.Polygon,
    on_start: Callable[[ClassMap], None],
) -> ClassMap:
    """A first look at the box `view`, from a few of its windows. No other pixel is read.

    So it is as quick on any size of scene, but its `pixels` count nodata too.
    """
    coarser = ceil(sqrt(view.area / (grid.stride.width * grid.stride.height * _SKETCH_CELLS)))
    grid = replace(grid, stride=Size(*(side * coarser for side in grid.stride)))
    (across, down), (left, top, right, bottom) = grid.edges(), map(round, view.bounds)
    pixels = np.outer(np.diff(down.clip(top, bottom)), np.diff(across.clip(left, right)))
    on_start(sketch := ClassMap.blank(scene, grid, model.classes, pixels))
    for _ in _filling(sketch, classify_cells(model, scene, grid, np.flatnonzero(pixels))):
        pass
    if not sketch.labels.any():
        raise ImageryError("The preview met nothing but nodata. Zoom in on the imagery.")
    return sketch


def reading_note(class_map: ClassMap, rendering: Rendering) -> str:
    """What the user should know of how the scene was read, if anything was unusual."""
    if not class_map.labels.any():
        return "The part that was mapped holds nothing but nodata, so the map is empty."
    fullest = class_map.grid.window(int(class_map.pixels.argmax()))
    return read_chip(class_map.scene.chip(fullest), rendering).note


@lru_cache(maxsize=2)
def _pixels(
    content: str, scene: Scene, grid: Grid, area: shapely.Geometry | None
) -> NDArray[np.int64]:
    """Remembered by the file's `content`, so that a map after a refit decodes nothing."""
    return count_data_pixels(scene, grid, area)


def _filling(class_map: ClassMap, blocks: Iterable[Verdicts]) -> Iterator[None]:
    """Enter the blocks in the map, pausing after each."""
    total = int(np.count_nonzero(class_map.pixels))
    done = total - int(class_map.pending.sum())
    report("Mapping", done, total)
    for block in blocks:
        class_map.labels.flat[block.cells] = block.labels
        class_map.unfamiliar.flat[block.cells] = block.unfamiliar
        class_map.confidence.flat[block.cells] = block.confidence
        class_map.pending.flat[block.cells] = False
        done += len(block.cells)
        report("Mapping", done, total)
        yield


def _note_down(class_map: ClassMap, journal: Path) -> None:
    """A journal that can't be written only costs time."""
    with suppress(FsrsError, OSError):
        class_map.save(journal)
        by_age = sorted(journal.parent.glob("*.npz"), key=lambda path: path.stat().st_mtime)
        for abandoned in by_age[:-_UNFINISHED_KEPT]:
            abandoned.unlink()
