"""A class map as Cloud-Optimised GeoTIFFs, one pixel to a cell."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.io import MemoryFile

from fsrs_core.mapping.classmap import NODATA, ClassMap
from fsrs_core.palette import UNFAMILIAR_COLOUR, class_colour, to_rgb
from fsrs_core.storage import StrPath, atomic_path

# Name, type and use of the attribute table's columns, in GDAL's numbering.
_COLUMNS = (("value", 0, 5), ("class", 2, 2), ("red", 0, 6), ("green", 0, 7), ("blue", 0, 8))


def legend_colours(class_map: ClassMap, colours: Mapping[str, str] | None = None) -> list[str]:
    """A colour for each entry of the map's legend: the given one, or else the palette's."""
    given = colours or {}
    own = [given.get(name) or class_colour(index) for index, name in enumerate(class_map.classes)]
    return [*own, UNFAMILIAR_COLOUR]


def write_class_raster(
    class_map: ClassMap, path: StrPath, colours: Mapping[str, str] | None = None
) -> None:
    """Write the map with its colours, and beside it the `.aux.xml` where GDAL keeps class names.

    The names are in the file's own tags too, in case the two are parted.
    """
    legend = class_map.legend
    rgb = [to_rgb(colour) for colour in legend_colours(class_map, colours)]
    values = class_map.values.astype(np.uint8 if len(legend) < 256 else np.uint16)
    content = _encode(
        class_map,
        values,
        "class",
        NODATA,
        colour_table={NODATA: (0, 0, 0, 0), **dict(enumerate(rgb, 1))},
        tags={f"CLASS_{value}": name for value, name in enumerate(legend, 1)},
    )
    _replace(Path(path), content, _attribute_table(legend, rgb))


def write_confidence_raster(class_map: ClassMap, path: StrPath) -> None:
    """Write the probability of each cell's best label, from 0 to 1; NaN where there is none."""
    _replace(Path(path), _encode(class_map, class_map.confidence, "confidence", np.nan))


def _encode(
    class_map: ClassMap,
    values: NDArray[Any],
    description: str,
    nodata: float,
    colour_table: Mapping[int, tuple[int, ...]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> bytes:
    scene, grid = class_map.scene, class_map.grid
    with MemoryFile() as memory:
        with memory.open(
            driver="COG",
            height=grid.shape[0],
            width=grid.shape[1],
            count=1,
            dtype=values.dtype,
            nodata=nodata,
            crs=scene.crs and scene.crs.to_wkt(),
            transform=scene.transform @ Affine.scale(*grid.stride),
            compress="DEFLATE",
            resampling="NEAREST",  # An average of two classes would be a third.
        ) as raster:
            raster.write(values, 1)
            raster.set_band_description(1, description)
            raster.update_tags(WINDOW=str(grid.window_size), STRIDE=str(grid.stride))
            raster.update_tags(1, **(tags or {}))
            if colour_table:
                raster.write_colormap(1, colour_table)
        return bytes(memory.read())


def _replace(path: Path, content: bytes, sidecar: bytes | None = None) -> None:
    """The image goes last, and is never seen with an earlier image's names or overviews."""
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)
        for suffix in ("", ".aux.xml", ".ovr"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        if sidecar:
            with atomic_path(f"{path}.aux.xml") as beside:
                beside.write_bytes(sidecar)


def _attribute_table(legend: Sequence[str], rgb: Sequence[tuple[int, int, int]]) -> bytes:
    """Category names, which GDAL's tools show, and a table, which QGIS makes its legend of."""
    root = Element("PAMDataset")
    band = SubElement(root, "PAMRasterBand", band="1")
    categories = SubElement(band, "CategoryNames")
    for name in ("nodata", *legend):
        SubElement(categories, "Category").text = name
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, column in enumerate(_COLUMNS):
        field = SubElement(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), column, strict=True):
            SubElement(field, tag).text = str(text)
    for index, name in enumerate(legend):
        row = SubElement(table, "Row", index=str(index))
        for cell in (index + 1, name, *rgb[index]):
            SubElement(row, "F").text = str(cell)
    indent(root)
    return tostring(root, encoding="unicode").encode()
