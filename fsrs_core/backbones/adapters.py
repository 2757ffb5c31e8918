"""Low-rank adapters on a private copy of a backbone. The shared backbone never changes."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from fsrs_core.backbones.base import Backbone

Factors = Mapping[str, Tensor]
"""`LAYER.down` (rank, inputs) and `LAYER.up` (outputs, rank): a weight changes by up @ down."""


def share_tensors(backbone: Backbone) -> Backbone:
    """A new module tree around the very same parameters, buffers and text encoder."""
    shared = [*backbone.parameters(), *backbone.buffers(), backbone.text_encoder]
    return copy.deepcopy(backbone, {id(item): item for item in shared})


def merge_adapters(backbone: Backbone, factors: Factors) -> Backbone:
    """A backbone with the adapters folded into its weights, so that they cost nothing to run."""
    if not factors:
        return backbone
    merged = share_tensors(backbone)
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
