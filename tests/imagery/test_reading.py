import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import (
    Chip,
    PixelWindow,
    Rendering,
    read_chip,
    render_window,
    save_window,
    settle_rendering,
    thumbnail,
)

UTM = {"crs": "EPSG:32633", "transform": Affine(10, 0, 500_000, 0, -10, 5_000_000)}


def as_image(values):
    return Image.fromarray(np.moveaxis(values, 0, -1))


def as_viewer_shows(path):
    with Image.open(path) as image:
        return np.moveaxis(np.asarray(ImageOps.exif_transpose(image).convert("RGB")), -1, 0)


def read_plain(path):
    return read_chip(Chip(path, path.name), Rendering())


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "RGB", {}),
        ("a.png", "RGBA", {}),
        ("a.png", "P", {}),
        ("a.png", "L", {}),
        ("a.png", "LA", {}),
        ("a.png", "1", {}),
        ("a.gif", "P", {}),
        ("a.bmp", "RGB", {}),
        ("a.webp", "RGB", {"lossless": True}),
        ("a.jp2", "RGB", {}),
        ("a.tif", "P", {}),
        ("a.tif", "1", {}),
        ("a.tif", "CMYK", {}),
        ("a.jpg", "CMYK", {"quality": 100}),
        ("a.jpg", "RGB", {"quality": 100, "subsampling": 0, "progressive": True}),
        ("really a png.jpg", "RGB", {"format": "PNG"}),
        ("森林 #1 100% [é]!.PNG", "RGB", {}),
    ],
)
def test_colours_are_those_a_viewer_shows(tmp_path, picture, name, mode, options):
    as_image(picture).convert(mode).save(tmp_path / name, **options)
    assert_allclose(read_plain(tmp_path / name).rgb, as_viewer_shows(tmp_path / name), atol=2)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, picture, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / "a.jpg"
    as_image(picture).save(path, exif=exif, subsampling=0)
    assert_allclose(read_plain(path).rgb, as_viewer_shows(path), atol=2)


def test_planar_and_ycbcr_tiffs(write, picture):
    assert_array_equal(read_plain(write("a.tif", picture, interleave="band").path).rgb, picture)
    flat = np.broadcast_to(np.uint8([200, 90, 40])[:, None, None], (3, 32, 32))
    chip = write("b.tif", flat, compress="jpeg", photometric="ycbcr")
    assert_allclose(read_plain(chip.path).rgb, flat, atol=3)


def test_white_as_zero_is_not_shown_as_a_negative(write, picture):
    chip = write("a.tif", picture[:1], photometric="miniswhite")
    assert_array_equal(read_plain(chip.path).rgb[0], 255 - picture[0])


@pytest.mark.parametrize(
    "hint", [{"tags": "blue green red"}, {"names": "Blue Green Red"}, {"names": "B02 B03 B04"}]
)
def test_tags_and_names_give_the_band_order(write, picture, hint):
    assert_array_equal(read_plain(write("a.tif", picture[::-1], **hint).path).rgb, picture)


def test_infrared_tagged_as_alpha_is_a_band(write, picture):
    infrared = picture[:1].copy()
    infrared[:, :5] = 0
    chip = write("a.tif", np.concatenate([picture, infrared]), tags="red green blue alpha")
    rendering = settle_rendering([chip])
    reading = read_chip(chip, rendering)
    assert (rendering.band_count, reading.coverage) == (4, 1)
    assert_array_equal(reading.rgb, picture)


@pytest.mark.parametrize("kind", ["alpha", "nodata", "internal mask", "mask file", "nan", "-9999"])
def test_missing_pixels_take_the_mean_colour_of_the_rest(write, picture, kind, read_alone):
    valid = np.ones(picture.shape[1:], bool)
    valid[:6] = False
    if kind == "alpha":
        chip = write("a.png", np.concatenate([picture, valid[None] * np.uint8(255)]), driver="PNG")
    elif kind == "nodata":
        chip = write("a.tif", picture * valid, nodata=0)
    elif kind in ("nan", "-9999"):
        chip = write("a.tif", np.where(valid, picture / 255, float(kind)).astype(np.float32))
    else:
        chip = write("a.tif", picture)
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK=kind == "internal mask"),
            rasterio.open(chip.path, "r+") as file,
        ):
            file.write_mask(valid)
    reading = read_alone(chip)
    assert reading.coverage == 0.75
    assert_array_equal(reading.rgb[:, valid], picture[:, valid])
    assert_array_equal(reading.rgb[:, 0, 0], picture[:, valid].mean(axis=1).round())


def test_nodata_255_spares_saturated_pixels(write, picture):
    picture[0, :12] = 255
    picture[:, -1, :3] = 255
    reading = read_plain(write("a.tif", picture, nodata=255).path)
    assert reading.coverage == 1
    assert_array_equal(reading.rgb, picture)


def test_one_nan_changes_one_pixel(write, field):
    clean = (field() / 10_000).astype(np.float32)
    spoilt = clean.copy()
    spoilt[3, 5, 5] = np.nan
    rendering = settle_rendering([write("clean.tif", clean)])
    before, after = (read_chip(write("a.tif", values), rendering) for values in (clean, spoilt))
    assert (before.rgb != after.rgb).any(axis=0).sum() == 1
    assert_allclose(after.band_statistics, before.band_statistics, atol=0.01)


@pytest.mark.parametrize(
    ("dtype", "fill", "nodata"),
    [
        ("uint8", 255, 255),
        ("uint16", 0, None),
        ("int16", -9999, -9999),
        ("float32", np.nan, None),
        ("float32", -3.4e38, None),
    ],
)
def test_nothing_but_nodata(write, dtype, fill, nodata):
    reading = read_plain(write("a.tif", np.full((3, 8, 8), fill, dtype), nodata=nodata, **UTM).path)
    assert (reading.status, reading.rgb) == ("nodata", None)
    assert reading.lon == pytest.approx(15, abs=0.01)


@pytest.mark.parametrize("suffix", [".tif", ".png", ".jpg", ".jp2", ".webp", ".gif", ".bmp"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_cut_off_file_is_unreadable(tmp_path, suffix, share):
    path = tmp_path / f"a{suffix}"
    as_image(np.random.default_rng(0).integers(0, 255, (3, 64, 64), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    reading = read_plain(path)
    assert reading.status == "unreadable"
    assert ("empty" if share == 0 else "cut short") in reading.note


def test_a_missing_file_or_a_folder_is_unreadable(tmp_path):
    (tmp_path / "folder.tif").mkdir()
    for name in ("folder.tif", "gone.tif", "x" * 400 + ".tif"):
        assert read_plain(tmp_path / name).status == "unreadable"


def test_bands_saved_as_pages_are_not_read_as_the_first_page(tmp_path, picture):
    first, *rest = map(Image.fromarray, picture)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    assert "stack of 3 pages" in read_plain(tmp_path / "a.tif").note


def test_radar_is_grey(write, read_alone):
    rng = np.random.default_rng(0)
    magnitude = rng.gamma(2, 400, (1, 24, 32)).astype(np.float32)
    waves = (magnitude * np.exp(1j * rng.uniform(0, 6, magnitude.shape))).astype(np.complex64)
    expected = read_alone(write("magnitude.tif", magnitude)).rgb
    assert_allclose(read_alone(write("complex.tif", waves)).rgb, expected, atol=1)
    for bands in (1, 2, 4):
        reading = read_alone(write("db.tif", rng.normal(-14, 4, (bands, 24, 32)).astype("float32")))
        assert (reading.rgb == reading.rgb[0]).all()
        assert 80 < reading.rgb.mean() < 170
        assert np.isfinite(reading.band_statistics).all()


def test_band_statistics_are_log_means_then_log_deviations(write, field, read_alone):
    values = field()
    values[:, :8] = 0
    figures = read_alone(write("a.tif", values, nodata=0)).band_statistics
    valid = values[:, 8:].reshape(13, -1)
    expected = np.log(np.concatenate([valid.mean(axis=1), valid.std(axis=1)]))
    bright = expected > 4
    gaps = (figures - expected)[bright]
    assert bright.sum() == 24
    assert_allclose(gaps, gaps[0], atol=0.01)


def test_a_large_image_is_averaged_down_and_pointed_to_the_map(write):
    stripes = np.zeros((3, 2400, 2400), np.uint8)
    stripes[:, ::2] = 200
    reading = read_chip(write("a.tif", stripes, compress="deflate"), Rendering(), 600)
    assert reading.rgb.shape == (3, 600, 600)
    assert (reading.rgb == 100).all()
    assert "Map view" in reading.note


def test_a_png_that_claims_to_be_huge_is_refused(tmp_path, picture):
    as_image(picture).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", 90_000, 90_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    assert "Map view" in read_plain(tmp_path / "a.png").note


@pytest.mark.parametrize("kind", ["rgb", "rgba", "palette", "sentinel-2", "scaled", "bgr"])
@pytest.mark.parametrize("window", [PixelWindow(3, 2, 17, 20), PixelWindow(-4, 10, 20, 20)])
def test_a_window_reads_as_the_same_pixels_in_a_file(write, tmp_path, picture, field, kind, window):
    values, profile = {
        "rgb": (picture, {}),
        "rgba": (
            np.concatenate([picture, (picture[:1] > 60) * np.uint8(255)]),
            {"tags": "red green blue alpha"},
        ),
        "palette": (picture[:1], {"photometric": "palette"}),
        "sentinel-2": (field(), {"nodata": 0}),
        "scaled": (field()[1:5], {"scale": 1e-4, "offset": -0.01, "names": "blue green red nir"}),
        "bgr": (picture, {"tags": "blue green red"}),
    }[kind]
    scene = write("scene.tif", values, **profile, **UTM)
    chip, rendering = replace(scene, window=window), settle_rendering([scene])
    save_window(chip, tmp_path / "chip.tif")
    for max_side in (512, 2):
        cut = read_chip(chip, rendering, max_side)
        saved = read_chip(Chip(tmp_path / "chip.tif", "chip.tif"), rendering, max_side)
        assert cut.status == saved.status == "ok"
        assert (cut.lon, cut.lat) == pytest.approx((saved.lon, saved.lat))
        if max_side == 512 or window.col >= 0:
            assert_array_equal(cut.rgb, saved.rgb)
            assert_array_equal(cut.band_statistics, saved.band_statistics)


def test_threads_share_a_scene(write):
    values = np.random.default_rng(0).integers(1, 255, (3, 256, 256), np.uint8)
    scene = write("scene.tif", values, compress="deflate")
    windows = [PixelWindow(c, r, 32, 32) for r in range(0, 224, 16) for c in range(0, 224, 16)]
    with ThreadPoolExecutor(4) as pool:
        readings = pool.map(lambda w: read_chip(replace(scene, window=w), Rendering()), windows)
        for (col, row, _, _), reading in zip(windows, readings, strict=True):
            assert_array_equal(reading.rgb, values[:, row : row + 32, col : col + 32])


def test_a_tile_is_transparent_off_the_scene(write, picture):
    scene = write("scene.tif", picture)
    tile = render_window(scene.path, PixelWindow(16, 0, 32, 24), Rendering(), (32, 24))
    assert_array_equal(tile[:3, :, :16], picture[:, :, 16:])
    assert (tile[3, :, :16] == 255).all()
    assert not tile[3, :, 16:].any()
    assert not render_window(scene.path, PixelWindow(99, 0, 8, 8), Rendering(), (4, 4)).any()


def test_thumbnails_need_no_rendering_and_no_good_file(write, field, tmp_path):
    chip = write("a.tif", field())
    image = Image.open(io.BytesIO(thumbnail(chip, side=16, image_format="PNG")))
    assert image.size == (16, 12)
    assert_allclose(np.asarray(image).mean(axis=(0, 1)), [68, 81, 85], atol=3)
    assert Image.open(io.BytesIO(thumbnail(Chip(tmp_path / "gone.tif", "")))).size == (128, 128)


DTYPES = "uint8 int8 uint16 int16 uint32 int32 int64 uint64 float32 float64 complex64"


@st.composite
def rasters(draw):
    dtype = np.dtype(draw(st.sampled_from(DTYPES.split())))
    shape = (
        draw(st.sampled_from([1, 2, 3, 4, 5, 12, 13, 40])),
        draw(st.integers(1, 20)),
        draw(st.integers(1, 20)),
    )
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        odd = [info.min, info.max, 0]
        values = rng.integers(0, draw(st.sampled_from([1, 100, info.max])), shape, dtype, True)
    else:
        odd = [np.nan, np.inf, -np.inf, np.finfo(dtype).min, 0, -9999]
        size = draw(st.sampled_from([0, 1e-42, 1e-9, 0.2, 3000, 1e14, 1e30]))
        values = (size * rng.normal(draw(st.sampled_from([-3, 0, 3])), 1, shape)).astype(dtype)
    values[rng.random(shape) < draw(st.sampled_from([0, 0.1, 1]))] = draw(st.sampled_from(odd))
    nodata = (
        None
        if dtype.name in ("int64", "uint64", "complex64")
        else draw(st.sampled_from([None, *odd]))
    )
    profile = {"nodata": nodata, "scale": draw(st.sampled_from([None, None, 1e-4, -2.0]))}
    if draw(st.booleans()) and shape[0] > 1:
        profile["tags"] = "gray " + "undefined " * (shape[0] - 2) + "alpha"
    return values, profile


@settings(max_examples=400)
@given(rasters(), rasters())
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_raster_gives_finite_pixels_or_a_named_fault(write_to, tmp_path_factory, one, other):
    folder = tmp_path_factory.getbasetemp() / "any"
    support = write_to(folder / "support.tif", one[0], **one[1])
    query = write_to(folder / "query.tif", other[0], **other[1])
    try:
        rendering = settle_rendering([support])
    except ImageryError as error:
        assert "support.tif: It holds nothing but nodata" in str(error)
        return
    assert Rendering.model_validate_json(rendering.model_dump_json()) == rendering
    assert read_chip(support, rendering).status != "unreadable"
    for chip, (values, _) in ((support, one), (query, other)):
        reading = read_chip(chip, rendering)
        assert thumbnail(chip, rendering)
        if reading.status == "ok":
            assert (reading.rgb.dtype, reading.rgb.shape) == (np.uint8, (3, *values.shape[1:]))
            assert reading.band_statistics.shape == (rendering.statistics_size,)
            assert not np.isinf(reading.band_statistics).any()
        else:
            assert reading.note


@settings(max_examples=150)
@given(st.sampled_from(["TIFF", "PNG", "JPEG", "WEBP", "GIF", "BMP"]), st.integers(0, 10**6))
def test_a_damaged_file_never_raises(tmp_path_factory, image_format, seed):
    rng = np.random.default_rng(seed)
    encoded = io.BytesIO()
    as_image(rng.integers(0, 255, (3, 12, 12), np.uint8)).save(encoded, image_format)
    data = np.frombuffer(encoded.getvalue(), np.uint8).copy()
    data[rng.integers(4, 180, 3)] = rng.integers(0, 256, 3)
    path = tmp_path_factory.getbasetemp() / "damaged.tif"
    path.write_bytes(data.tobytes())
    reading = read_chip(Chip(path, ""), Rendering(), 32)
    assert reading.note or reading.rgb is not None
