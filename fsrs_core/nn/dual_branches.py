"""DCN's two modules. Untrained, they change nothing but scale."""

from typing import TypeVar

from torch import Tensor, nn
from torch.nn import functional as F

M = TypeVar("M", bound=nn.Module)
_REDUCTION = 16
_WIDEST_DENSE, _GROUP = 1024, 64


def zeroed(layer: M) -> M:
    """The same layer with all its parameters at zero, so that its branch starts switched off."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Condenser(nn.Module):
    """Finds the positions that matter, and tells every channel about them (eq. 2 to 4)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.squeeze = nn.Conv2d(width, 1, 1, bias=False)
        self.squeeze_again = nn.Conv2d(width, 1, 1, bias=False)
        self.norm = nn.GroupNorm(1, 1)  # a layer norm over positions, for a map of any size
        self.expand = zeroed(nn.Conv2d(1, width, 1))

    def forward(self, maps: Tensor) -> Tensor:
        squeezed = self.squeeze(maps)
        weights = squeezed.flatten(1).softmax(1).view_as(squeezed)
        # The convolution is linear, so the weights may come after it, on one channel.
        vital = self.norm((weights * self.squeeze_again(maps)).contiguous()).relu()
        return self.expand(vital) + maps


class Smelter(nn.Module):
    """Strengthens telling details, by attention over positions and channels (eq. 7 to 11)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial_in = nn.Conv2d(1, 1, 3, stride=2, padding=1)
        self.spatial_out = nn.Conv2d(1, 1, 1)
        narrow = max(1, min(width // _REDUCTION, _GROUP))
        self.channel = nn.Sequential(nn.Conv2d(width, narrow, 1), nn.Conv2d(narrow, width, 1))
        # On a map much wider than the paper's, a dense layer would outweigh all the rest.
        groups = width // _GROUP if width > _WIDEST_DENSE and width % _GROUP == 0 else 1
        self.fuse = zeroed(nn.Conv2d(width, width, 1, groups=groups))

    def forward(self, maps: Tensor) -> Tensor:
        coarse = self.spatial_in(maps.mean(1, keepdim=True))
        spatial = self.spatial_out(F.interpolate(coarse, maps.shape[2:], mode="bilinear"))
        channel = self.channel(maps.mean((2, 3), keepdim=True))
        # fuse(spatial * channel), with the convolution done once instead of at every position.
        assert self.fuse.bias is not None
        mixed = F.conv2d(channel, self.fuse.weight, groups=self.fuse.groups)
        gate = (spatial * mixed + self.fuse.bias[:, None, None]).sigmoid()
        return gate * maps + maps
