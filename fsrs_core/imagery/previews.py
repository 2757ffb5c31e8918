"""Pictures for people: thumbnails of chips and tiles of scenes."""

import io
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fsrs_core.imagery.chip import Chip, PixelWindow
from fsrs_core.imagery.handles import borrowed, raster_of
from fsrs_core.imagery.pixels import Pixels, decode, decode_chip
from fsrs_core.imagery.raster import FileFault, naming
from fsrs_core.imagery.reading import filled, paint
from fsrs_core.imagery.rendering import Rendering, RenderingOptions
from fsrs_core.imagery.settling import settle, survey_pixels
from fsrs_core.storage import StrPath


def thumbnail(
    chip: Chip,
    rendering: Rendering | None = None,
    side: int = 128,
    image_format: Literal["JPEG", "PNG", "WEBP"] = "JPEG",
) -> bytes:
    """An image file's bytes, at most `side` pixels a side. A bad file gives a crossed grey tile.

    Without a rendering, or with one that doesn't suit the file, it is rendered on its own terms.
    """
    try:
        with raster_of(chip) as raster:
            rgb = _best_picture(decode_chip(raster, chip.window, max(2 * side, 512)), rendering)
    except FileFault:
        rgb = None
    image = _crossed_tile(side) if rgb is None else Image.fromarray(np.moveaxis(rgb, 0, -1))
    image.thumbnail((side, side))
    encoded = io.BytesIO()
    image.save(encoded, image_format, quality=88)
    return encoded.getvalue()


def render_window(
    scene: StrPath, window: PixelWindow, rendering: Rendering, size: tuple[int, int]
) -> NDArray[np.uint8]:
    """(4, height, width) RGBA of a window at `size` (width, height), from overviews if any.

    Nodata and whatever lies outside the scene are transparent. Thread-safe.
    """
    width, height = size
    with naming(scene), borrowed(Path(scene), overviews=True) as raster:
        picture = paint(decode(raster, window, (height, width)), rendering)
    rgba = np.zeros((4, height, width), np.uint8)
    if picture is not None:
        rgba[:3] = picture.rgb
        rgba[3] = 255 if picture.valid is None else 255 * picture.valid
    return rgba


def _best_picture(pixels: Pixels, rendering: Rendering | None) -> NDArray[np.uint8] | None:
    if rendering is None:
        if (found := survey_pixels(pixels, side=1, resolution=None)) is None:
            return None
        picture = paint(pixels, settle([found], RenderingOptions()))
    else:
        try:
            picture = paint(pixels, rendering)
        except FileFault:
            return _best_picture(pixels, None)
    return filled(picture) if picture else None


def _crossed_tile(side: int) -> Image.Image:
    tile = Image.new("RGB", (side, side), "#8a8f98")
    near, far = 0.38 * side, 0.62 * side
    for line in ((near, near, far, far), (near, far, far, near)):
        ImageDraw.Draw(tile).line(line, "#e5e7eb", width=max(1, side // 32))
    return tile
