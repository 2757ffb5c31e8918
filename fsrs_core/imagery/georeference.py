"""Where on Earth a chip lies, and how much ground a pixel covers."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from fsrs_core.imagery.chip import Chip, PixelWindow
from fsrs_core.imagery.handles import raster_of
from fsrs_core.imagery.raster import FileFault, Raster

if TYPE_CHECKING:
    from pyproj import Transformer

LonLat = tuple[float, float]
_METRES_PER_DEGREE = 111_195


def centre(raster: Raster, window: PixelWindow | None = None) -> LonLat | None:
    """The middle of the image or window in WGS 84, where it can be had."""
    col, row, width, height = window or (0, 0, raster.width, raster.height)
    points = _to_lon_lat(raster, [(col + width / 2, row + height / 2)])
    return points[0] if points else None


def footprint(chip: Chip) -> list[LonLat] | None:
    """The four corners in WGS 84, or None. Past the antimeridian longitudes run on beyond 180."""
    try:
        with raster_of(chip) as raster:
            left, top, width, height = chip.window or (0, 0, raster.width, raster.height)
            right, bottom = left + width, top + height
            corners = [(left, top), (left, bottom), (right, bottom), (right, top)]
            points = _to_lon_lat(raster, [(left + width / 2, top + height / 2), *corners])
    except FileFault:
        return None
    if points is None:
        return None
    middle = points[0][0]
    return [(middle + _wrapped(lon - middle), lat) for lon, lat in points[1:]]


def ground_resolution(raster: Raster) -> float | None:
    """The side, in metres, of a square pixel of the same area."""
    size = pixel_size(raster)
    return size and math.sqrt(size[0] * size[1])


def pixel_size(raster: Raster) -> tuple[float, float] | None:
    """Metres of ground (across, down) at the centre. Web Mercator's own units overstate them."""
    col, row = raster.width / 2, raster.height / 2
    points = _to_lon_lat(raster, [(col, row), (col + 1, row), (col, row + 1)])
    if points is None:
        return None
    (lon, lat), *neighbours = points
    shrink = math.cos(math.radians(lat))
    across, down = (math.hypot(_wrapped(x - lon) * shrink, y - lat) for x, y in neighbours)
    return (across * _METRES_PER_DEGREE, down * _METRES_PER_DEGREE) if across * down else None


def _to_lon_lat(raster: Raster, pixels: Sequence[tuple[float, float]]) -> list[LonLat] | None:
    if raster.transform is None or raster.crs is None:
        return None
    transformer = _transformer(raster.crs.wkt)
    if transformer is None:
        return None
    a, b, c, d, e, f = raster.transform[:6]
    points = [transformer.transform(a * x + b * y + c, d * x + e * y + f) for x, y in pixels]
    if not np.isfinite(points).all() or any(abs(lat) > 90.001 for _, lat in points):
        return None
    return [(_wrapped(lon), lat) for lon, lat in points]


def _wrapped(lon: float) -> float:
    return lon if -180 <= lon <= 180 else (lon + 180) % 360 - 180


@lru_cache(maxsize=256)
def _transformer(wkt: str) -> "Transformer | None":
    """None for a system with no way to WGS 84: a local grid, or another planet."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(wkt, "EPSG:4326", always_xy=True)
    except ProjError:
        return None
