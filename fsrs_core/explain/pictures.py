"""Heat maps and chips as pictures."""

import base64
import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fsrs_core.explain.kinds import OPACITY

# Even the coldest place is tinted, so that bright ground isn't taken for heat.
_COLDEST_ALPHA = 0.5
# Middling places are drawn cool, so that the strongest stand out.
_CONTRAST = 1.6


def chip_picture(rgb: NDArray[np.uint8], side: int | None = None) -> Image.Image:
    """(3, height, width) pixels as a picture; with `side`, the square that the model saw."""
    picture = Image.fromarray(np.ascontiguousarray(rgb.transpose(1, 2, 0)))
    return picture.resize((side, side), Image.Resampling.BICUBIC) if side else picture


def heat_layer(heat: NDArray[np.float32], size: tuple[int, int] = (112, 112)) -> Image.Image:
    """A smooth RGBA layer to stretch over the chip: dark violet is cold and yellow is hot."""
    smooth = np.asarray(Image.fromarray(heat).resize(size, Image.Resampling.BICUBIC)).clip(0, 1)
    smooth = smooth**_CONTRAST
    colours = _coloured(smooth, "inferno")
    colours[..., 3] = 255 * (_COLDEST_ALPHA + (1 - _COLDEST_ALPHA) * smooth)
    return Image.fromarray(colours)


def overlay(
    rgb: NDArray[np.uint8], heat: NDArray[np.float32], side: int = 320, opacity: float = OPACITY
) -> Image.Image:
    """The chip under its heat map."""
    picture = chip_picture(rgb, side)
    layer = heat_layer(heat, picture.size)
    picture.paste(layer, mask=layer.getchannel("A").point(lambda alpha: round(alpha * opacity)))
    return picture


def channel_picture(channel: NDArray[np.float32]) -> Image.Image:
    """One feature map, a pixel to a cell."""
    return Image.fromarray(_coloured(channel, "viridis")[..., :3])


def data_url(picture: Image.Image) -> str:
    """The picture as the `src` of an `<img>`."""
    encoded = io.BytesIO()
    photograph = picture.mode == "RGB" and min(picture.size) > 64
    picture.save(
        encoded, "WEBP", lossless=not photograph, quality=85 if photograph else 0, method=0
    )
    return f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _coloured(values: NDArray[np.float32], scale: str) -> NDArray[np.uint8]:
    from matplotlib import colormaps

    return colormaps[scale](values, bytes=True)
