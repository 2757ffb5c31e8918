"""MRNet, CLTP-ML's encoder: ResNet-12 with a Mixer block after each stage (its section 1.2)."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.backbones.resnet12 import ResidualStage, stage_widths
from fsrs_core.backbones.scratch import ScratchBackbone


def _mlp(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))


class MixerBlock(nn.Module):
    """Mix across positions, then across channels, each with a norm and a residual."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.side = side
        self.position_norm = nn.LayerNorm(channels)
        self.across_positions = _mlp(side**2, channels // 2)
        self.channel_norm = nn.LayerNorm(channels)
        self.across_channels = _mlp(channels, channels)

    def forward(self, maps: Tensor) -> Tensor:
        if maps.shape[-1] != self.side:  # a rescaled view: the mixing weights fit one grid only
            maps = F.interpolate(maps, self.side, mode="bilinear")
        tokens = maps.flatten(2).mT
        tokens = tokens + self.across_positions(self.position_norm(tokens).mT).mT
        tokens = tokens + self.across_channels(self.channel_norm(tokens))
        return tokens.mT.unflatten(2, (self.side, self.side))


class MRNet(ScratchBackbone):
    """Four residual stages, each followed by a Mixer block."""

    def __init__(self, width: int = 640, image_size: int = 84) -> None:
        widths = stage_widths(width)
        stages = [
            nn.Sequential(ResidualStage(inputs, outputs), MixerBlock(outputs, image_size >> depth))
            for depth, (inputs, outputs) in enumerate(pairwise((3, *widths)), start=1)
        ]
        super().__init__(stages, widths, image_size)
