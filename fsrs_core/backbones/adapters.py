"""Low-rank adapters on a private copy of a backbone. The shared backbone never changes."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.linear import NonDynamicallyQuantizableLinear

from fsrs_core.backbones.base import Backbone
from fsrs_core.backbones.sharing import private_copy

Factors = Mapping[str, Tensor]
"""`LAYER.down` (rank, inputs) and `LAYER.up` (outputs, rank): a weight changes by up @ down."""


class LowRank(nn.Module):
    """A trainable change to a frozen linear or convolutional layer (LoRA). It starts at zero."""

    def __init__(self, layer: nn.Module, rank: int) -> None:
        super().__init__()
        self.down: nn.Linear | nn.Conv2d
        self.up: nn.Linear | nn.Conv2d
        if isinstance(layer, nn.Conv2d):
            shape = {k: getattr(layer, k) for k in ("kernel_size", "stride", "padding", "dilation")}
            self.down = nn.Conv2d(layer.in_channels, rank, bias=False, **shape)
            self.up = nn.Conv2d(rank, layer.out_channels, 1, bias=False)
        else:
            assert isinstance(layer, nn.Linear)
            self.down = nn.Linear(layer.in_features, rank, bias=False)
            self.up = nn.Linear(rank, layer.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.up(self.down(inputs))


def _add_change(layer: Any, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    return output + layer.adapter(inputs[0])


def attach_adapters(backbone: Backbone, rank: int) -> Backbone:
    """A copy of the backbone with a trainable adapter beside each of its targets."""
    adapted = private_copy(backbone)
    for name in backbone.adapter_targets():
        layer = adapted.get_submodule(name)
        if _is_plain(layer):
            layer.adapter = LowRank(layer, rank)
            layer.register_forward_hook(_add_change)
    return adapted


def _is_plain(layer: nn.Module) -> bool:
    """torch's attention reads its last layer's weights without calling it; timm's convolutions
    may pad in a way of their own."""
    if isinstance(layer, nn.Linear):
        return not isinstance(layer, NonDynamicallyQuantizableLinear)
    return type(layer) is nn.Conv2d


def factors_of(backbone: Backbone) -> dict[str, Tensor]:
    """What the adapters that `attach_adapters` added have learnt."""
    return {
        f"{name.removesuffix('.adapter')}.{part}": layer.weight.detach().flatten(1)
        for name, module in backbone.named_modules()
        if isinstance(module, LowRank)
        for part, layer in (("down", module.down), ("up", module.up))
    }


def merge_adapters(backbone: Backbone, factors: Factors) -> Backbone:
    """A backbone with the adapters folded into its weights, so that they cost nothing to run."""
    if not factors:
        return backbone
    merged = private_copy(backbone)
    for name in {key.rpartition(".")[0] for key in factors}:
        weight = merged.get_parameter(f"{name}.weight")
        change = factors[f"{name}.up"].float() @ factors[f"{name}.down"].float()
        adapted = nn.Parameter(weight.detach() + change.view(weight.shape), requires_grad=False)
        merged.get_submodule(name).weight = adapted
    return merged


def stack_adapters(first: Factors, second: Factors) -> dict[str, Tensor]:
    """One set of adapters, of higher rank, that does what the two do together."""
    stacked = {**first, **second}
    for key in first.keys() & second.keys():
        stacked[key] = torch.cat([first[key], second[key]], dim=int(key.endswith(".up")))
    return stacked
