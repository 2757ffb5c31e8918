"""Files reach no other files, and hostile sizes are refused without the memory they ask for."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import psutil
import pytest
import rasterio
from numpy.testing import assert_array_equal

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import (
    Chip,
    PixelWindow,
    Rendering,
    open_raster,
    read_chip,
    release_files,
    render_window,
)


def vrt(path, side, bands=3):
    sources = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}"><SimpleSource>'
        f"<SourceFilename>{path}</SourceFilename></SimpleSource></VRTRasterBand>"
        for band in range(1, bands + 1)
    )
    return f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">{sources}</VRTDataset>'


@pytest.fixture
def secret(write):
    return write("private/secret.tif", np.full((3, 16, 16), 222, np.uint8)).path


def test_a_vrt_is_not_followed_whatever_its_name(tmp_path, secret):
    (tmp_path / "a.tif").write_text(vrt(secret, 16))
    assert "VRT" in read_chip(Chip(tmp_path / "a.tif", ""), Rendering()).note
    with pytest.raises(ImageryError, match=r"a\.tif.*VRT"), open_raster(tmp_path / "a.tif"):
        pass


@pytest.mark.parametrize("route", ["tag", "ovr", "aux.xml"])
def test_outside_overviews_are_not_followed(write, tmp_path, secret, route):
    chip = write("a.tif", np.full((3, 64, 64), 50, np.uint8))
    if route == "tag":
        with rasterio.open(chip.path, "r+") as file:
            file.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(secret))
    elif route == "ovr":
        (tmp_path / "a.tif.ovr").write_text(vrt(secret, 16))
    else:
        (tmp_path / "a.tif.aux.xml").write_text(
            '<PAMDataset><Metadata domain="OVERVIEWS">'
            f'<MDI key="OVERVIEW_FILE">{secret}</MDI></Metadata></PAMDataset>'
        )
    with rasterio.open(chip.path) as unguarded:
        assert (unguarded.read(out_shape=(3, 16, 16)) == 222).all()
    assert (read_chip(chip, Rendering(), 4).rgb == 50).all()
    tile = render_window(chip.path, PixelWindow(0, 0, 64, 64), Rendering(), (16, 16))
    assert (tile[:3] == 50).all()


def test_a_mask_that_is_a_vrt_is_not_followed(write, tmp_path, secret):
    chip = write("a.tif", np.full((3, 16, 16), 50, np.uint8))
    (tmp_path / "a.tif.msk").write_text(vrt(secret, 16, bands=1))
    assert ".msk file is not a mask" in read_chip(chip, Rendering()).note


def test_a_name_like_an_archive_path_is_only_a_name(write, picture, tmp_path):
    chip = write("a.tif", picture)
    (tmp_path / "b.zip!").mkdir()
    path = chip.path.rename(tmp_path / "b.zip!" / "a.tif")
    assert_array_equal(read_chip(Chip(path, ""), Rendering()).rgb, picture)


def test_files_are_let_go_and_a_rewritten_scene_is_read_afresh(write, picture):
    def is_open(path):
        return str(path.resolve()) in [file.path for file in psutil.Process().open_files()]

    scene = write("scene.tif", picture)
    read_chip(scene, Rendering())
    assert not is_open(scene.path)
    window = replace(scene, window=PixelWindow(0, 0, 8, 8))
    read_chip(window, Rendering())
    if sys.platform != "win32":
        write("new.tif", picture[::-1]).path.replace(scene.path)
        assert_array_equal(read_chip(window, Rendering()).rgb, picture[::-1, :8, :8])
    release_files()
    assert not is_open(scene.path)


UNDER_A_CAP = """
import resource, sys
from fsrs_core.errors import LimitError
from fsrs_core.imagery import Rendering, collect, read_chip
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sys.argv[1:]:
    try:
        reading = read_chip(collect(path, labelled=False).chips[0], Rendering())
        print(reading.status, reading.note)
    except LimitError as error:
        print("refused", error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_hostile_sizes_under_a_memory_cap(tmp_path):
    def sparse(name, side, count=3, **layout):
        profile = {
            "width": side,
            "height": side,
            "count": count,
            "dtype": "uint8",
            "sparse_ok": True,
        }
        with rasterio.open(
            tmp_path / name, "w", "GTiff", compress="deflate", **profile, **layout
        ) as file:
            if name == "large.tif":
                file.write(np.full((3, 512, 512), 99, np.uint8), window=((0, 512), (0, 512)))
        return tmp_path / name

    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as bomb:
        bomb.writestr("a.tif", b"0")
        bomb.getinfo("a.tif").file_size = 3 * 2**30
    with (tmp_path / "table.csv").open("wb") as table:
        table.truncate(2**31)
    expected = {
        sparse("large.tif", 20_480, tiled=True): "ok At 20,480 x 20,480 px",
        sparse("huge.tif", 200_000, tiled=True, blockxsize=1024, blockysize=1024): "past the limit",
        sparse("deep.tif", 8, count=2000): "2,000 bands",
        sparse("block.tif", 20_000, tiled=True, blockxsize=20_000, blockysize=20_000): "blocks of",
        tmp_path / "bomb.zip": "refused Too many bytes in bomb.zip",
        tmp_path / "table.csv": "refused Too many bytes in table.csv",
    }
    command = [sys.executable, "-c", UNDER_A_CAP, *map(str, expected)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for line, wanted in zip(lines, expected.values(), strict=True):
        assert wanted in line
