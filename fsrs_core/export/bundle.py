"""All the files of one map."""

import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from fsrs_core.export.polygons import write_polygons
from fsrs_core.export.rasters import write_class_raster, write_confidence_raster
from fsrs_core.export.tables import area_table
from fsrs_core.mapping.classmap import ClassMap
from fsrs_core.spreadsheet import write_csv
from fsrs_core.storage import StrPath, atomic_path


def companions(path: Path) -> tuple[Path, Path]:
    """Where the confidence raster and the table of areas go, for a map at `path`."""
    return path.with_stem(f"{path.stem}_confidence"), path.with_name(f"{path.stem}_areas.csv")


def write_map(
    class_map: ClassMap,
    path: StrPath,
    polygons: Iterable[StrPath] = (),
    colours: Mapping[str, str] | None = None,
) -> None:
    """Write the class raster, after its `companions` and any polygon files."""
    confidence, areas = companions(Path(path))
    for each in polygons:
        write_polygons(class_map, each, colours)
    write_csv([area_table(class_map)], areas)
    write_confidence_raster(class_map, confidence)
    write_class_raster(class_map, path, colours)


def write_map_zip(class_map: ClassMap, path: StrPath, colours: Mapping[str, str]) -> None:
    """Every form of the map that its scene allows, in one file."""
    with tempfile.TemporaryDirectory() as scratch:
        raster = Path(scratch, "map.tif")
        suffixes = (".gpkg", ".geojson") if class_map.scene.pixel_size else (".gpkg",)
        write_map(class_map, raster, map(raster.with_suffix, suffixes), colours)
        with atomic_path(path) as packed, zipfile.ZipFile(packed, "w") as archive:
            for file in sorted(Path(scratch).iterdir()):
                archive.write(file, file.name, zipfile.ZIP_DEFLATED)
