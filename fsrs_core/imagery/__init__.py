"""Files to chips, and chips to the pictures that a model sees. Nothing here imports torch."""

from fsrs_core.imagery.archives import unpack_zips, unzip
from fsrs_core.imagery.bands import PRESETS, Bands, parse_bands
from fsrs_core.imagery.chip import Chip, PixelWindow, Reading
from fsrs_core.imagery.collecting import collect
from fsrs_core.imagery.copies import copy_chip, save_window
from fsrs_core.imagery.fingerprints import fingerprint
from fsrs_core.imagery.georeference import footprint, ground_resolution, pixel_size
from fsrs_core.imagery.handles import release_files
from fsrs_core.imagery.inspection import inspect_chips
from fsrs_core.imagery.intake import Intake, Remark, label_key
from fsrs_core.imagery.previews import render_window, thumbnail
from fsrs_core.imagery.raster import Raster, open_raster
from fsrs_core.imagery.reading import read_chip
from fsrs_core.imagery.rendering import Rendering, RenderingOptions
from fsrs_core.imagery.settling import settle_rendering

__all__ = [
    "PRESETS",
    "Bands",
    "Chip",
    "Intake",
    "PixelWindow",
    "Raster",
    "Reading",
    "Remark",
    "Rendering",
    "RenderingOptions",
    "collect",
    "copy_chip",
    "fingerprint",
    "footprint",
    "ground_resolution",
    "inspect_chips",
    "label_key",
    "open_raster",
    "parse_bands",
    "pixel_size",
    "read_chip",
    "release_files",
    "render_window",
    "save_window",
    "settle_rendering",
    "thumbnail",
    "unpack_zips",
    "unzip",
]
