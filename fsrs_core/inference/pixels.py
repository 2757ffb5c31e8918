"""Rendered chips as a network takes them."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

MAX_SIDE = 288
"""Chips at least twice this size are read decimated."""
_VIEW_BUDGET = 320


def to_square(rgb: NDArray[np.uint8], size: int) -> Tensor:
    """(3, height, width) -> (3, size, size), in uint8. The whole chip is kept, never cropped."""
    image = torch.from_numpy(np.require(rgb, requirements=["C", "W"]))
    if image.shape[1:] == (size, size):
        return image
    return F.interpolate(image[None], (size, size), mode="bicubic", antialias=True)[0]


def turned(images: Tensor, view: int) -> Tensor:
    """One of a square's eight symmetries. View 0 changes nothing; the first 2 or 4 differ most."""
    if view & 1:
        images = images.flip(-1, -2).transpose(-1, -2)
    if view & 2:
        images = images.flip(-1, -2)
    return images.flip(-2) if view & 4 else images


def affordable_views(wanted: int, chips: int) -> int:
    """Fewer views as the support set grows: they gain less there, and cost more."""
    while wanted > 1 and wanted * chips > _VIEW_BUDGET:
        wanted //= 2
    return wanted
