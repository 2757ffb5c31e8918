"""Running a recipe's network fast, on one device and in one precision."""

import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from fsrs_core.backbones.sharing import placed_on
from fsrs_core.inference.hardware import has_bf16, is_x86
from fsrs_core.inference.packing import PackedLinears
from fsrs_core.methods.base import Recipe


class Runtime:
    """uint8 images (chips, 3, size, size) -> float32 features, both on the CPU. Thread-safe."""

    def __init__(self, recipe: Recipe, device: torch.device, precision: str) -> None:
        self._device = device
        self._bf16 = precision == "bf16" or (precision == "int8" and has_bf16(device))
        self._integers = precision == "int8"
        self._packs = is_x86(device) and (has_bf16(device) or not self._bf16)
        self._recipe = placed_on(recipe, device, bf16=self._bf16 and not self._packs)
        on_cpu = device.type == "cpu"
        self._turn: AbstractContextManager[Any] = nullcontext() if on_cpu else threading.Lock()

    def __call__(self, images: Tensor) -> Tensor:
        if self._device.type == "cuda":
            images = images.pin_memory()
        with (
            self._turn,
            torch.no_grad(),
            torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16),
            PackedLinears(integers=self._integers) if self._packs else nullcontext(),
        ):
            return self._recipe(images.to(self._device, non_blocking=True) / 255).float().cpu()
