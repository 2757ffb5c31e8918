"""Copies of a shared network that cost no memory."""

import copy
from itertools import chain
from typing import TypeVar

import torch
from torch import nn

M = TypeVar("M", bound=nn.Module)


def private_copy(module: M) -> M:
    """Copy the module tree but share its tensors.

    Hooks and swapped layers then stay with the copy. Tensors must still not be changed in place.
    """
    shared = {id(tensor): tensor for tensor in chain(module.parameters(), module.buffers())}
    return copy.deepcopy(module, shared)


def placed_on(module: M, device: torch.device) -> M:
    """A copy on `device`. `Module.to` would move the shared parameters under their other users."""
    moved: dict[int, object] = {}
    for parameter in module.parameters():
        there = parameter.detach().to(device)
        same = there.device == parameter.device
        moved[id(parameter)] = parameter if same else nn.Parameter(there, parameter.requires_grad)
    for buffer in module.buffers():
        moved[id(buffer)] = buffer.to(device)
    return copy.deepcopy(module, moved)
