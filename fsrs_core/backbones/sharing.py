"""Copies of a shared network that cost no memory."""

import copy
from itertools import chain
from typing import TypeVar

import torch
from torch import nn
from torch.utils.weak import WeakIdKeyDictionary

M = TypeVar("M", bound=nn.Module)
LARGE_WEIGHT = 100_000
"""A matrix of so many numbers repays being converted once and kept."""
# Models that share a frozen weight share its copies too, for as long as the weight lives.
_frozen_copies = WeakIdKeyDictionary()


def private_copy(module: M) -> M:
    """Copy the module tree but share its tensors.

    Hooks and swapped layers then stay with the copy. Tensors must still not be changed in place.
    """
    shared = {id(tensor): tensor for tensor in chain(module.parameters(), module.buffers())}
    return copy.deepcopy(module, shared)


def placed_on(module: M, device: torch.device, *, bf16: bool = False) -> M:
    """A copy on `device`. `Module.to` would move the shared parameters under their other users.

    With `bf16`, large matrices are cast once, which autocast would otherwise do for every batch.
    """
    moved: dict[int, object] = {id(buffer): buffer.to(device) for buffer in module.buffers()}
    for name, parameter in module.named_parameters():
        cast = bf16 and name.endswith("weight") and parameter.numel() >= LARGE_WEIGHT
        moved[id(parameter)] = _converted(parameter, device, torch.bfloat16 if cast else None)
    return copy.deepcopy(module, moved)


def _converted(
    parameter: nn.Parameter, device: torch.device, dtype: torch.dtype | None
) -> nn.Parameter:
    if parameter.device == device and dtype is None:
        return parameter
    copies = {} if parameter.requires_grad else _frozen_copies.setdefault(parameter, {})
    key = device, dtype, parameter._version
    if key not in copies:
        copies[key] = nn.Parameter(parameter.detach().to(device, dtype), parameter.requires_grad)
    return copies[key]
