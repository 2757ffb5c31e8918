"""Real, awkward files from other projects' test data, each read on its own terms."""

import csv

import numpy as np
import pytest
from PIL import Image, ImageOps

from fsrs_core.imagery import Chip, Rendering, read_chip, settle_rendering

pytestmark = pytest.mark.real_data

EMPTY = {"all_nodata_bgrn.tif", "south_up_float32.tif", "sparse_20480px_webp.tiff"}
# The first holds only ones, and the second is nearly all zeros.
DARK = {"gcp_only_cog.tif", "float32_nodata_3e38.tif"}


@pytest.fixture(scope="module")
def wild(real_data):
    """Each file's rendering and reading, by name."""
    found = {}
    with (real_data / "wild" / "MANIFEST.csv").open() as manifest:
        for name in (row["file"] for row in csv.DictReader(manifest)):
            chip = Chip(real_data / "wild" / name, name)
            rendering = Rendering() if name in EMPTY else settle_rendering([chip])
            found[name] = rendering, read_chip(chip, rendering, 256)
    return found


def test_each_is_empty_or_neither_black_nor_white(wild):
    for name, (_, reading) in wild.items():
        assert reading.status == ("nodata" if name in EMPTY else "ok"), name
        assert name in EMPTY | DARK or 20 < reading.rgb.mean() < 235, name


@pytest.mark.parametrize(
    ("name", "bands", "band_count"),
    [
        ("bgra_uint16.tif", (3, 2, 1), 3),
        ("aerial_rgba_cog.tif", (1, 2, 3), 3),
        ("naip_nir_tagged_alpha.tif", (1, 2, 3), 4),
        ("landsat7_6band_uint8.tif", (3, 2, 1), 6),
        ("derived_s2_l1c_13band.tif", (4, 3, 2), 13),
        ("derived_s2_l2a_12band.tif", (4, 3, 2), 12),
        ("landcover_palette.tif", (1, 2, 3), 3),
        ("sar_complex64_rotated.tif", (1, 1, 1), 1),
        ("sar_db_undeclared_nan.tif", (1, 1, 1), 4),
    ],
)
def test_bands(wild, name, bands, band_count):
    assert (wild[name][0].bands, wild[name][0].band_count) == (bands, band_count)


@pytest.mark.parametrize(
    ("name", "coverage"),
    [
        ("bgra_uint16.tif", 0.49),
        ("landsat8_uint16_cog.tif", 0.70),
        ("planet_4band_uint16.tif", 0.64),
        ("sar_db_undeclared_nan.tif", 0.61),
        ("aerial_extmask.tif", 0.97),
        ("naip_nir_tagged_alpha.tif", 1),
        ("neon_rgb_nodata255.tif", 1),
    ],
)
def test_what_is_missing(wild, name, coverage):
    assert wild[name][1].coverage == pytest.approx(coverage, abs=0.01)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("antimeridian_utm60.tif", (179.70, 51.69)),
        ("derived_worldfile.png", (-81.99, 29.69)),
        ("gcp_only_cog.tif", (76.90, 10.21)),
        ("goes_geostationary.tif", (-75, 0)),
        ("int8_64band_south_up.tif", (-105.96, 39.96)),
        ("sar_complex64_rotated.tif", (4.35, 51.89)),
        ("s2_rgb_8bit.jp2", (-128.22, 50.96)),
        ("mars_crs.tif", (None, None)),
        ("rotated_no_crs.tif", (None, None)),
        ("toronto_worldfile.tif", (None, None)),
    ],
)
def test_centres(wild, name, place):
    assert (wild[name][1].lon, wild[name][1].lat) == pytest.approx(place, abs=0.01)


@pytest.mark.parametrize("name", ["derived_cmyk.jpg", "derived_exif_rot6.jpg"])
def test_photographs_look_as_in_a_viewer(wild, real_data, name):
    viewed = np.asarray(
        ImageOps.exif_transpose(Image.open(real_data / "wild" / name)).convert("RGB")
    )
    assert np.abs(np.moveaxis(wild[name][1].rgb, 0, -1).astype(int) - viewed).mean() < 3
