"""ResNet-12, the usual encoder of few-shot learning."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.backbones.scratch import ScratchBackbone

_SLOPE = 0.1


def stage_widths(width: int) -> tuple[int, ...]:
    """64-160-320-640 and its scaled forms; a power of two gives the 64-128-256-512 form."""
    first = width // 8 if width.bit_count() == 1 else width // 10
    return max(first, 4), width // 4, width // 2, width


def _normed_conv(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, _SLOPE, mode="fan_out")
    return [conv, nn.BatchNorm2d(outputs)]


class ResidualStage(nn.Module):
    """Three 3x3 convolutions beside a 1x1 shortcut, then half the resolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *_normed_conv(inputs, outputs, 3),
            nn.LeakyReLU(_SLOPE, inplace=True),
            *_normed_conv(outputs, outputs, 3),
            nn.LeakyReLU(_SLOPE, inplace=True),
            *_normed_conv(outputs, outputs, 3),
        )
        self.shortcut = nn.Sequential(*_normed_conv(inputs, outputs, 1))

    def forward(self, maps: Tensor) -> Tensor:
        # The activation is monotonic, so pooling first gives the same for a quarter of the work.
        return F.leaky_relu(F.max_pool2d(self.body(maps) + self.shortcut(maps), 2), _SLOPE)


class ResNet12(ScratchBackbone):
    """Four residual stages, then the mean over positions."""

    def __init__(self, width: int = 640, image_size: int = 84) -> None:
        widths = stage_widths(width)
        stages = [ResidualStage(inputs, outputs) for inputs, outputs in pairwise((3, *widths))]
        super().__init__(stages, widths, image_size)
