"""A class map as polygons: neighbouring cells of one class, merged."""

from collections.abc import Mapping

import numpy as np
import shapely
from rasterio.features import rasterize, shapes

from fsrs_core.export.rasters import legend_colours
from fsrs_core.export.vectors import check_vector_format, write_shapes
from fsrs_core.mapping.classmap import NODATA, ClassMap
from fsrs_core.storage import StrPath


def write_polygons(
    class_map: ClassMap, path: StrPath, colours: Mapping[str, str] | None = None
) -> None:
    """Write a `.gpkg` in the scene's coordinate system, or a `.geojson` in WGS 84."""
    scene, grid, values = class_map.scene, class_map.grid, class_map.values
    check_vector_format(path, is_on_earth=scene.resolution is not None)
    traced = list(shapes(values, mask=values != NODATA))
    outlines = np.array([shapely.geometry.shape(outline) for outline, _ in traced], object)
    entries = np.array([value for _, value in traced], int) - 1
    numbered = [(outline, number) for number, (outline, _) in enumerate(traced, 1)]
    patches = rasterize(numbered, grid.shape, dtype="int32").ravel()

    def total(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(patches, amounts.ravel())[1:]

    # A corner at every cell keeps neighbours' edges together when a GIS reprojects them.
    polygons = shapely.transform(
        shapely.segmentize(outlines, 1),
        lambda xy: np.column_stack(scene.transform @ np.minimum(xy * grid.stride, scene.size).T),
    )
    weighted = total(np.nan_to_num(class_map.confidence) * class_map.pixels)
    columns = {
        "class": np.array(class_map.legend, object)[entries],
        "value": entries + 1,
        "hectares": total(class_map.hectares).round(6),
        "confidence": (weighted / total(class_map.pixels)).round(4),
        "fill": np.array(legend_colours(class_map, colours), object)[entries],
    }
    write_shapes(path, "classes", polygons, scene.crs, columns)
