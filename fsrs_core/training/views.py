"""From image numbers to what the frozen lower blocks make of their views.

A view is a pure function of its image, its draw number and the seed. So a run needs no random
state to resume, and a view that comes round again can be remembered.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.backbones.base import Backbone
from fsrs_core.inference.hardware import autocast
from fsrs_core.methods.stages import Augmentation, View
from fsrs_core.training.augmentation import CHANCES, augment
from fsrs_core.training.images import Images

Indices = NDArray[np.int64]
PLAIN = 0
"""The draw that leaves an image as it is."""


class Memory(dict[Any, list[Tensor]]):
    """Views are drawn evenly, so once it is full no other choice of them would serve better."""

    def __init__(self, capacity: int = 1 << 30) -> None:
        super().__init__()
        self.bytes_left = capacity

    def offer(self, key: Any, hidden: list[Tensor]) -> None:
        size = sum(part.nbytes for part in hidden)
        if size <= self.bytes_left:
            self[key] = [part.clone() for part in hidden]
            self.bytes_left -= size


_shared: ContextVar[Memory | None] = ContextVar("shared_views", default=None)


@contextmanager
def sharing_lower_blocks(capacity: int = 1 << 30) -> Iterator[None]:
    """Let all the runs inside the block share what the frozen lower blocks computed."""
    token = _shared.set(Memory(capacity))
    try:
        yield
    finally:
        _shared.reset(token)


class ViewSource:
    """Views of some images, ready for `Backbone.upper`."""

    def __init__(self, images: Images, backbone: Backbone, device: torch.device, seed: int) -> None:
        self.images, self._backbone, self._device, self._seed = images, backbone, device, seed
        shared = _shared.get()
        self._memory = Memory() if shared is None else shared

    @torch.no_grad()
    def hidden(
        self, chips: Indices, draws: Indices, kind: Augmentation, view: View
    ) -> list[Tensor]:
        """One row for each of `chips`, augmented as its entry in `draws` decides."""
        if not self._backbone.pretrained:
            return self._backbone.lower(self._render(chips, draws, kind, view))
        context = (self._backbone.weights_id, self._device, self._seed, replace(view, draw=0))
        keys = [
            (*context, self.images.keys[chip], draw, None if draw == PLAIN else kind)
            for chip, draw in zip(chips, draws, strict=True)
        ]
        rows = {key: self._memory[key] for key in keys if key in self._memory}
        if missing := list({key: i for i, key in enumerate(keys) if key not in rows}.values()):
            images = self._render(chips[missing], draws[missing], kind, view)
            with autocast(self._device):
                computed = [part.half() for part in self._backbone.lower(images)]
            for index, *row in zip(missing, *computed, strict=True):
                rows[keys[index]] = row
                self._memory.offer(keys[index], row)
        return _stacked([rows[key] for key in keys])

    def _render(self, chips: Indices, draws: Indices, kind: Augmentation, view: View) -> Tensor:
        side = self._backbone.image_size
        images = sent(self.images.pixels[chips], self._device) / 255
        chances = [
            np.random.default_rng([self._seed, self.images.keys[chip], draw]).random(CHANCES, "f")
            for chip, draw in zip(chips, draws, strict=True)
        ]
        drawn, turns = sent(np.stack(chances), self._device), sent(draws % 4, self._device)
        result = augment(images, drawn, turns, kind, side)
        if (draws == PLAIN).any():
            plain = sent(np.flatnonzero(draws == PLAIN), self._device)
            result[plain] = F.interpolate(images[plain], side, mode="bilinear", antialias=True)
        return view.apply(result, None if self._backbone.pretrained else round(side * view.scale))


def sent(array: NDArray[Any], device: torch.device) -> Tensor:
    """From pinned memory, so that the next batch is prepared while a GPU works on this one."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _stacked(rows: Sequence[list[Tensor]]) -> list[Tensor]:
    return [torch.stack(parts).float() for parts in zip(*rows, strict=True)]
