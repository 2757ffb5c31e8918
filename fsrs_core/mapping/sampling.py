"""A stratified random sample of a map's cells, and what its labels say of the map."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pydantic import BaseModel

from fsrs_core.errors import FsrsError
from fsrs_core.imagery import Chip, PixelWindow, footprint
from fsrs_core.mapping.classmap import ClassMap
from fsrs_core.mapping.estimates import Estimates, estimate
from fsrs_core.mapping.scene import WGS84, Scene

MAX_SAMPLE = 5_000


class SampleCell(BaseModel):
    """`window` is the cell's own extent, `mapped` what the map says, `true` the analyst."""

    window: PixelWindow
    mapped: str
    area: float
    true: str | None = None


class Sample(BaseModel):
    """It holds all that the estimates need, so it outlives the map that it was drawn from.

    Attributes:
        mapped_areas: by the map's legend, in `unit`.
        cells: in random order, so that the first of them are a random sample too.
    """

    unit: str
    mapped_areas: dict[str, float]
    cells: list[SampleCell]


@dataclass(frozen=True)
class MapAccuracy:
    """The estimates, by `names`.

    Attributes:
        left_out: mapped classes with no cell away from the training chips, and their areas.
            The estimates are of the rest of the map.
    """

    names: list[str]
    unit: str
    mapped_areas: list[float]
    estimates: Estimates
    left_out: dict[str, float]


def draw_sample(
    class_map: ClassMap, training: Iterable[Chip], size: int, seed: int | None = None
) -> Sample:
    """`size` cells, if there are as many, whose windows share no pixel with a training chip.

    Half are shared evenly among the mapped classes, so that rare ones are seen, and half by area.
    Each class gets at least two.
    """
    hectares = class_map.hectares
    unit, areas = ("px", class_map.pixels) if np.isnan(hectares).any() else ("ha", hectares)
    mapped_areas = class_map.sum_by_value(areas)
    grid, present = class_map.grid, np.flatnonzero(mapped_areas)
    is_clear = ~grid.cells_seeing(_extents(training, class_map.scene)) & (areas > 0)
    values = np.where(is_clear, class_map.values, 0)
    random = np.random.default_rng(seed)
    shares = 1 / len(present) + mapped_areas[present] / mapped_areas.sum()
    available = np.bincount(values.ravel(), minlength=len(mapped_areas) + 1)[present + 1]
    cells = []
    for index, wanted in zip(present, _allot(size, shares, available), strict=True):
        cells += [
            SampleCell(
                window=grid.extent(cell), mapped=class_map.legend[index], area=areas.flat[cell]
            )
            for cell in random.permutation(np.flatnonzero(values == index + 1))[:wanted].tolist()
        ]
    if not cells:
        raise FsrsError("Every cell of the map overlaps a training chip. Map a larger area.")
    return Sample(
        unit=unit,
        mapped_areas={class_map.legend[index]: mapped_areas[index] for index in present},
        cells=[cells[index] for index in random.permutation(len(cells))],
    )


def labels_wanted(sample: Sample) -> Mapping[str, int]:
    """By mapped class, how many more labels there must be before anything can be estimated."""
    wanted = {}
    for name in sample.mapped_areas:
        drawn = [cell for cell in sample.cells if cell.mapped == name]
        wanted[name] = min(2, len(drawn)) - sum(cell.true is not None for cell in drawn)
    return {name: count for name, count in wanted.items() if count > 0}


def assess_map(sample: Sample) -> MapAccuracy:
    """Estimate from the cells that have been labelled so far."""
    if wanted := labels_wanted(sample):
        raise FsrsError(f"Label more of the sample: too few cells mapped as {', '.join(wanted)}.")
    cells = [cell for cell in sample.cells if cell.true is not None]
    sampled = {cell.mapped for cell in cells}
    areas = {name: area for name, area in sample.mapped_areas.items() if name in sampled}
    names = list(dict.fromkeys([*areas, *(str(cell.true) for cell in cells)]))
    mapped_areas = [areas.get(name, 0.0) for name in names]
    estimates = estimate(
        np.array(mapped_areas),
        np.array([names.index(cell.mapped) for cell in cells]),
        np.array([names.index(str(cell.true)) for cell in cells]),
        np.array([cell.area for cell in cells]),
    )
    left_out = {name: area for name, area in sample.mapped_areas.items() if name not in sampled}
    return MapAccuracy(names, sample.unit, mapped_areas, estimates, left_out)


def _allot(size: int, shares: NDArray[Any], available: NDArray[Any]) -> NDArray[np.int64]:
    """Cells for each class, one at a time to whichever is furthest below its share."""
    counts = np.minimum(available, 2).astype(np.int64)
    while counts.sum() < min(size, MAX_SAMPLE, available.sum()):
        counts[np.where(counts < available, shares / (counts + 0.5), 0).argmax()] += 1
    return counts


def _extents(chips: Iterable[Chip], scene: Scene) -> list[PixelWindow]:
    """Where the chips lie in the scene, whether windows of it or files that know their place."""
    extents, outlines = [], []
    for chip in chips:
        if chip.window and chip.path == scene.path:
            extents.append(chip.window)
        elif scene.resolution and (corners := footprint(chip)):
            outlines.append(shapely.multipoints(corners))
    if outlines:
        bounds: NDArray[np.float64] = shapely.bounds(scene.to_pixels(np.array(outlines), WGS84))
        for left, top, right, bottom in bounds[np.isfinite(bounds).all(axis=1)].round(2):
            col, row = floor(left), floor(top)
            extents.append(PixelWindow(col, row, ceil(right) - col, ceil(bottom) - row))
    return extents
