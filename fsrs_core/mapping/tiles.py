"""A scene as a pyramid of pictures, for panning and zooming."""

import io
from dataclasses import dataclass
from itertools import product
from math import ceil, log2
from pathlib import Path

import numpy as np
from PIL import Image

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import PixelWindow, Rendering, RenderingOptions, render_window
from fsrs_core.imagery.handles import borrowed
from fsrs_core.imagery.pixels import decode
from fsrs_core.imagery.raster import naming
from fsrs_core.imagery.settling import settle, survey_pixels
from fsrs_core.mapping.grid import Size, window_around
from fsrs_core.mapping.scene import Scene
from fsrs_core.progress import report
from fsrs_core.storage import atomic_path

TILE = 512
# Without overviews, a tile above this level would decode too much of the scene.
_LAST_DIRECT_LEVEL = 2
_PROBES, _PROBE_SIDE = 6, 96


def scene_rendering(scene: Scene, options: RenderingOptions) -> Rendering:
    """Bands and a stretch to show the scene in, judged from patches spread over it."""
    spots = product(*((np.arange(_PROBES) + 0.5) * side / _PROBES for side in scene.size))
    patches = {window_around(x, y, Size(_PROBE_SIDE, _PROBE_SIDE), scene.size) for x, y in spots}
    with naming(scene.name), borrowed(scene.path, overviews=True) as raster:
        for windows, side in ((sorted(patches), _PROBE_SIDE), ([scene.whole], TILE)):
            shapes = [(min(each.height, side), min(each.width, side)) for each in windows]
            decoded = (decode(raster, *pair) for pair in zip(windows, shapes, strict=True))
            surveys = [survey_pixels(pixels, side, scene.resolution) for pixels in decoded]
            if found := list(filter(None, surveys)):
                fits = max(options.bands or [1]) <= len(found[0].pixels.values)
                return settle(found, options if fits else RenderingOptions())
    raise ImageryError(f"{scene.name} holds nothing but nodata.")


@dataclass(frozen=True)
class Pyramid:
    """Tiles of `TILE` pixels. Level 0 is full resolution, and each level halves it.

    Attributes:
        folder: where the tiles that are slow to make are kept.
    """

    scene: Scene
    rendering: Rendering
    folder: Path

    @property
    def top(self) -> int:
        """The level at which one tile holds the scene."""
        return max(0, ceil(log2(max(self.scene.size) / TILE)))

    def prepare(self) -> None:
        """Do now, with progress, the one pass that a large scene with no overviews needs."""
        if self._is_composed(self.top):
            level = _LAST_DIRECT_LEVEL + 1
            tiles = list(
                product(*(range(ceil(side / (TILE << level))) for side in self.scene.size))
            )
            for done, (col, row) in enumerate(tiles):
                report("Making overviews", done, len(tiles))
                self.tile(level, col, row)
        self.tile(self.top, 0, 0)

    def tile(self, level: int, col: int, row: int) -> bytes:
        """A WebP image, transparent where there is no data."""
        if not 0 <= level <= self.top or not self._holds(level, col, row):
            raise ImageryError("There is no such tile.")
        if not self._is_composed(level):
            return _encode(self._render(level, col, row))
        path = self.folder / f"{level}-{col}-{row}.webp"
        if not path.exists():
            content = _encode(self._compose(level, col, row))
            with atomic_path(path) as scratch:
                scratch.write_bytes(content)
        return path.read_bytes()

    def _holds(self, level: int, col: int, row: int) -> bool:
        width, height = self.scene.size
        return 0 <= col * (TILE << level) < width and 0 <= row * (TILE << level) < height

    def _is_composed(self, level: int) -> bool:
        if level <= _LAST_DIRECT_LEVEL:
            return False
        with naming(self.scene.name), borrowed(self.scene.path, overviews=True) as raster:
            return not raster.dataset.overviews(1)

    def _render(self, level: int, col: int, row: int) -> Image.Image:
        # Read at twice the size and averaged: skipping pixels turns rows of trees into stripes.
        span, finer = TILE << level, 2 if level else 1
        window = PixelWindow(col * span, row * span, span, span)
        rgba = render_window(self.scene.path, window, self.rendering, (TILE * finer, TILE * finer))
        return Image.fromarray(np.moveaxis(rgba, 0, -1)).reduce(finer)

    def _compose(self, level: int, col: int, row: int) -> Image.Image:
        sheet = Image.new("RGBA", (2 * TILE, 2 * TILE))
        for across, down in product((0, 1), repeat=2):
            child = (level - 1, 2 * col + across, 2 * row + down)
            if self._holds(*child):
                sheet.paste(Image.open(io.BytesIO(self.tile(*child))), (across * TILE, down * TILE))
        return sheet.reduce(2)


def _encode(picture: Image.Image) -> bytes:
    encoded = io.BytesIO()
    picture.save(encoded, "WEBP", quality=90, method=0)
    return encoded.getvalue()
