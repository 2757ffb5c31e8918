"""A large image, and the way between its pixels and the ground."""

from dataclasses import dataclass
from math import prod, sqrt
from pathlib import Path
from typing import Literal, Self

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from fsrs_core.errors import ImageryError, LimitError
from fsrs_core.imagery import Chip, PixelWindow, open_raster, pixel_size
from fsrs_core.mapping.grid import Size
from fsrs_core.storage import StrPath

WGS84 = CRS.from_epsg(4326)
MAX_WINDOW_SIDE = 20_000
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scene:
    """A scene's size and place.

    Attributes:
        name: what the user calls the file.
        transform: pixel to map coordinates; the identity where the file has none.
        pixel_size: metres of ground across and down a pixel at the centre, if it is on Earth.
    """

    path: Path
    name: str
    size: Size
    transform: Affine
    crs: CRS | None
    pixel_size: tuple[float, float] | None

    @classmethod
    def open(cls, path: StrPath) -> Self:
        """Read the header, and no pixels."""
        with open_raster(path) as raster:
            return cls(
                raster.path,
                raster.path.name,
                Size(raster.width, raster.height),
                raster.transform or Affine.identity(),
                CRS.from_wkt(raster.crs.wkt) if raster.crs and raster.transform else None,
                pixel_size(raster),
            )

    @property
    def resolution(self) -> float | None:
        """The side of a square of one pixel's ground, in metres."""
        return sqrt(prod(self.pixel_size)) if self.pixel_size else None

    @property
    def whole(self) -> PixelWindow:
        return PixelWindow(0, 0, *self.size)

    def chip(self, window: PixelWindow, label: str | None = None) -> Chip:
        """A window as a chip, named after its place."""
        name = f"{Path(self.name).stem}_x{window.col}_y{window.row}_{window.width}px"
        return Chip(self.path, name, label, window)

    def window_size(self, side: float, unit: Literal["px", "m"]) -> Size:
        """The window for a side in pixels, or for a square of ground."""
        pixel = self.pixel_size if unit == "m" else (1, 1)
        if pixel is None:
            raise ImageryError(
                f"{self.name} doesn't say how much ground a pixel covers. Give the size in pixels."
            )
        if not 0 < side / min(pixel) <= MAX_WINDOW_SIDE:
            raise LimitError(
                f"A chip of {side:g} {unit} is out of range: the limit is {MAX_WINDOW_SIDE:,} px."
            )
        return Size(*(max(1, round(side / step)) for step in pixel))

    def pixel_areas(self, x: Floats, y: Floats) -> Floats:
        """Square metres of ground to the pixel at each position; NaN where it is not known."""
        if self.crs is None or self.crs.geodetic_crs is None:
            return np.full(np.shape(x), np.nan)
        return np.linalg.norm(np.cross(*self._steps(x, y)), axis=-1)

    def lon_lat(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Pixel positions in WGS 84; NaN where they are not on Earth."""
        if self.crs is None or self.pixel_size is None:
            return np.full(np.shape(x), np.nan), np.full(np.shape(y), np.nan)
        to_earth = Transformer.from_crs(self.crs, WGS84, always_xy=True)
        place = np.array(to_earth.transform(*_applied(self.transform, x, y)))
        lon, lat = np.where(np.isfinite(place), place, np.nan)
        return (lon + 180) % 360 - 180, lat

    def to_pixels(self, shapes: NDArray[np.object_], crs: CRS | None) -> NDArray[np.object_]:
        """Geometries in `crs` (None for the scene's own), in the scene's pixels.

        None for those that can't be projected there.
        """
        transformer = self._transformer_from(crs) if crs else None
        middle = (self.transform @ (self.size.width / 2, self.size.height / 2))[0]

        def convert(x: Floats, y: Floats) -> tuple[Floats, Floats]:
            if transformer:
                x, y = transformer.transform(x, y)
            if self.crs and self.crs.is_geographic:
                x = x - 360 * np.round((x - middle) / 360)  # A scene may run on past 180 east.
            return _applied(~self.transform, x, y)

        with np.errstate(invalid="ignore"):
            xy, owners = shapely.get_coordinates(shapes, return_index=True)
            xy = np.column_stack(convert(*xy.T))
        is_lost = ~(np.abs(xy) < 1e15).all(axis=1)
        placed = shapely.set_coordinates(shapes.copy(), np.where(is_lost[:, None], 0, xy))
        placed[owners[is_lost]] = None
        return placed

    def _transformer_from(self, crs: CRS) -> Transformer:
        if self.crs is None:
            raise ImageryError(
                f"{self.name} has no coordinate system, so nothing in {crs.name} can be placed on "
                "it. Georeference it, or give x and y in the scene's own units, as a CSV."
            )
        try:
            return Transformer.from_crs(crs, self.crs, always_xy=True)
        except ProjError as error:
            raise ImageryError(
                f"There is no way from {crs.name} to the coordinate system of {self.name}, "
                f"{self.crs.name}. Save the features in that one."
            ) from error

    def _steps(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """One pixel across and one down, as (..., 3) vectors in metres on the ellipsoid.

        Map units won't do: degrees shrink towards the poles, and Mercator's metres swell.
        """
        assert self.crs
        geodetic = self.crs.geodetic_crs
        assert geodetic and geodetic.ellipsoid
        major, minor = geodetic.ellipsoid.semi_major_metre, geodetic.ellipsoid.semi_minor_metre
        around = np.stack([x + 0.5, x - 0.5, x, x]), np.stack([y, y, y + 0.5, y - 0.5])
        to_angles = Transformer.from_crs(self.crs, geodetic, always_xy=True)
        to_radians = geodetic.axis_info[0].unit_conversion_factor
        lon, lat = np.array(to_angles.transform(*_applied(self.transform, *around))) * to_radians
        with np.errstate(invalid="ignore"):
            normal = major**2 / np.hypot(major * np.cos(lat), minor * np.sin(lat))
            ring, rise = normal * np.cos(lat), normal * np.sin(lat) * (minor / major) ** 2
            right, left, below, above = np.stack([ring * np.cos(lon), ring * np.sin(lon), rise], -1)
        return right - left, below - above


def _applied(transform: Affine, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    a, b, c, d, e, f = transform[:6]
    return a * x + b * y + c, d * x + e * y + f
