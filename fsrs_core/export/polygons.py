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
    outlines, codes = zip(*shapes(values, mask=values != NODATA), strict=True)
    entries = np.array(codes, int) - 1
    patches = rasterize(zip(outlines, range(1, len(codes) + 1), strict=True), grid.shape).ravel()

    def total(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(patches, amounts.ravel())[1:]

    # A corner at every cell keeps neighbours' edges together when a GIS reprojects them.
    in_cells = shapely.segmentize([shapely.geometry.shape(each) for each in outlines], 1)
    polygons = shapely.transform(
        in_cells,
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
