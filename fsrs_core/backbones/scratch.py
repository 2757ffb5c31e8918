"""The papers' own encoders, which start from random weights."""

import re
from collections.abc import Sequence
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from fsrs_core.backbones.base import Backbone, FeatureMaps
from fsrs_core.errors import ModelError

_FAMILIES: dict[str, tuple[str, dict[str, int]]] = {
    "resnet12": ("resnet12:ResNet12", {}),
    "resnet12-512": ("resnet12:ResNet12", {"width": 512, "image_size": 80}),
    "amdim": ("amdim:Amdim", {}),
    "mrnet": ("mrnet:MRNet", {}),
}
_NAME = re.compile(
    rf"(?P<family>{'|'.join(_FAMILIES)})(:(?P<width>\w*))?(@(?P<image_size>\d+))?", re.ASCII
)
_RANGES = {"width": range(8, 2049), "image_size": range(32, 513)}


class ScratchBackbone(Backbone):
    """A chain of stages. Each gives a layer, and the mean of the last is the pooled vector."""

    def __init__(self, stages: Sequence[nn.Module], widths: Sequence[int], image_size: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.widths, self.dim, self.image_size = tuple(widths), widths[-1], image_size

    def upper(self, hidden: list[Tensor]) -> FeatureMaps:
        maps = ((hidden[0] - 0.4) / 0.2).contiguous(memory_format=torch.channels_last)
        layers = []
        for stage in self.stages:
            maps = stage(maps)
            layers.append(maps)
        return FeatureMaps(layers, maps.mean((2, 3), dtype=torch.float32))

    def layer_modules(self) -> list[nn.Module]:
        return list(self.stages)


def is_scratch(name: str) -> bool:
    """Whether `name` has the form FAMILY[:WIDTH][@PIXELS]."""
    return _NAME.fullmatch(name) is not None


def create_scratch(name: str) -> Backbone:
    """A new network with random weights, such as `resnet12`, `amdim:32` or `mrnet:160@48`."""
    match = _NAME.fullmatch(name)
    if not match:
        raise ModelError(f"{name} is not one of {', '.join(_FAMILIES)}.")
    target, arguments = _FAMILIES[match["family"]]
    for key, allowed in _RANGES.items():
        if (text := match[key]) is None:
            continue
        if not text.isdecimal() or int(text) not in allowed:
            raise ModelError(
                f"The {key.replace('_', ' ')} in {name} must be a whole number "
                f"from {allowed[0]} to {allowed[-1]}."
            )
        arguments = {**arguments, key: int(text)}
    if match["family"] == "amdim" and match["image_size"]:
        raise ModelError(f"amdim's unpadded layers take 128 px only: leave the size out of {name}.")
    backbone: Backbone = resolve_name(f"{__package__}.{target}")(**arguments)
    backbone.name = backbone.weights_id = name
    return backbone
