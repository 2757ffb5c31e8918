"""Decoding: from an open file to its values, with what is missing marked."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from fsrs_core.imagery import limits, sentinel2
from fsrs_core.imagery.bands import BandChoice, band_key, natural_bands
from fsrs_core.imagery.chip import PixelWindow
from fsrs_core.imagery.raster import FileFault, Raster

Mask = NDArray[np.bool_]
_MOST_DECODED_BYTES = 2**26
_UNDECLARED_FILLS = (-9999, -32768)
_LARGEST_REAL_VALUE = 1e15
_RARE = 0.05
_FAINT_DECIBELS = -2


@dataclass(frozen=True)
class Pixels:
    """The decoded values of an image or window, alpha and palette resolved.

    Attributes:
        values: (bands, height, width). Either uint8, or float32 with the file's scale and offset
            applied and NaN where a band has no value.
        valid: (height, width), or None where nothing is missing.
        names: each band's `band_key`, empty where it has no name.
        natural: the bands nearest to true colour.
        is_whole: whether the file holds whole numbers, with no scale.
        is_scaled: whether the file declares a scale or an offset.
    """

    values: NDArray[Any]
    valid: Mask | None
    names: tuple[str, ...]
    natural: BandChoice
    is_whole: bool = True
    is_scaled: bool = False

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing but nodata."""
        return self.valid is not None and not self.valid.any()

    @property
    def is_known_reflectance(self) -> bool:
        """Whether the band count or a declared scale marks the values as reflectance."""
        return len(self.values) in sentinel2.BAND_COUNTS or (
            self.is_scaled and len(self.values) >= 3
        )

    def sample(self, most: int) -> NDArray[Any]:
        """(bands, about `most` or fewer) valid pixels, evenly spread."""
        flat = self.values.reshape(len(self.values), -1)
        if self.valid is None:
            return flat[:, :: flat.shape[1] // most | 1]
        where = np.flatnonzero(self.valid)
        return flat[:, where[:: len(where) // most | 1]]


def decode_chip(raster: Raster, window: PixelWindow | None, max_side: int) -> Pixels:
    """Decode a chip, skipping rows and columns where a side is longer than `max_side`."""
    window = window or PixelWindow(0, 0, raster.width, raster.height)
    area, count = window.width * window.height, raster.dataset.count
    if area > limits.MAX_CHIP_PIXELS or area * count > limits.MAX_CHIP_VALUES:
        raise FileFault(
            f"At {window.width:,} x {window.height:,} px it is a whole scene, past the limit for a "
            "chip. Open it in the Map view, or use `fsrs map`."
        )
    longest = max(window.width, window.height)
    size = area * count * (1 if raster.dataset.dtypes[0] == "uint8" else 4)
    step = max(1, longest / max_side, math.sqrt(size / _MOST_DECODED_BYTES))
    shape = (max(1, round(window.height / step)), max(1, round(window.width / step)))
    return decode(raster, window, shape)


def decode(raster: Raster, window: PixelWindow, shape: tuple[int, int]) -> Pixels:
    """Decode a window at (height, width) `shape`. What lies outside the image is missing."""
    stored, valid = read_stored(raster, window, shape)
    header = raster.header
    tags = [tag.name for tag in header.colorinterp]
    names = [band_key(name) for name in header.descriptions]
    if len(tags) > 1 and tags[-1] == "alpha" and _is_transparency(stored[-1]):
        valid = _both(valid, stored[-1] != 0)
        stored, tags, names = stored[:-1], tags[:-1], names[:-1]
    valid = _both(valid, _not_nodata(stored, header.nodatavals[: len(stored)]))
    if tags[0] == "palette" and stored.dtype.kind == "u":
        stored, opaque = _apply_palette(stored[0], header.colormap(1))
        valid, tags, names = _both(valid, opaque), ["red", "green", "blue"], [""] * 3
    elif stored.dtype == np.uint8 and (bits := raster.bits):
        stored = stored * np.uint8(255 // (2**bits - 1))
    elif stored.dtype == np.uint8 and raster.dataset.get_tag_item("MINISWHITE", "IMAGE_STRUCTURE"):
        stored = 255 - stored
    if not stored.any():
        valid = np.zeros(shape, bool)
    pixels = Pixels(stored, valid, tuple(names), natural_bands(names, tags))
    return pixels if stored.dtype == np.uint8 else _recognised(_measured(pixels, raster))


def read_stored(
    raster: Raster, window: PixelWindow, shape: tuple[int, int]
) -> tuple[NDArray[Any], Mask | None]:
    """The file's own numbers, and where its mask band and its edges say that they count."""
    dataset = raster.dataset
    rows, into_rows = _overlap(window.row, window.height, raster.height, shape[0])
    cols, into_cols = _overlap(window.col, window.width, raster.width, shape[1])
    inner = (into_rows.stop - into_rows.start, into_cols.stop - into_cols.start)
    if min(inner) <= 0:
        return np.zeros((dataset.count, *shape), np.uint8), np.zeros(shape, bool)
    inside = Window(cols.start, rows.start, len(cols), len(rows))
    stored = dataset.read(window=inside, out_shape=(dataset.count, *inner))
    valid = None
    if raster.mask_file is not None:
        valid = raster.mask_file.read(1, window=inside, out_shape=inner) != 0
    elif dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
        valid = dataset.read_masks(1, window=inside, out_shape=inner) != 0
    if inner == shape:
        return stored, _both(None, valid)
    padded, covered = np.zeros((len(stored), *shape), stored.dtype), np.zeros(shape, bool)
    padded[:, into_rows, into_cols] = stored
    covered[into_rows, into_cols] = True if valid is None else valid
    return padded, covered


def _overlap(start: int, length: int, extent: int, size: int) -> tuple[range, slice]:
    """The part of a span that lies in the image, and its place in an output of `size`."""
    first, last = max(start, 0), min(start + length, extent)
    scale = size / max(length, 1)
    return range(first, last), slice(round((first - start) * scale), round((last - start) * scale))


def _both(valid: Mask | None, other: Mask | None) -> Mask | None:
    if other is None or other.all():
        return valid
    return other if valid is None else valid & other


def _is_transparency(band: NDArray[Any]) -> bool:
    """True alpha is clear or opaque nearly everywhere. Near infrared, often tagged so, is not."""
    opaque = np.count_nonzero((band == 255) | (band == 65535))
    return bool(2 * opaque >= np.count_nonzero(band))


def _not_nodata(stored: NDArray[Any], nodata: tuple[float | None, ...]) -> Mask | None:
    """A pixel is missing only where every band is."""
    if None in nodata:
        return None
    with np.errstate(over="ignore"):
        valid = np.any([band != fill for band, fill in zip(stored, nodata, strict=True)], axis=0)
    # In an 8-bit picture, a few pure white or black pixels are glare and shadow, not a collar.
    is_clipping = stored.dtype == np.uint8 and len(stored) >= 3 and nodata[0] in (0, 255)
    return None if is_clipping and valid.mean() > 1 - _RARE else valid


def _apply_palette(
    indices: NDArray[Any], palette: dict[int, tuple[int, ...]]
) -> tuple[NDArray[np.uint8], Mask]:
    table = np.array([*palette.values(), (0, 0, 0, 0)], np.uint8).T
    rgba = table.take(indices, axis=1, mode="clip")
    return rgba[:3], rgba[3] != 0


def _measured(pixels: Pixels, raster: Raster) -> Pixels:
    """Stored numbers to physical values, with NaN for every kind of fill."""
    stored, header, count = pixels.values, raster.header, len(pixels.values)
    scales, offsets = header.scales[:count], header.offsets[:count]
    is_scaled = set(scales) != {1} or set(offsets) != {0}
    is_whole = stored.dtype.kind in "iu" and not is_scaled
    # Zero in only some bands is a dark pixel, whatever the nodata value.
    fills = {*header.nodatavals, *(() if stored.dtype.kind == "u" else _UNDECLARED_FILLS)} - {
        None,
        0,
    }
    with np.errstate(over="ignore", invalid="ignore"):
        values = (np.abs(stored) if stored.dtype.kind == "c" else stored).astype(np.float32)
        for fill in fills:
            values[stored == fill] = np.nan
        if is_scaled:
            values *= np.array(scales, np.float32)[:, None, None]
            values += np.array(offsets, np.float32)[:, None, None]
        if not is_whole or stored.itemsize > 4:
            values[np.abs(values) > _LARGEST_REAL_VALUE] = np.nan
    valid = _both(pixels.valid, np.logical_or.reduce(~np.isnan(values)))
    if count >= 3:
        valid = _both(valid, np.logical_or.reduce(stored != 0))  # Zero in all is a sensor's fill.
    return replace(pixels, values=values, valid=valid, is_whole=is_whole, is_scaled=is_scaled)


def _recognised(pixels: Pixels) -> Pixels:
    """Add what the values of an unnamed stack give away."""
    if pixels.is_empty:
        return pixels
    if len(pixels.values) == 13 and not any(pixels.names):
        names = sentinel2.band_names(pixels.sample(1024).mean(axis=1))
        return replace(pixels, names=names or pixels.names)
    if not pixels.natural.is_sure and not pixels.is_whole:
        sample = pixels.sample(1024)
        if np.mean(sample < _FAINT_DECIBELS) > 0.5:
            return replace(pixels, natural=BandChoice((1, 1, 1), "radar in dB, as grey", False))
    return pixels
