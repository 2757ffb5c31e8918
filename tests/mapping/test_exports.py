import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Geod, Transformer
from rio_cogeo import cog_validate

from fsrs_core.errors import FsrsError
from fsrs_core.export.footprints import write_footprints
from fsrs_core.export.polygons import write_polygons
from fsrs_core.export.rasters import write_class_raster, write_confidence_raster
from fsrs_core.export.tables import area_table
from fsrs_core.imagery import PixelWindow
from fsrs_core.mapping.classmap import ClassMap

LABELS = [[1, 1, 2], [0, 1, 2], [3, 3, 1]]
NAMES = ["forêt & <bois>", "水", "=1+1"]
PLACES = {
    "utm": ("EPSG:32633", Affine(10, 0, 700_000, 0, -10, 5e6)),
    "rotated": ("EPSG:32633", Affine(8, 6, 500_000, 6, -8, 5e6)),
    "south-up": ("EPSG:4326", Affine(1e-3, 0, 10, 0, 1e-3, 60)),
    "mercator": ("EPSG:3857", Affine(10, 0, 0, 0, -10, 9e6)),
    "feet": ("EPSG:2227", Affine(3, 0, 6e6, 0, -3, 2e6)),
    "antimeridian": ("EPSG:32660", Affine(1000, 0, 820_000, 0, -1000, 100_000)),
}


def read_layer(path):
    about, _, wkb, values = pyogrio.raw.read(path)
    return about["crs"], shapely.from_wkb(wkb), dict(zip(about["fields"], values, strict=True))


def geodesic_hectares(shapes):
    geod = Geod(ellps="WGS84")
    return [abs(geod.geometry_area_perimeter(shape)[0]) / 1e4 for shape in shapes]


def test_a_large_map_is_a_valid_cog_whose_overviews_invent_no_class(painted_map, tmp_path):
    class_map = painted_map(np.random.default_rng(0).choice([1, 3], (700, 1100)))
    write_class_raster(class_map, tmp_path / "map.tif")
    write_confidence_raster(class_map, tmp_path / "confidence.tif")
    for name in ("map.tif", "confidence.tif"):
        assert cog_validate(tmp_path / name, strict=True) == (True, [], [])
    with rasterio.open(tmp_path / "map.tif", overview_level=0) as overview:
        assert np.unique(overview.read()).tolist() == [1, 3]


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="needs GDAL's command-line tools")
def test_gdalinfo_shows_colours_names_and_the_unfamiliar_value(painted_map, tmp_path):
    class_map = painted_map(LABELS, classes=NAMES)
    class_map.unfamiliar[0, 0] = True
    write_class_raster(class_map, tmp_path / "map.tif", {"水": "#0000ff"})
    info = json.loads(subprocess.check_output(["gdalinfo", "-json", "-mm", tmp_path / "map.tif"]))
    (band,) = info["bands"]
    assert band["categories"] == ["nodata", *NAMES, "unfamiliar"]
    assert band["colorTable"]["entries"][:3] == [[0, 0, 0, 0], [230, 159, 0, 255], [0, 0, 255, 255]]
    assert (band["noDataValue"], band["computedMax"]) == (0, 4)
    assert (info.get("rat") or band["rat"])["row"][1]["f"] == [2, "水", 0, 0, 255]


def test_hundreds_of_classes_keep_their_values(painted_map, tmp_path):
    class_map = painted_map([[1, 300]], classes=[str(n) for n in range(299)] + ["unfamiliar"])
    write_class_raster(class_map, tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as raster:
        assert raster.read(1).tolist() == [[1, 300]]
        assert raster.tags(1)["CLASS_300"] != raster.tags(1)["CLASS_301"]


def test_a_failed_write_leaves_nothing_that_looks_finished(painted_map, tmp_path):
    (tmp_path / "map.tif.aux.xml").mkdir()
    with pytest.raises(FsrsError, match="Can't write"):
        write_class_raster(painted_map(LABELS), tmp_path / "map.tif")
    assert [path.name for path in tmp_path.iterdir()] == ["map.tif.aux.xml"]


@pytest.mark.parametrize("place", PLACES)
def test_polygons_and_areas_agree_with_the_ground(painted_map, tmp_path, place):
    crs, transform = PLACES[place]
    class_map = painted_map(LABELS, transform, crs, cut=4, classes=NAMES)
    write_polygons(class_map, tmp_path / "map.gpkg")
    write_polygons(class_map, tmp_path / "map.geojson")
    own_crs, own, fields = read_layer(tmp_path / "map.gpkg")
    _, in_wgs84, _ = read_layer(tmp_path / "map.geojson")
    assert own_crs == crs
    assert sorted(fields["class"]) == sorted([*NAMES, NAMES[0]])
    assert shapely.is_valid([own, in_wgs84]).all()
    centre = transform @ (23, 5)
    lon_lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(*centre)
    assert fields["class"][shapely.contains_xy(own, *centre)].tolist() == ["水"]
    assert fields["class"][shapely.contains_xy(in_wgs84, *lon_lat)].tolist() == ["水"]
    assert fields["hectares"] == pytest.approx(geodesic_hectares(in_wgs84), rel=2e-3)
    by_class = np.bincount(fields["value"], fields["hectares"], 5)[1:]
    assert area_table(class_map)["hectares"].tolist() == pytest.approx(by_class, abs=1e-4)


def test_a_world_map_in_huge_cells_adds_up_to_the_earth(painted_map):
    class_map = painted_map(np.ones((4, 8)), Affine(0.45, 0, -180, 0, -0.45, 90), "EPSG:4326", 100)
    assert area_table(class_map)["hectares"].sum() == pytest.approx(510_065_622 * 100, rel=2e-4)


def test_without_a_georeference_there_are_shares_but_no_hectares(painted_map, tmp_path):
    class_map = painted_map(LABELS, Affine.identity(), crs=None)
    table = area_table(class_map)
    assert table["hectares"].isna().all()
    assert table["percent"].tolist() == [50, 25, 25, 0]
    write_polygons(class_map, tmp_path / "map.gpkg")
    with pytest.raises(FsrsError, match="GeoPackage"):
        write_polygons(class_map, tmp_path / "map.geojson")


def test_a_stored_map_comes_back_whole_or_not_at_all(painted_map, tmp_path):
    class_map, path = painted_map(LABELS, classes=NAMES, cut=3), tmp_path / "map.npz"
    class_map.save(path)
    loaded = ClassMap.load(path, class_map.scene)
    assert loaded.grid == class_map.grid
    assert area_table(loaded).equals(area_table(class_map))
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(FsrsError, match="Map the scene again"):
        ClassMap.load(path, class_map.scene)


@pytest.mark.parametrize("name", ["chips.gpkg", "chips.geojson"])
def test_footprints_hold_the_georeferenced_predictions(tiny_model, scene, tmp_path, name):
    photograph = tiny_model.support.chips[0]
    predictions = tiny_model.predict([photograph, scene.chip(PixelWindow(96, 0, 32, 32))])
    predictions = replace(predictions, classes=['a "b"', "A 'b'", "water"])
    assert write_footprints(predictions, tmp_path / name) == 1
    _, (outline,), fields = read_layer(tmp_path / name)
    assert fields["label"].tolist() == ["water"]
    assert outline.centroid.coords[0] == pytest.approx((predictions.lon[1], predictions.lat[1]))
    assert geodesic_hectares([outline]) == pytest.approx([10.24], rel=2e-3)
    with pytest.raises(FsrsError, match="No chip is georeferenced"):
        write_footprints(tiny_model.predict([photograph]), tmp_path / name)
