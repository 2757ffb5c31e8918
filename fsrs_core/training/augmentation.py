"""Augmentation of a whole batch at once, on its device, with other chances for each image.

torchvision's transforms give every image of a batch the same crop and colours.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.methods.stages import Augmentation

CHANCES = 10
_MAX_ASPECT = 4 / 3


def augment(
    images: Tensor, chances: Tensor, turns: Tensor, kind: Augmentation, side: int
) -> Tensor:
    """Crop, flip, turn and recolour.

    Args:
        images: (chips, 3, any, any) in [0, 1].
        chances: (chips, CHANCES) uniform in [0, 1): all the randomness there is.
        turns: (chips,) quarter turns, if `kind` allows them.

    Returns:
        (chips, 3, side, side) in [0, 1].
    """
    placement = _placement(chances[:, :5], turns * kind.turns, kind.crop)
    grid = F.affine_grid(placement, [len(images), 3, side, side], align_corners=False)
    images = F.grid_sample(images, grid, padding_mode="reflection", align_corners=False)
    gains = 1 + kind.jitter * (2 * chances[:, 5:8] - 1)
    brightness, contrast, saturation = gains.T[..., None, None, None]
    saturation = saturation * (chances[:, 8, None, None, None] >= kind.grey)
    grey = 0.299 * images[:, :1] + 0.587 * images[:, 1:2] + 0.114 * images[:, 2:]
    images = torch.lerp(grey, images, saturation)
    if kind.hue:
        images = _turn_hues(images, 2 * torch.pi * kind.hue * (2 * chances[:, 9] - 1))
    images = torch.lerp(grey.mean((2, 3), keepdim=True), images, contrast)
    return images.mul_(brightness).clamp_(0, 1)


def _turn_hues(images: Tensor, angles: Tensor) -> Tensor:
    """Rotate each image's colours about the axis of greys (Rodrigues' formula)."""
    cos, sin = angles.cos().view(-1, 1, 1, 1), angles.sin().view(-1, 1, 1, 1)
    across = (images.roll(1, 1) - images.roll(-1, 1)) / 3**0.5
    return torch.lerp(images.mean(1, keepdim=True), images, cos) + sin * across


def _placement(chances: Tensor, turns: Tensor, least_area: float) -> Tensor:
    """(chips, 2, 3) affine maps from the output to a rectangle within the input."""
    area, aspect, across, down, mirror = chances.T
    side = (least_area + (1 - least_area) * area).sqrt()
    stretch = (_MAX_ASPECT if least_area < 1 else 1.0) ** (aspect - 0.5)
    width, height = (side * stretch).clamp_max(1), (side / stretch).clamp_max(1)
    left, top = (1 - width) * (2 * across - 1), (1 - height) * (2 * down - 1)
    width = width * torch.where(mirror < 0.5, -1, 1)
    cos, sin = (turns * torch.pi / 2).cos().round(), (turns * torch.pi / 2).sin().round()
    entries = [width * cos, -width * sin, left, height * sin, height * cos, top]
    return torch.stack(entries, 1).view(-1, 2, 3)
