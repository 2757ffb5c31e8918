"""SSMR's encoder (its Table 2), after AMDIM, with layer norms in place of batch norms."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.backbones.scratch import ScratchBackbone

# Width as a multiple of the first layer's, kernel and stride of ResBlock2 to ResBlock6.
_BLOCKS = ((2, 4, 2), (4, 4, 2), (8, 2, 2), (8, 3, 1), (8, 3, 1))
_CONVOLUTIONS = 16


def _layer_norm(channels: int) -> nn.Module:
    """Statistics of one image, over channels and positions: chips of a batch never interact."""
    return nn.GroupNorm(1, channels)


def _conv(inputs: int, outputs: int, kernel: int, gain: float = 1.0, **options: Any) -> nn.Module:
    """With torch's own start, the biases of so many layers would drown the image."""
    conv = nn.Conv2d(inputs, outputs, kernel, **options)
    nn.init.normal_(conv.weight, std=gain * (2 / conv.weight[0].numel()) ** 0.5)
    if conv.bias is not None:
        nn.init.zeros_(conv.bias)
    return conv


class ResidualUnit(nn.Module):
    """Two unpadded convolutions, beside a shortcut that averages over the same window."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _conv(inputs, outputs, kernel, stride=stride),
            nn.ReLU(inplace=True),
            _conv(outputs, outputs, 1, gain=0.5 if kernel > 1 else 0.1, bias=False),
        )
        self.pool = nn.AvgPool2d(kernel, stride) if kernel > 1 else nn.Identity()
        self.new_channels = outputs - inputs

    def forward(self, maps: Tensor) -> Tensor:
        shortcut = self.pool(maps)
        if self.new_channels:
            shortcut = F.pad(shortcut, (0, 0, 0, 0, 0, self.new_channels))
        return self.body(maps) + shortcut


class Amdim(ScratchBackbone):
    """Maps of side 30, 14, 7, 5, 3 and 1 from a 128 px image. The last is the global feature."""

    def __init__(self, width: int = 192) -> None:
        stages, inputs = [], width
        for multiple, kernel, stride in _BLOCKS:
            outputs = multiple * width
            pointwise = [ResidualUnit(outputs, outputs) for _ in range(_CONVOLUTIONS // 2 - 1)]
            first = ResidualUnit(inputs, outputs, kernel, stride)
            stages.append(nn.Sequential(first, *pointwise, _layer_norm(outputs)))
            inputs = outputs
        stem = nn.Sequential(
            _conv(3, width, 5, stride=2, padding=2),
            nn.ReLU(inplace=True),
            _conv(width, width, 3),
            nn.ReLU(inplace=True),
            _layer_norm(width),
        )
        stages[0].insert(0, stem)
        stages.append(nn.Sequential(ResidualUnit(inputs, inputs, 3), _layer_norm(inputs)))
        widths = (*(multiple * width for multiple, _, _ in _BLOCKS), inputs)
        super().__init__(stages, widths, image_size=128)
