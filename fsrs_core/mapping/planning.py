"""Before a scene is classified: the size of its windows, and which cells hold data."""

from itertools import product
from math import isqrt

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import PixelWindow, Raster, Rendering
from fsrs_core.imagery.handles import borrowed
from fsrs_core.imagery.limits import require_within
from fsrs_core.imagery.pixels import decode
from fsrs_core.imagery.raster import naming
from fsrs_core.mapping.grid import Grid, Size
from fsrs_core.mapping.scene import Scene
from fsrs_core.progress import report

MAX_CELLS = 25_000_000
MAX_SCENE_PIXELS = 200_000_000_000
SMALLEST_WINDOW = 8
# A difference in resolution this small is not worth windows of another size than the chips.
_SAME_RESOLUTION = 0.03
_BLOCK_SIDE, _BLOCK_VALUES = 512, 2**24


def matched_size(scene: Scene, rendering: Rendering) -> Size:
    """The window that covers as much ground as the model's chips did, where both tell."""
    fitted, side = rendering.ground_resolution, rendering.chip_size
    if not fitted or not scene.resolution or abs(scene.resolution / fitted - 1) < _SAME_RESOLUTION:
        return Size(side, side)
    size = scene.window_size(side * fitted, "m")
    if min(size) < min(SMALLEST_WINDOW, side):
        raise ImageryError(
            f"{scene.name} is too coarse for this model: at {scene.resolution:.3g} m a pixel, one "
            f"of its {side * fitted:.3g} m chips is only {size}. Fit on chips from this scene, or "
            "choose a window size."
        )
    return size


def describe_size(scene: Scene, rendering: Rendering, size: Size) -> str:
    """Why the windows have the size that `matched_size` gave."""
    fitted, side = rendering.ground_resolution, rendering.chip_size
    if not fitted or not scene.resolution:
        silent = "the scene doesn't" if fitted else "the chips don't"
        return f"Windows of {size}, like the chips; {silent} say how much ground a pixel covers."
    if size == (side, side):
        return f"Windows of {size} ({side * fitted:,.0f} m), like the chips."
    return (
        f"Windows of {size} at {scene.resolution:.3g} m cover the same {side * fitted:,.0f} m as "
        f"the chips, which have {side} px at {fitted:.3g} m."
    )


def lay_grid(scene: Scene, size: Size, stride: Size | None = None) -> Grid:
    """Cells a stride apart; by default the windows just touch."""
    grid = Grid(scene.size, size, stride or size)
    if min(*grid.window_size, *grid.stride) < 1:
        raise ImageryError("The window size and the stride must be at least one pixel.")
    rows, cols = grid.shape
    require_within(rows * cols, MAX_CELLS, "map cells", "Choose a larger stride.")
    pixels = scene.size.width * scene.size.height
    require_within(pixels, MAX_SCENE_PIXELS, "pixels in the scene", "Map it in parts.")
    return grid


def count_data_pixels(scene: Scene, grid: Grid, area: shapely.Geometry | None) -> NDArray[np.int64]:
    """(rows, cols): each cell's pixels that hold data and lie in `area`, which is in pixels."""
    counts = np.zeros(grid.shape, np.int64)
    shapely.prepare(area)
    with naming(scene.name), borrowed(scene.path, overviews=False) as raster:
        across, down = _block_size(raster)
        tops, lefts = range(0, scene.size.height, down), range(0, scene.size.width, across)
        for done, (top, left) in enumerate(product(tops, lefts)):
            report("Finding where the scene has data", done, len(tops) * len(lefts))
            right, bottom = min(left + across, scene.size.width), min(top + down, scene.size.height)
            wanted = _wanted(raster, PixelWindow(left, top, right - left, bottom - top), area)
            if wanted is not None:
                rows, row_starts = np.unique(np.arange(top, bottom) // grid.stride.height, True)
                cols, col_starts = np.unique(np.arange(left, right) // grid.stride.width, True)
                by_column = np.add.reduceat(wanted, col_starts, axis=1, dtype=np.int32)
                counts[np.ix_(rows, cols)] += np.add.reduceat(by_column, row_starts)
    return counts


def _block_size(raster: Raster) -> Size:
    """Low enough that the strips under a block stay in GDAL's cache for the blocks beside it."""
    bands, stored_width = raster.dataset.count, raster.dataset.block_shapes[0][1]
    side = min(_BLOCK_SIDE, isqrt(_BLOCK_VALUES // bands))
    return Size(side, min(side, max(1, _BLOCK_VALUES // (bands * stored_width))))


def _wanted(
    raster: Raster, block: PixelWindow, area: shapely.Geometry | None
) -> NDArray[np.bool_] | None:
    """Which of the block's pixels are to be mapped; None if none is."""
    left, top, width, height = block
    frame = shapely.box(left, top, left + width, top + height)
    if area is not None and not area.intersects(frame):
        return None
    pixels = decode(raster, block, (height, width))
    if pixels.is_empty:
        return None
    wanted = np.ones((height, width), bool) if pixels.valid is None else pixels.valid
    if area is None or area.contains(frame):
        return wanted
    corner = Affine.translation(left, top)
    return wanted & rasterize([area & frame.buffer(1)], wanted.shape, transform=corner).astype(bool)
