"""Shapes and their attributes as a GeoPackage or as GeoJSON."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyogrio.raw
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from fsrs_core.errors import FsrsError
from fsrs_core.storage import StrPath, atomic_path

_FORMATS: dict[str, dict[str, Any]] = {
    # Version 1.2 opens without a warning in GIS software of any recent year.
    ".gpkg": {"driver": "GPKG", "dataset_options": {"VERSION": "1.2"}},
    # RFC 7946 is WGS 84, cut at the antimeridian.
    ".geojson": {"driver": "GeoJSON", "layer_options": {"RFC7946": "YES"}},
}


def check_vector_format(path: StrPath, is_on_earth: bool = True) -> None:
    """Refuse a file name whose format is unknown, or can't hold shapes that have no place."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise FsrsError(f"{path} must end in .gpkg (GeoPackage) or .geojson.")
    if suffix == ".geojson" and not is_on_earth:
        raise FsrsError(
            "GeoJSON is in longitude and latitude, which this scene doesn't give. "
            "Write a GeoPackage (.gpkg) instead."
        )


def write_shapes(
    path: StrPath,
    layer: str,
    polygons: NDArray[Any],
    crs: CRS | None,
    columns: Mapping[str, NDArray[Any]],
) -> None:
    """Write one layer, in the format that the file's name asks for."""
    check_vector_format(path)
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(
            content,
            shapely.to_wkb(polygons),
            list(columns.values()),
            list(columns),
            layer=layer,
            geometry_type="Polygon",
            crs=crs and crs.to_wkt(),
            **_FORMATS[Path(path).suffix.lower()],
        )
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.getbuffer())
