"""Running a recipe's network fast, on one device and in one precision."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from fsrs_core.backbones.sharing import placed_on
from fsrs_core.inference.hardware import has_bf16
from fsrs_core.methods.base import Recipe

# By the identity of the weight, so that models which share weights share these too.
_packed = WeakIdKeyDictionary()


class _PackedLinear(TorchFunctionMode):
    """Runs linear layers on bf16 weights that were laid out once for this CPU's kernels."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is not F.linear or kwargs or not isinstance(args[1], nn.Parameter):
            return func(*args, **(kwargs or {}))
        inputs, weight, bias = (*args, None)[:3]
        if weight not in _packed:
            _packed[weight] = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), 800)
        bias = None if bias is None else bias.bfloat16()
        return torch.ops.mkldnn._linear_pointwise(
            inputs.bfloat16(), _packed[weight], bias, "none", [], ""
        )


class Runtime:
    """uint8 images (chips, 3, size, size) -> float32 features, both on the CPU. Thread-safe."""

    def __init__(self, recipe: Recipe, device: torch.device, precision: str) -> None:
        self._recipe = placed_on(recipe, device)
        self._device, self._precision = device, precision
        self._on_cpu = device.type == "cpu"
        self._turn: AbstractContextManager[Any] = (
            nullcontext() if self._on_cpu else threading.Lock()
        )

    def __call__(self, images: Tensor) -> Tensor:
        if self._device.type == "cuda":
            images = images.pin_memory()
        reduced = self._precision != "fp32"
        packed = reduced and self._on_cpu and has_bf16(self._device)
        with (
            self._turn,
            torch.no_grad(),
            torch.autocast(self._device.type, torch.bfloat16, enabled=reduced),
            _PackedLinear() if packed else nullcontext(),
        ):
            return self._recipe(images.to(self._device, non_blocking=True) / 255).float().cpu()
