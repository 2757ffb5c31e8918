"""A scene's cells with their labels, whole or under way, and its stored form."""

import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fsrs_core.errors import FsrsError
from fsrs_core.mapping.grid import Grid, Size
from fsrs_core.mapping.scene import Scene
from fsrs_core.storage import atomic_path

NODATA = 0
_FORMAT_VERSION = 1
_ARRAYS = ("pixels", "pending", "labels", "unfamiliar", "confidence")
_GAUSS_POINTS = (0.5 - 12**-0.5, 0.5 + 12**-0.5)
_CELLS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class ClassMap:
    """Each array is (rows, cols), one value to a cell of `grid`.

    Attributes:
        pixels: how many of the cell's pixels hold data and lie in the area of interest.
        pending: cells still to be classified.
        labels: 1 for the first of `classes`, and so on; `NODATA` where there is none.
        unfamiliar: cells that keep their best label but resemble no class.
        confidence: the probability of the label; NaN where there is none.
    """

    scene: Scene
    grid: Grid
    classes: list[str]
    pixels: NDArray[np.int64]
    pending: NDArray[np.bool_]
    labels: NDArray[np.uint16]
    unfamiliar: NDArray[np.bool_]
    confidence: NDArray[np.float32]

    @classmethod
    def blank(cls, scene: Scene, grid: Grid, classes: list[str], pixels: NDArray[np.int64]) -> Self:
        """A map with every cell that holds data still pending."""
        labels, unfamiliar = np.zeros(grid.shape, np.uint16), np.zeros(grid.shape, bool)
        confidence = np.full(grid.shape, np.nan, np.float32)
        return cls(scene, grid, classes, pixels, pixels > 0, labels, unfamiliar, confidence)

    @property
    def legend(self) -> list[str]:
        """The names of the values from 1 up: the classes, then one for unfamiliar cells."""
        name = "unfamiliar"
        while name in self.classes:
            name = f"({name})"
        return [*self.classes, name]

    @property
    def values(self) -> NDArray[np.uint16]:
        """The map as it is shown and exported: `NODATA`, or 1 + an index into `legend`."""
        return np.where(self.unfamiliar, np.uint16(len(self.legend)), self.labels)

    def with_best_labels(self) -> Self:
        """The same map, with each unfamiliar cell given the class that it is most like."""
        return replace(self, unfamiliar=np.zeros_like(self.unfamiliar))

    @property
    def hectares(self) -> NDArray[np.float64]:
        """The ground that each cell's `pixels` cover; NaN if the scene doesn't tell."""
        return np.where(self.pixels > 0, _pixel_areas(self.scene, self.grid) * self.pixels / 1e4, 0)

    def sum_by_value(self, amounts: NDArray[np.number] | None = None) -> NDArray[np.number]:
        """For each entry of `legend`, the total of its cells' amounts, or their number."""
        weights = None if amounts is None else amounts.ravel()
        return np.bincount(self.values.ravel(), weights, len(self.legend) + 1)[1:]

    def save(self, path: Path) -> None:
        """Keep it to be taken up again. For GIS software, see `fsrs_core.export.rasters`."""
        grid = self.grid
        header = {"version": _FORMAT_VERSION, "classes": self.classes}
        header["grid"] = [grid.scene, grid.window_size, grid.stride]
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, header=json.dumps(header), **arrays)

    @classmethod
    def load(cls, path: Path, scene: Scene) -> Self:
        """Read what `save` wrote of a map of this scene."""
        try:
            with np.load(path) as stored:
                header = json.loads(str(stored["header"]))
                if header["version"] > _FORMAT_VERSION:
                    raise FsrsError(f"{path} was saved by a newer FSRS Workbench. Upgrade it.")
                grid = Grid(*(Size(*pair) for pair in header["grid"]))
                return cls(scene, grid, header["classes"], *(stored[name] for name in _ARRAYS))
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile, zlib.error) as error:
            raise FsrsError(f"The map in {path} can't be read. Map the scene again.") from error


@lru_cache(maxsize=2)
def _pixel_areas(scene: Scene, grid: Grid) -> NDArray[np.float64]:
    """(rows, cols): the square metres of each cell's average pixel."""
    across, down = grid.edges()
    areas = np.zeros(grid.shape)
    for start in range(0, areas.size, _CELLS_AT_ONCE):
        row, col = np.divmod(
            np.arange(start, min(start + _CELLS_AT_ONCE, areas.size)), grid.shape[1]
        )
        # Four points, since a pixel's area can vary within a cell of a world map.
        for u, v in product(_GAUSS_POINTS, repeat=2):
            x = across[col] + u * (across[col + 1] - across[col])
            y = down[row] + v * (down[row + 1] - down[row])
            areas[row, col] += scene.pixel_areas(x, y) / 4
    # Beyond the limb of a full-disc image there is no ground.
    return areas if np.isnan(areas).all() else np.nan_to_num(areas)
