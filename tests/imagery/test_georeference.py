import numpy as np
import pytest
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS

from fsrs_core.imagery import (
    Chip,
    PixelWindow,
    Rendering,
    copy_chip,
    fingerprint,
    footprint,
    read_chip,
    settle_rendering,
)

CENTRED = Affine.translation(-16, -12)
WORLD_FILE = "0.01\n0\n0\n-0.01\n9.845\n50.115\n"


def centre(chip):
    reading = read_chip(chip, Rendering())
    assert reading.status == "ok"
    return reading.lon, reading.lat


@pytest.mark.parametrize(
    "axes", [Affine.scale(10, -10), Affine.scale(10, 10), Affine.rotation(30) * Affine.scale(10)]
)
def test_north_up_south_up_and_rotated(write, picture, axes):
    transform = Affine.translation(500_000, 0) * axes * CENTRED
    chip = write("a.tif", picture, crs="EPSG:32633", transform=transform)
    assert centre(chip) == pytest.approx((15, 0), abs=1e-7)
    assert settle_rendering([chip]).ground_resolution == pytest.approx(10, rel=0.01)


def test_control_points(write, picture):
    corners = [(0, 0), (0, 32), (24, 0), (24, 32)]
    points = [GroundControlPoint(row, col, 10 + col / 100, 50 - row / 100) for row, col in corners]
    chip = write("a.tif", picture, gcps=points, crs="EPSG:4326")
    assert centre(chip) == pytest.approx((10.16, 49.88))


def test_control_points_across_the_antimeridian(write, picture):
    points = [
        GroundControlPoint(row, col, lon, 50 - row / 100)
        for row in (0, 24)
        for col, lon in ((0, 179.9), (32, -179.7))
    ]
    chip = write("a.tif", picture, gcps=points, crs="EPSG:4326")
    assert centre(chip) == pytest.approx((-179.9, 49.88))


@pytest.mark.parametrize("world", ["a.pgw", "a.PGW", "a.pngw", "a.wld"])
@pytest.mark.parametrize("crs_in", ["a.prj", "a.png.aux.xml"])
def test_world_files_travel_with_their_image(write, picture, tmp_path, world, crs_in):
    chip = write("a.png", picture, driver="PNG")
    bare = fingerprint(chip)
    (tmp_path / world).write_text(WORLD_FILE)
    placed = fingerprint(chip)
    assert centre(chip) == (None, None)
    wkt = CRS.from_epsg(4326).to_wkt(version="WKT1_ESRI")
    text = wkt if crs_in == "a.prj" else f"<PAMDataset><SRS>{wkt}</SRS></PAMDataset>"
    (tmp_path / crs_in).write_text(text)
    copy = Chip(copy_chip(chip, tmp_path / "elsewhere"), "other name", "a label")
    assert centre(chip) == centre(copy) == pytest.approx((10, 50))
    assert len({bare, placed, fingerprint(chip)}) == 3
    assert fingerprint(copy) == fingerprint(chip)


def test_a_footprint_across_the_antimeridian_stays_small(write, picture):
    transform = Affine.translation(833_978, 0) * Affine.scale(100, -100) * CENTRED
    lons = [
        lon for lon, _ in footprint(write("a.tif", picture, crs="EPSG:32660", transform=transform))
    ]
    assert np.ptp(lons) == pytest.approx(0.0287, abs=0.001)


def test_longitudes_up_to_360_are_wrapped(write, picture):
    transform = Affine.translation(350, 10) * Affine.scale(0.1, -0.1) * CENTRED
    chip = write("a.tif", picture, crs="EPSG:4326", transform=transform)
    assert centre(chip) == pytest.approx((-10, 10))


def test_web_mercator_resolution_is_on_the_ground(write, picture):
    transform = Affine.translation(0, 8_399_738) * Affine.scale(2, -2) * CENTRED  # 60 N
    chip = write("a.tif", picture, crs="EPSG:3857", transform=transform)
    assert settle_rendering([chip]).ground_resolution == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(
    "crs",
    [
        None,
        "+proj=eqc +R=3396190",
        "+proj=geos +h=35786023 +ellps=GRS80",
        'LOCAL_CS["site",UNIT["metre",1]]',
        "EPSG:4326",
    ],
    ids=["none", "Mars", "off the disc", "local", "metres called degrees"],
)
def test_no_place_on_earth_is_still_read(write, picture, crs):
    chip = write("a.tif", picture, crs=crs, transform=Affine(10, 0, 5.4e6, 0, -10, 5.4e6))
    assert centre(chip) == (None, None)
    assert footprint(chip) is None


def test_fingerprints_follow_bytes_and_window(write, picture, tmp_path):
    chip = write("a.tif", picture)
    windows = [None, PixelWindow(0, 0, 8, 8), PixelWindow(1, 0, 8, 8)]
    before = {fingerprint(Chip(chip.path, "", window=window)) for window in windows}
    write("a.tif", picture[:, 1:])
    after = {fingerprint(Chip(chip.path, "", window=window)) for window in windows}
    assert len(before | after | {fingerprint(Chip(tmp_path / "gone.tif", ""))}) == 7
