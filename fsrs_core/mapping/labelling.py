"""From labelled features on a scene to support chips."""

from collections.abc import Iterator
from math import ceil, sqrt

import numpy as np
import shapely

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import Chip, Intake, PixelWindow, Remark, label_key, limits
from fsrs_core.imagery.handles import borrowed
from fsrs_core.imagery.intake import merge_spellings
from fsrs_core.imagery.pixels import decode_chip
from fsrs_core.imagery.raster import naming
from fsrs_core.mapping.features import Features
from fsrs_core.mapping.grid import Size, window_around
from fsrs_core.mapping.scene import Scene
from fsrs_core.progress import report

CHIPS_PER_SHAPE = 10
MAX_CHIPS = 100_000
_LEAST_INSIDE = 0.9
_LEAST_DATA = 0.5
_MOST_CANDIDATES = 2_500


def chips_from_features(
    scene: Scene,
    features: Features,
    size: Size,
    field: str | None = None,
    per_shape: int = CHIPS_PER_SHAPE,
) -> Intake:
    """A window around each point, and up to `per_shape` along each line and in each polygon.

    Features that give no chip are named in the remarks.
    """
    labels, shapes = features.labels(field), features.on(scene)
    classes = len({label_key(label) for label in labels})
    limits.require_within(classes, limits.MAX_CLASSES, "classes", "Check which field is the class.")
    claims: dict[PixelWindow, list[int]] = {}
    faults: dict[int, str] = {}
    for index, (label, shape) in enumerate(zip(labels, shapes, strict=True)):
        report("Placing features", index, len(labels))
        windows = [] if shape is None else _windows(shape, size, scene.size, per_shape)
        if not label or not windows:
            faults[index] = _why_unplaced(features.shapes[index]) if label else "It has no class."
            continue
        for window in windows:
            claims.setdefault(window, []).append(index)
        limits.require_within(len(claims), MAX_CHIPS, "chips", "Give fewer features.")
    chips, served = [], set()
    for done, (window, owners) in enumerate(claims.items()):
        report("Checking chips", done, len(claims))
        if len({label_key(labels[index]) for index in owners}) > 1:
            faults |= dict.fromkeys(owners, "A feature of another class gives the same chip.")
        elif not has_data(scene, window):
            faults |= dict.fromkeys(owners, "It lies on nodata.")
        else:
            chips.append(scene.chip(window, labels[owners[0]]))
            served.update(owners)
    remarks = [
        Remark(f"{features.name}, {features.places[index]}", "skipped", faults[index])
        for index in sorted(faults.keys() - served)
    ]
    if not chips:
        raise ImageryError(f"No feature gives a chip. {remarks[0]}")
    return Intake(merge_spellings(chips), remarks)


def chip_at(scene: Scene, x: float, y: float, size: Size, label: str) -> Chip:
    """The chip for one click, at a pixel position."""
    if not (0 <= x <= scene.size.width and 0 <= y <= scene.size.height):
        raise ImageryError("That is outside the scene.")
    window = window_around(x, y, size, scene.size)
    if not has_data(scene, window):
        raise ImageryError("That is mostly nodata. Click where there is imagery.")
    return scene.chip(window, label)


def has_data(scene: Scene, window: PixelWindow) -> bool:
    """Whether enough of the window is imagery for a class to be learnt from it."""
    with naming(scene.name), borrowed(scene.path, overviews=False) as raster:
        valid = decode_chip(raster, window, 256).valid
    return valid is None or bool(valid.mean() >= _LEAST_DATA)


def _why_unplaced(shape: shapely.Geometry | None) -> str:
    if shape is None or shape.is_empty:
        return "It has no coordinates that can be read."
    return "It lies outside the scene."


def _windows(shape: shapely.Geometry, size: Size, scene: Size, most: int) -> list[PixelWindow]:
    windows = []
    for part in _simple_parts(shapely.make_valid(shape) & shapely.box(0, 0, *scene)):
        if isinstance(part, shapely.Polygon):
            centres = _centres_within(part, size, most)
        elif isinstance(part, shapely.LineString):
            count = min(max(1, int(part.length / max(size))), most)
            along = (np.arange(count) + 0.5) / count
            centres = shapely.line_interpolate_point(part, along, normalized=True)
        else:
            centres = part
        windows += [window_around(x, y, size, scene) for x, y in shapely.get_coordinates(centres)]
    return windows


def _simple_parts(shape: shapely.Geometry) -> Iterator[shapely.Geometry]:
    if hasattr(shape, "geoms"):
        for part in shape.geoms:
            yield from _simple_parts(part)
    elif not shape.is_empty:
        yield shape


def _centres_within(polygon: shapely.Polygon, size: Size, most: int) -> shapely.Geometry:
    """Of chips that tile the polygon, an even spread; if none fits, its innermost point."""
    left, top, right, bottom = polygon.bounds
    across, down = (right - left) / size.width, (bottom - top) / size.height
    skip = max(1, ceil(sqrt(across * down / _MOST_CANDIDATES)))

    def centred(middle: float, count: float, step: int) -> np.ndarray:
        number = max(1, int((count + 0.01) / skip))
        return middle + (np.arange(number) - (number - 1) / 2) * step * skip

    x, y = np.meshgrid(
        centred((left + right) / 2, across, size.width),
        centred((top + bottom) / 2, down, size.height),
    )
    boxes = shapely.box(
        x - size.width / 2, y - size.height / 2, x + size.width / 2, y + size.height / 2
    )
    fits = shapely.area(boxes & polygon) >= _LEAST_INSIDE * size.width * size.height
    if not fits.any():
        return shapely.get_point(shapely.maximum_inscribed_circle(polygon), 0)
    centres = np.column_stack([x[fits], y[fits]])
    return shapely.multipoints(_spread(centres, most))


def _spread(points: np.ndarray, most: int) -> np.ndarray:
    """The most central point, then each time the one furthest from those taken."""
    taken = [np.linalg.norm(points - points.mean(0), axis=1).argmin()]
    distances = np.full(len(points), np.inf)
    while len(taken) < min(most, len(points)):
        distances = np.minimum(distances, np.linalg.norm(points - points[taken[-1]], axis=1))
        taken.append(distances.argmax())
    return points[taken]
