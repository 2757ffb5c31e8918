"""Reading GeoJSON, GeoPackage, Shapefile and tables of coordinates.

GDAL would follow what a file refers to: a `.gpkg` may be a VRT, and GeoJSON may link its CRS to a
URL. So text is parsed here, and GDAL sees only checked copies, alone in a scratch folder.
"""

import json
import re
import shutil
import sqlite3
import tempfile
import warnings
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS
from pyproj.exceptions import CRSError

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import limits, unzip
from fsrs_core.imagery.sidecars import is_litter
from fsrs_core.imagery.tables import TABLE_SUFFIXES, parse_number, read_table
from fsrs_core.mapping.features import ChoiceNeeded, Features, Shapes
from fsrs_core.storage import StrPath

MAX_FEATURES = 1_000_000
_TABLES = tuple(TABLE_SUFFIXES)
_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".zip", *_TABLES)
_FORMATS = "GeoJSON, a GeoPackage, a Shapefile (zipped or not) or a CSV with coordinates"
_SHAPEFILE_SIGNATURE = (9994).to_bytes(4)
_SPATIAL_INDEX = re.compile(
    r'(CREATE VIRTUAL TABLE ("[^"]*")+|[^(]+) USING rtree\([\w\s,]+\)', re.IGNORECASE
)
_WKT = ("wkt", "geometry", "geom")
_COORDINATES = (
    (("longitude", "lon", "long", "lng"), ("latitude", "lat")),
    (("x", "easting", "point_x", "xcoord"), ("y", "northing", "point_y", "ycoord")),
)


def read_features(source: StrPath, layer: str | None = None, crs: str | None = None) -> Features:
    """Read a file, or the one in a folder or zip. `crs` outranks what the file says."""
    path = Path(source)
    if not path.exists():
        raise ImageryError(f"There is no file at {path}.")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            features = _read(path, layer, Path(scratch))
    except OSError as error:
        raise ImageryError(f"Can't read {path.name}: {error.strerror}.") from error
    if shapely.is_missing(features.shapes).all():
        raise ImageryError(f"{features.name} holds no points or polygons that can be read.")
    _check_count(len(features.shapes), features.name)
    return replace(features, crs=_named_crs(crs)) if crs else features


def _read(path: Path, layer: str | None, scratch: Path) -> Features:
    if path.is_dir():
        path, layer = _file_in(path, layer)
    if path.suffix.lower() == ".zip":
        unzip(path, scratch / "unzipped")
        path, layer = _file_in(scratch / "unzipped", layer)
    suffix = path.suffix.lower()
    _check_size(path)
    if suffix in (".geojson", ".json"):
        return _read_geojson(path)
    if suffix in _TABLES:
        return _read_table(path)
    if suffix not in (".gpkg", ".shp"):
        raise ImageryError(f"{path.name} is not {_FORMATS}. Export it as one of those.")
    copy = _copy_geopackage if suffix == ".gpkg" else _copy_shapefile
    try:
        return _read_layer(copy(path, scratch), path.name, layer)
    except (DataSourceError, DataLayerError, sqlite3.Error, CRSError, UnicodeError) as error:
        raise _damaged(path) from error


def _file_in(folder: Path, layer: str | None) -> tuple[Path, str | None]:
    """The one file of features, and the layer still to be chosen in it."""
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    names = [name for name in files if name.lower().endswith(_SUFFIXES) and not is_litter(name)]
    names = [name for name in names if not name.lower().endswith(_TABLES)] or names
    if chosen := [name for name in names if layer in (name, files[name].stem)]:
        return files[chosen[0]], None
    if not names:
        raise ImageryError(f"None of these files is {_FORMATS}.")
    if len(names) > 1:
        raise ChoiceNeeded("There are several files of features.", "layer", names)
    return files[names[0]], layer


def _read_geojson(path: Path) -> Features:
    try:
        document = json.loads(path.read_bytes())
        members = document.get("features", [document])
        records = [dict(member.get("properties") or {}) for member in members]
        shapes = np.array([_shape(member.get("geometry", member)) for member in members], object)
        stated = document.get("crs") and str(document["crs"]["properties"].get("name", "a link"))
    except json.JSONDecodeError as error:
        raise ImageryError(f"{path.name} is not valid GeoJSON: {error}.") from error
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError) as error:
        raise _damaged(path) from error
    names = dict.fromkeys(name for record in records for name in record)
    _check_count(len(names) * len(records) // 100, path.name)
    fields: dict[str, Any] = {name: [record.get(name) for record in records] for name in names}
    return Features(
        path.name, shapes, fields, _numbered(shapes), _named_crs(stated) if stated else None
    )


def _shape(geometry: Any) -> shapely.Geometry | None:
    with suppress(shapely.errors.ShapelyError, ValueError, TypeError, AttributeError, LookupError):
        return shapely.geometry.shape(geometry)
    return None


def _read_table(path: Path) -> Features:
    table = read_table(path, [*chain(*chain(*_COORDINATES)), *_WKT])
    columns: dict[int, Any] = {
        index: [row.cells[index] for row in table.rows] for index in range(len(table.header))
    }
    pairs = [(table.column(*across), table.column(*down)) for across, down in _COORDINATES]
    if found := [(x, y) for x, y in pairs if x is not None and y is not None]:
        xy = np.array([[_number(text) for text in columns[index]] for index in found[0]]).T
        shapes = shapely.points(np.nan_to_num(xy))
        shapes[~np.isfinite(xy).all(axis=1)] = None
        columns = {index: cells for index, cells in columns.items() if index not in np.ravel(found)}
    elif (wkt := table.column(*_WKT)) is not None:
        shapes = shapely.from_wkt(columns.pop(wkt), on_invalid="ignore")
    else:
        raise ImageryError(
            f"{path.name} has no coordinates. Its header must name the columns lon and lat, x and "
            "y, or wkt."
        )
    fields = {table.header[index]: cells for index, cells in columns.items()}
    return Features(path.name, shapes, fields, [f"line {row.line}" for row in table.rows], None)


def _number(text: str) -> float:
    number = parse_number(text)
    return np.nan if number is None else number


def _copy_geopackage(path: Path, scratch: Path) -> Path:
    """Through SQLite, so that edits which QGIS still holds in the `-wal` file come along."""
    copy = scratch / "layer.gpkg"
    for suffix in ("", "-wal"):
        if (part := Path(f"{path}{suffix}")).is_file():
            shutil.copyfile(_check_size(part), f"{copy}{suffix}")
    with closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
        database.execute("SELECT count(*) FROM gpkg_contents")
        schema = database.execute(
            "SELECT sql FROM sqlite_master WHERE type = 'table' AND NOT rootpage"
        )
        if not all(_SPATIAL_INDEX.fullmatch(sql) for (sql,) in schema):
            raise ImageryError(f"{path.name} has tables that refer to other files. Export it anew.")
    return copy


def _copy_shapefile(path: Path, scratch: Path) -> Path:
    with path.open("rb") as file:
        if file.read(4) != _SHAPEFILE_SIGNATURE:
            raise _damaged(path)
    parts = {part.suffix.lower(): part for part in path.parent.iterdir() if part.stem == path.stem}
    if missing := [suffix for suffix in (".shx", ".dbf") if suffix not in parts]:
        raise ImageryError(f"{path.name} needs its {' and '.join(missing)}. Give all its files.")
    for suffix in parts.keys() & {".shp", ".shx", ".dbf", ".prj", ".cpg"}:
        shutil.copyfile(_check_size(parts[suffix]), scratch / f"layer{suffix}")
    return scratch / "layer.shp"


def _read_layer(copy: Path, name: str, layer: str | None) -> Features:
    with warnings.catch_warnings(action="ignore"):
        layers = [title for title, geometry in pyogrio.list_layers(copy) if geometry]
        if len(layers) > 1 and layer not in layers:
            raise ChoiceNeeded(f"{name} has several layers.", "layer", layers)
        chosen = layer if layer in layers else next(iter(layers), None)
        about, _, wkb, values = pyogrio.raw.read(
            copy, layer=chosen, force_2d=True, max_features=MAX_FEATURES + 1
        )
    shapes = shapely.from_wkb([] if wkb is None else wkb, on_invalid="ignore")
    crs = CRS(about["crs"]) if about["crs"] else None
    fields = dict(zip(about["fields"], values, strict=True))
    # A GeoPackage with no system names a placeholder.
    return Features(
        name, shapes, fields, _numbered(shapes), crs if crs and crs.geodetic_crs else None
    )


def _named_crs(text: str) -> CRS:
    """By authority and code alone: PROJ's other forms can name files."""
    found = re.search(
        r"(?:(EPSG|ESRI|OGC|IGNF)[:/ ][\d.:/ ]*?|^)\b(\w+)$", text.strip()[-100:], re.I
    )
    with suppress(CRSError):
        if found:
            return CRS.from_authority((found[1] or "EPSG").upper(), found[2])
    raise ImageryError(f"'{text}' is not a known coordinate system. Give a code like EPSG:32633.")


def _numbered(shapes: Shapes) -> list[str]:
    return [f"feature {number}" for number in range(1, len(shapes) + 1)]


def _check_size(path: Path) -> Path:
    size = path.stat().st_size
    limits.require_within(size, limits.MAX_TABLE_BYTES, f"bytes in {path.name}", "Export a part.")
    return path


def _check_count(count: int, name: str) -> None:
    limits.require_within(count, MAX_FEATURES, f"features in {name}", "Export a part of them.")


def _damaged(path: Path) -> ImageryError:
    return ImageryError(f"{path.name} is damaged, or is not what its name says. Export it again.")
