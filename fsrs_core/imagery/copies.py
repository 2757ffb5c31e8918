"""Copies of chips that read exactly as their originals do."""

import shutil
from pathlib import Path

import rasterio
from rasterio import windows

from fsrs_core.errors import ImageryError
from fsrs_core.imagery.chip import Chip, PixelWindow
from fsrs_core.imagery.handles import raster_of
from fsrs_core.imagery.pixels import read_stored
from fsrs_core.imagery.raster import naming
from fsrs_core.imagery.sidecars import find_sidecars
from fsrs_core.storage import StrPath, atomic_path


def copy_chip(chip: Chip, folder: StrPath) -> Path:
    """Copy a chip's file and its sidecars into `folder`, under their own names."""
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in filter(None, (chip.path, *find_sidecars(chip.path))):
            shutil.copyfile(path, folder / path.name)
    except OSError as error:
        raise ImageryError(f"{chip.name} can't be copied: {error.strerror or error}.") from error
    return folder / chip.path.name


def save_window(chip: Chip, target: StrPath) -> None:
    """Write a window as a lossless GeoTIFF with all its bands, tags, mask and georeference."""
    with naming(chip.path), raster_of(chip) as raster:
        window = chip.window or PixelWindow(0, 0, raster.width, raster.height)
        stored, valid = read_stored(raster, window, (window.height, window.width))
        header, transform = raster.header, raster.transform
        profile = {
            "width": window.width,
            "height": window.height,
            "count": len(stored),
            "dtype": stored.dtype,
            "nodata": header.nodata,
            "crs": raster.crs if transform else None,
            "transform": transform and windows.transform(windows.Window(*window), transform),
        }
        if raster.bits:
            profile["nbits"] = raster.bits
        with (
            atomic_path(target) as scratch,
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
            rasterio.open(
                scratch, "w", "GTiff", compress="deflate", photometric="minisblack", **profile
            ) as copy,
        ):
            copy.colorinterp = header.colorinterp
            if header.colorinterp[0].name == "palette":
                copy.write_colormap(1, header.colormap(1))
            copy.descriptions = header.descriptions
            copy.scales, copy.offsets = header.scales, header.offsets
            copy.write(stored)
            if valid is not None:
                copy.write_mask(valid)
