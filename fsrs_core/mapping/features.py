"""Points, lines and polygons from the user's GIS, and where they fall on a scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from fsrs_core.errors import ImageryError
from fsrs_core.imagery.tables import column_key
from fsrs_core.mapping.scene import WGS84, Scene

Shapes = NDArray[np.object_]
# In order of trust, without case or punctuation. A Shapefile keeps ten letters of a name.
_CLASS_FIELDS = (
    ("classname", "classlabel", "labelname"),
    ("class", "label", "category", "landcover", "landuse", "lulc"),
)
_ID_FIELDS = ("", "id", "fid", "objectid", "ogcfid", "index", "unnamed0")


class ChoiceNeeded(ImageryError):
    """A file that can be read in several ways. `option` is `field` or `layer`."""

    def __init__(self, problem: str, option: str, choices: Sequence[str]) -> None:
        super().__init__(f"{problem} Choose with --{option}: {', '.join(choices)}.")
        self.problem, self.option, self.choices = problem, option, list(choices)


@dataclass(frozen=True)
class Features:
    """One layer of a file.

    Attributes:
        shapes: None where a feature has no geometry that can be read.
        places: how the user finds each in the file, such as `line 7`.
        crs: None where the file doesn't say.
    """

    name: str
    shapes: Shapes
    fields: dict[str, Sequence[Any]]
    places: list[str]
    crs: CRS | None

    def labels(self, field: str | None = None) -> list[str]:
        """Each feature's class, empty where it has none. By default from the obvious field."""
        if not self.fields:
            raise ImageryError(
                f"{self.name} has no fields. Add one that holds each feature's class."
            )
        return [_as_text(value) for value in self.fields[self._class_field(field)]]

    def on(self, scene: Scene) -> Shapes:
        """The shapes in the scene's pixels; None for those that have no place there.

        With no stated system they are longitude and latitude, or else in the scene's own.
        """
        systems = [self.crs] if self.crs else [WGS84, None] if scene.resolution else [None]
        placed = max((_place(self.shapes, crs, scene) for crs in systems), key=lambda p: p[1])
        if placed[1]:
            return placed[0]
        swapped = shapely.transform(self.shapes, np.fliplr)
        if any(_place(swapped, crs, scene)[1] for crs in systems):
            advice = "They would if x and y changed places: longitude or easting must be x."
        elif self.crs:
            advice = f"They were read as {self.crs.name}. Check that the two files belong together."
        else:
            advice = "The file names no coordinate system. Save it with one, or give --crs."
        raise ImageryError(f"None of the features of {self.name} lies on {scene.name}. {advice}")

    def area_on(self, scene: Scene) -> shapely.Geometry:
        """The part of the scene that the polygons cover, in its pixels."""
        parts = shapely.get_parts(shapely.make_valid(self.on(scene)))
        area = shapely.union_all(parts[shapely.area(parts) > 0]) & shapely.box(0, 0, *scene.size)
        if area.area == 0:
            raise ImageryError(f"An area of interest needs polygons; {self.name} has none there.")
        return area

    def _class_field(self, wanted: str | None) -> str:
        names = list(self.fields)
        if wanted in names:
            return str(wanted)
        candidates = [
            [name for name in names if column_key(name) in keys]
            for keys in ([(column_key(wanted),)] if wanted else _CLASS_FIELDS)
        ]
        if not wanted:
            candidates.append([name for name in names if column_key(name) not in _ID_FIELDS])
        if len(found := next(filter(None, candidates), [])) == 1:
            return found[0]
        if wanted:
            raise ChoiceNeeded(f"{self.name} has no field called '{wanted}'.", "field", names)
        raise ChoiceNeeded(f"Which field of {self.name} holds the class?", "field", names)


def _place(shapes: Shapes, crs: CRS | None, scene: Scene) -> tuple[Shapes, int]:
    """The shapes in pixels, and how many of them touch the scene."""
    placed = scene.to_pixels(shapes, crs)
    return placed, int(shapely.intersects(placed, shapely.box(0, 0, *scene.size)).sum())


def _as_text(value: Any) -> str:
    """A class code is the same whether it was stored as 3 or as 3.0."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else np.format_float_positional(value, trim="-")
    return "" if value is None else str(value).strip()
