"""What a layer of the backbone sees in a chip. Layers are (channels, height, width)."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from fsrs_core.explain.cam import Heat, level_positions
from fsrs_core.explain.projection import principal_components


def strongest_channels(layer: Tensor, count: int = 12) -> dict[int, Heat]:
    """The channels that vary most across the chip, strongest first, each stretched to [0, 1]."""
    layer = _readable(layer)
    strongest = layer.flatten(1).std(1, correction=0).argsort(descending=True)[:count]
    return {int(channel): _stretched(layer[channel].numpy()) for channel in strongest}


def component_colours(layer: Tensor) -> NDArray[np.uint8]:
    """(3, height, width): the first three principal components as red, green and blue."""
    components = principal_components(_readable(layer).flatten(1).T.numpy(), 3)
    planes = [_stretched(plane) for plane in components.T.reshape(3, *layer.shape[1:])]
    return (np.stack(planes) * 255).round().astype(np.uint8)


def _readable(layer: Tensor) -> Tensor:
    return level_positions(layer) if layer.min() < 0 else layer


def _stretched(plane: NDArray[np.float32]) -> Heat:
    low, high = np.percentile(plane, [1, 99])
    return np.clip((plane - low) / max(high - low, 1e-12), 0, 1).astype(np.float32)
