import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine

from fsrs_core.cli import main
from fsrs_core.export.folders import folder_name

UTM = {"type": "name", "properties": {"name": "EPSG:32633"}}


def fsrs(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code


def names_at(path, points):
    with rasterio.open(path) as raster:
        return [raster.tags(1).get(f"CLASS_{value}") for (value,) in raster.sample(points)]


def centres(transform, shape, side):
    return [transform @ ((col + 0.5) * side, (row + 0.5) * side) for row, col in np.ndindex(shape)]


@pytest.fixture
def points(scene, mosaic, write_geojson, tmp_path):
    spots = shapely.points(centres(scene.transform, mosaic.truth.shape, 32))
    marks = [*zip(mosaic.truth.flat, spots, strict=True), ("sand", shapely.Point(0, 0))]
    return write_geojson(tmp_path / "points.geojson", marks, crs=UTM)


def test_from_points_to_a_map_with_its_companions(scene, mosaic, points, tmp_path, capsys):
    chips, model, output = tmp_path / "chips", tmp_path / "m.fsrs", tmp_path / "out" / "map.tif"
    assert fsrs("chips", scene.path, points, "--metres", 320, "-o", chips) == 0
    assert "feature 16 was skipped. It lies outside the scene." in capsys.readouterr().err
    with rasterio.open(chips / "water" / "scene_x96_y32_32px.tif") as chip:
        assert (chip.read() == mosaic.pixels[:, 32:64, 96:128]).all()
    assert fsrs("fit", chips, "-o", model, "--backbone", "tiny") == 0
    polygons = output.with_suffix(".gpkg")
    assert fsrs("map", model, scene.path, "-o", output, "--polygons", polygons) == 0
    assert names_at(output, centres(scene.transform, (3, 5), 32)) == list(mosaic.truth.flat)
    assert {path.name for path in output.parent.iterdir()} == {
        "map.tif", "map.tif.aux.xml", "map_confidence.tif", "map_areas.csv", "map.gpkg",
    }  # fmt: skip
    areas = pd.read_csv(output.with_name("map_areas.csv"), index_col="class")
    assert areas["hectares"]["water"] == pytest.approx(5 * 10.24, rel=2e-3)


@pytest.fixture
def model(tiny_model, tmp_path):
    tiny_model.save(tmp_path / "tiny.fsrs")
    return tmp_path / "tiny.fsrs"


def test_the_table_of_cells_agrees_with_predicting_their_chips(model, scene, points, tmp_path):
    chips, cells = tmp_path / "chips", tmp_path / "cells.csv"
    fsrs("chips", scene.path, points, "--size", 32, "-o", chips)
    assert fsrs("predict", model, chips, "-o", tmp_path / "chips.csv") == 0
    assert fsrs("map", model, scene.path, "-o", tmp_path / "map.tif", "--cells", cells) == 0
    mapped, predicted = (
        pd.read_csv(path).sort_values(["lon", "lat"], ignore_index=True)
        for path in (cells / "part-00000.csv", tmp_path / "chips.csv")
    )
    shared = ["label", "status", "lon", "lat"]
    pd.testing.assert_frame_equal(mapped[shared], predicted[shared], rtol=0, atol=1e-6)
    assert fsrs("predict", model, chips, "-o", tmp_path / "chips.gpkg") == 0
    assert pyogrio.read_info(tmp_path / "chips.gpkg")["features"] == 15


def test_a_scene_of_nodata_gives_empty_files_and_says_so(model, write_scene, tmp_path, capsys):
    void = write_scene(tmp_path / "void.tif", np.zeros((3, 64, 64), np.uint8), nodata=0)
    extras = ("--polygons", tmp_path / "map.geojson", "--cells", tmp_path / "cells.csv")
    assert fsrs("map", model, void, "-o", tmp_path / "map.tif", *extras) == 0
    assert "nothing but nodata, so the map is empty" in capsys.readouterr().err
    with rasterio.open(tmp_path / "map.tif") as raster:
        assert raster.read(1).tolist() == [[0, 0], [0, 0]]
    assert pyogrio.read_info(tmp_path / "map.geojson")["features"] == 0
    assert pd.read_csv(tmp_path / "cells.csv" / "part-00000.csv").empty


def test_chips_of_an_earlier_cut_are_never_mixed_with_new_ones(scene, points, tmp_path, capsys):
    command = ("chips", scene.path, points, "-o", tmp_path / "chips", "--size")
    assert (fsrs(*command, 32), fsrs(*command, 32), fsrs(*command, 24)) == (0, 0, 1)
    assert "holds other chips of this scene" in capsys.readouterr().err


@pytest.mark.parametrize("label", ["../up", "a\\b", ".hidden", "NUL", "end.", "..", "x" * 999])
def test_any_label_makes_one_visible_folder(label, tmp_path):
    (tmp_path / folder_name(label)).mkdir()
    (made,) = tmp_path.iterdir()
    assert not made.name.startswith(".")
    assert made.name != label


def test_the_map_cannot_replace_its_scene(scene, tmp_path, capsys):
    assert fsrs("map", tmp_path / "m.fsrs", scene.path, "-o", scene.path) == 1
    assert "is also an input" in capsys.readouterr().err


@pytest.fixture(scope="module")
def eurosat(real_data, tmp_path_factory):
    """A model of four classes, 12 other 13-band chips as a mosaic, and their predictions."""
    folder = tmp_path_factory.mktemp("eurosat")
    tiles = []
    for source in sorted((real_data / "eurosat_ms").iterdir())[1::2][:4]:
        for number, file in enumerate(sorted(source.iterdir())[:6]):
            target = folder / ("support" if number < 3 else "query") / source.name / file.name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read_bytes())
    fsrs("fit", folder / "support", "-o", folder / "m.fsrs")
    fsrs("predict", folder / "m.fsrs", folder / "query", "-o", folder / "out.csv")
    table = pd.read_csv(folder / "out.csv").sample(frac=1, random_state=0)
    for name in table["file"]:
        with rasterio.open(folder / "query" / name) as chip:
            tiles.append(chip.read())
    return folder / "m.fsrs", np.block([tiles[:4], tiles[4:8], tiles[8:]]), table


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32633", Affine(10, 0, 500_000, 0, -10, 5e6)),
        ("EPSG:32633", Affine(8, 6, 500_000, 6, -8, 5e6)),
        ("EPSG:32733", Affine(10, 0, 500_000, 0, 10, 5e6)),
        ("EPSG:4326", Affine(1.07e-4, 0, 10, 0, -1.07e-4, 45)),
    ],
    ids=["north-up", "rotated", "south-up", "geographic"],
)
def test_each_cell_of_a_real_mosaic_is_labelled_as_its_chip(
    eurosat, write_scene, tmp_path, crs, transform
):
    model, pixels, table = eurosat
    scene = write_scene(tmp_path / "mosaic.tif", pixels, transform, crs)
    assert fsrs("map", model, scene, "-o", tmp_path / "map.tif") == 0
    spots = centres(transform, (3, 4), 64)
    expected = table["label"].where(table["status"] == "ok", "unfamiliar")
    assert names_at(tmp_path / "map.tif", spots) == expected.tolist()
    with rasterio.open(tmp_path / "map_confidence.tif") as raster:
        confidence = np.ravel(list(raster.sample(spots)))
    assert confidence == pytest.approx(table["confidence"].to_numpy(), abs=0.02)
    assert (table["label"] == table["file"].str.split("/").str[0]).mean() >= 0.75
