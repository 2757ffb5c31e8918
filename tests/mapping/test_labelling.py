import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pyogrio.raw
import pytest
import shapely
from affine import Affine
from pyproj import Transformer
from shapely import LineString, Point, box

from fsrs_core.errors import ImageryError
from fsrs_core.mapping.features import ChoiceNeeded, Features
from fsrs_core.mapping.grid import Size
from fsrs_core.mapping.labelling import chips_from_features
from fsrs_core.mapping.scene import Scene
from fsrs_core.mapping.vector_files import read_features

SIZE = Size(32, 32)
LABELS = ["forêt", "水"]
EASTINGS, NORTHINGS = [500_160, 501_120], [4_999_840, 4_999_520]
EXPECTED = [("forêt", (0, 0, 32, 32)), ("水", (96, 32, 32, 32))]


def points(crs):
    xy = Transformer.from_crs(32633, crs, always_xy=True).transform(EASTINGS, NORTHINGS)
    return shapely.points(*xy)


def write_layer(path, crs=3857, field="class", **options):
    columns = [np.array([7, 8]), np.array(LABELS, object)]
    wkb = shapely.to_wkb(points(crs))
    pyogrio.raw.write(
        path, wkb, columns, ["id", field], geometry_type="Point", crs=f"EPSG:{crs}", **options
    )
    return path


def cut(scene, path, **options):
    intake = chips_from_features(scene, read_features(path, **options), SIZE)
    return [(chip.label, chip.window) for chip in intake.chips]


def in_pixels(scene, labelled_shapes):
    labels, shapes = zip(*labelled_shapes, strict=True)
    moved = shapely.transform(shapes, lambda xy: np.column_stack(scene.transform @ xy.T))
    return Features("f", moved, {"class": labels}, [str(n) for n in range(len(labels))], scene.crs)


def test_geojson_in_wgs84_or_a_named_system(scene, write_geojson, tmp_path):
    plain = write_geojson(tmp_path / "a.geojson", zip(LABELS, points(4326), strict=True))
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3035"}}
    named = write_geojson(tmp_path / "b.json", zip(LABELS, points(3035), strict=True), crs=crs)
    assert cut(scene, plain) == cut(scene, named) == EXPECTED


def test_geopackage_and_shapefile_zipped_or_not(scene, tmp_path):
    (tmp_path / "shape").mkdir()
    shapefile = write_layer(tmp_path / "shape" / "p.shp", field="Klasse")
    zipped = shutil.make_archive(tmp_path / "p", "zip", tmp_path, "shape")
    with zipfile.ZipFile(zipped, "a") as archive:
        archive.writestr("__MACOSX/shape/._p.shp", "litter")
    for path in (write_layer(tmp_path / "p.gpkg"), shapefile, zipped, shapefile.parent):
        assert cut(scene, path) == EXPECTED


@pytest.mark.parametrize(
    ("header", "row", "crs", "stated"),
    [
        ("lon,lat,class", "{x},{y},{label}", 4326, None),
        ("Survey 2024\nLabel;Latitude;Longitude", "{label};{y_comma};{x_comma}", 4326, None),
        ("X,Y,id,cover", "{x},{y},1,{label}", 32633, None),
        ("x,y,class", "{x},{y},{label}", 4326, None),
        ("Easting\tNorthing\tclass", "{x}\t{y}\t{label}", 3035, "EPSG:3035"),
        ("WKT,class", "POINT ({x} {y}),{label}", 4326, None),
    ],
)
def test_tables_of_coordinates(scene, tmp_path, header, row, crs, stated):
    rows = [
        row.format(x=p.x, y=p.y, label=label, x_comma=comma(p.x), y_comma=comma(p.y))
        for label, p in zip(LABELS, points(crs), strict=True)
    ]
    (tmp_path / "p.csv").write_text("\n".join([header, *rows]), encoding="utf-8-sig")
    assert cut(scene, tmp_path / "p.csv", crs=stated) == EXPECTED


def comma(number):
    return str(number).replace(".", ",")


def test_swapped_coordinates_are_named_as_the_cause(scene, write_geojson, tmp_path):
    swapped = [("a", Point(point.y, point.x)) for point in points(4326)]
    with pytest.raises(ImageryError, match="x and y changed places"):
        cut(scene, write_geojson(tmp_path / "p.geojson", swapped))


def test_an_unclear_field_or_layer_is_asked_for(scene, tmp_path):
    path = write_layer(tmp_path / "p.gpkg", layer="old")
    write_layer(path, layer="new")
    with pytest.raises(ChoiceNeeded, match="--layer: old, new"):
        read_features(path)
    assert cut(scene, path, layer="new") == EXPECTED
    features = Features("f", points(4326), {"crop": [1.0, np.nan], "owner": "ab"}, [], None)
    with pytest.raises(ChoiceNeeded, match="--field: crop, owner"):
        features.labels()
    assert features.labels("CROP") == ["1", ""]


@pytest.mark.parametrize("layer", ["Centroids (copy)", 'plots "2024"', "样点"])
def test_a_layer_may_have_any_name(scene, tmp_path, layer):
    assert cut(scene, write_layer(tmp_path / "p.gpkg", layer=layer)) == EXPECTED


def test_a_geopackage_with_another_kind_of_virtual_table_is_refused(tmp_path):
    path = write_layer(tmp_path / "p.gpkg")
    with closing(sqlite3.connect(path)) as database:
        database.execute('CREATE VIRTUAL TABLE "a USING rtree(b)" USING fts4(c)')
    with pytest.raises(ImageryError, match="refer to other files"):
        read_features(path)


def test_edits_that_qgis_has_not_yet_checkpointed_are_read(scene, tmp_path):
    path = write_layer(tmp_path / "p.gpkg", layer="p", SPATIAL_INDEX="NO")
    with closing(sqlite3.connect(path, isolation_level=None)) as still_open:
        still_open.execute("PRAGMA journal_mode = WAL")
        still_open.execute("UPDATE p SET class = 'edited'")
        assert read_features(path).labels() == ["edited", "edited"]


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".vrt", ".zip", ".csv"])
def test_a_file_cannot_lead_to_another(scene, tmp_path, suffix):
    other = write_layer(tmp_path / "other.gpkg", layer="p")
    source = f"<SrcDataSource>{other}</SrcDataSource>"
    decoy = tmp_path / f"decoy{suffix}"
    decoy.write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="p">{source}</OGRVRTLayer></OGRVRTDataSource>'
    )
    with pytest.raises(ImageryError, match="decoy"):
        read_features(decoy)


def test_a_linked_coordinate_system_is_not_followed(write_geojson, tmp_path):
    link = {"type": "link", "properties": {"href": (tmp_path / "crs.wkt").as_uri()}}
    with pytest.raises(ImageryError, match="not a known coordinate system"):
        read_features(write_geojson(tmp_path / "p.geojson", [("a", Point(0, 0))], crs=link))


@pytest.mark.parametrize("document", [[], {}, 3, {"features": [1]}, {"features": [{}]}, "{"])
def test_json_that_is_not_geojson_gets_a_message(tmp_path, document):
    (tmp_path / "p.json").write_text(json.dumps(document).strip('"'))
    with pytest.raises(ImageryError, match=r"p\.json"):
        read_features(tmp_path / "p.json")


def test_features_that_give_no_chip_are_reported(write_scene, mosaic, tmp_path):
    pixels = mosaic.pixels.copy()
    pixels[:, :, 128:] = 0
    scene = Scene.open(write_scene(tmp_path / "s.tif", pixels, nodata=0))
    marks = [("a", (2, 2)), ("A ", (2, 2)), ("a", (-5, 9)), ("a", (150, 50)), ("", (50, 50))]
    marks += [("a", (80, 80)), ("b", (80, 80))]
    features = in_pixels(scene, [(label, Point(xy)) for label, xy in marks])
    intake = chips_from_features(scene, features, SIZE)
    assert [chip.window for chip in intake.chips] == [(0, 0, 32, 32)]
    assert [(remark.name[-1], remark.reason.split()[-1]) for remark in intake.remarks] == [
        ("2", "scene."), ("3", "nodata."), ("4", "class."), ("5", "chip."), ("6", "chip."),
    ]  # fmt: skip


def test_polygons_and_lines_give_chips_within_them(scene):
    def windows(shape, **options):
        intake = chips_from_features(scene, in_pixels(scene, [("a", shape)]), SIZE, **options)
        return sorted(chip.window[:2] for chip in intake.chips)

    corner = box(0, 0, 96, 96) - box(32, 32, 96, 96)
    assert windows(corner) == [(0, 0), (0, 32), (0, 64), (32, 0), (64, 0)]
    assert len(windows(corner, per_shape=2)) == 2
    assert windows(box(60, 40, 70, 50)) == [(49, 29)]
    assert windows(box(128, -500, 900, 32)) == [(128, 0)]
    assert windows(LineString([(0, 48), (64, 48)])) == [(0, 32), (32, 32)]
    assert windows(shapely.Polygon([(0, 0), (64, 64), (64, 0), (0, 64)]))  # It crosses itself.


def test_points_find_a_scene_that_runs_past_the_antimeridian(
    write_scene, mosaic, write_geojson, tmp_path
):
    place = Affine(0.01, 0, 179.2, 0, -0.01, 0)
    scene = Scene.open(write_scene(tmp_path / "s.tif", mosaic.pixels, place, "EPSG:4326"))
    path = write_geojson(tmp_path / "p.geojson", [("a", Point(-179.68, -0.48))])
    assert cut(scene, path) == [("a", (96, 32, 32, 32))]


def test_an_area_of_interest_is_its_polygons_within_the_scene(scene):
    shapes = [("", box(-10, 0, 20, 10)), ("", box(10, 0, 30, 10)), ("", Point(50, 50))]
    assert in_pixels(scene, shapes).area_on(scene).area == pytest.approx(300)
    with pytest.raises(ImageryError, match="needs polygons"):
        in_pixels(scene, shapes[2:]).area_on(scene)
