"""From a chip to the picture that the model sees."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fsrs_core.imagery.chip import Chip, Reading
from fsrs_core.imagery.georeference import centre
from fsrs_core.imagery.handles import raster_of
from fsrs_core.imagery.pixels import Mask, Pixels, decode_chip
from fsrs_core.imagery.raster import FileFault
from fsrs_core.imagery.reconciling import Conversion, match_bands, match_units, same_bands
from fsrs_core.imagery.rendering import Rendering

NODATA_NOTE = "It holds nothing but nodata."
# A large image is decoded at up to this many times the size wanted, then averaged down.
OVERSAMPLING = 4
SCENE_SIDE = 2_048


class Picture(NamedTuple):
    """(3, height, width) bytes, where they hold data, and how they were made."""

    rgb: NDArray[np.uint8]
    valid: Mask | None
    conversion: Conversion
    notes: list[str]

    @property
    def coverage(self) -> float:
        """The share of its pixels that hold data."""
        return 1.0 if self.valid is None else float(self.valid.mean())


def read_chip(chip: Chip, rendering: Rendering, max_side: int = 1024) -> Reading:
    """Read a chip as the model sees it. Thread-safe. A bad file gives a status, never an error.

    An image whose longer side is at least twice `max_side` shrinks by a whole factor, to no less
    than `max_side`.
    """
    lon = lat = None
    try:
        with raster_of(chip) as raster:
            lon, lat = centre(raster, chip.window) or (None, None)
            pixels = decode_chip(raster, chip.window, OVERSAMPLING * max_side)
            size = chip.window[2:] if chip.window else (raster.width, raster.height)
        picture = paint(pixels, rendering)
    except FileFault as fault:
        return Reading("unreadable", str(fault), lon, lat)
    if picture is None:
        return Reading("nodata", NODATA_NOTE, lon, lat)
    coverage = picture.coverage
    notes = [*picture.notes, coverage_note(coverage), scene_note(*size)]
    rgb = _shrunk(filled(picture), max_side)
    statistics = _band_statistics(pixels, rendering, picture.conversion)
    return Reading("ok", " ".join(filter(None, notes)), lon, lat, rgb, statistics, coverage)


def paint(pixels: Pixels, rendering: Rendering) -> Picture | None:
    """Apply a rendering. None where there is nothing to show. Raises `FileFault`."""
    if pixels.is_empty:
        return None
    bands, bands_note = match_bands(pixels, rendering)
    conversion = match_units(pixels, bands, rendering)
    shown, valid = pixels.values[[band - 1 for band in bands]], pixels.valid
    if shown.dtype != np.uint8 and (missing := np.isnan(shown).any(axis=0)).any():
        valid = ~missing if valid is None else valid & ~missing
        if not valid.any():
            return None
    if conversion.gain != 1 or conversion.offset:
        shown = shown * np.float32(conversion.gain) + np.float32(conversion.offset)
    return Picture(
        conversion.stretch.apply(shown), valid, conversion, [bands_note, conversion.note]
    )


def filled(picture: Picture) -> NDArray[np.uint8]:
    """Gaps take the chip's mean colour: a black collar would be the first thing a model sees."""
    if picture.valid is None:
        return picture.rgb
    mean = picture.rgb.mean(axis=(1, 2), where=picture.valid, keepdims=True)
    return np.where(picture.valid, picture.rgb, mean.round().astype(np.uint8))


def coverage_note(coverage: float) -> str:
    """A doubt about a chip that is mostly nodata."""
    return f"{min(1 - coverage, 0.99):.0%} of it is nodata." if coverage < 0.5 else ""


def scene_note(width: int, height: int, scene_side: float = SCENE_SIDE) -> str:
    """A pointer to the Map view for what is far larger than a chip."""
    if width * height <= scene_side**2:
        return ""
    return (
        f"At {width:,} x {height:,} px it looks like a whole scene, but gets one label. "
        "To map it, use the Map view or `fsrs map`."
    )


def _shrunk(rgb: NDArray[np.uint8], max_side: int) -> NDArray[np.uint8]:
    factor = max(rgb.shape[1:]) // max_side
    if factor < 2:
        return rgb
    return np.stack([np.asarray(Image.fromarray(channel).reduce(factor)) for channel in rgb])


def _band_statistics(
    pixels: Pixels, rendering: Rendering, conversion: Conversion
) -> NDArray[np.float32]:
    """Log means, then log deviations, of the support's bands; NaN where the file lacks them.

    The logarithm is asinh, of thousandths of the stretch: it takes zero and negative values too.
    """
    order = same_bands(pixels, rendering) if rendering.statistics_size else None
    if order is None or not conversion.is_comparable:
        return np.full(rendering.statistics_size, np.nan, np.float32)
    values = pixels.sample(2**16)[order].astype(np.float32, copy=False)
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        count = present.sum(axis=1)
        mean = np.where(present, values, 0).sum(axis=1) / count
        gaps = np.where(present, values - mean[:, None].astype(np.float32), 0)
        deviation = np.sqrt(np.einsum("bp,bp->b", gaps, gaps) / count)
    figures = [mean * conversion.gain + conversion.offset, deviation * conversion.gain]
    unit = (max(rendering.stretch.white) - min(rendering.stretch.black)) / 1000
    return np.arcsinh(np.concatenate(figures) / unit).astype(np.float32)
