"""Any network's large linear layers on an x86 CPU, with weights laid out once for its kernels."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from fsrs_core.backbones.sharing import LARGE_WEIGHT
from fsrs_core.inference import int8

# Models that share a weight share its packed forms too, for as long as the weight lives.
_packed = WeakIdKeyDictionary()
_packing = threading.Lock()


class PackedLinears(TorchFunctionMode):
    """While entered, this thread's `F.linear` calls use packed weights, and have no gradient."""

    def __init__(self, *, integers: bool) -> None:
        super().__init__()
        self._integers = integers
        self._last: tuple[Tensor, int8.Tokens] | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is F.linear and not kwargs and _is_large_parameter(args[1]):
            return self._linear(*args).unflatten(0, args[0].shape[:-1])
        return func(*args, **(kwargs or {}))

    def _linear(self, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else inputs.dtype
        rows = inputs.flatten(0, -2).to(dtype)
        if not self._integers:
            packed = _packed_as(weight, dtype)
            return torch.ops.mkldnn._linear_pointwise(rows, packed, bias, "none", [], "")
        # Attention projects the same tokens three times.
        if self._last is None or self._last[0] is not inputs:
            self._last = inputs, int8.quantised_tokens(rows)
        return int8.linear(self._last[1], _packed_as(weight, torch.int8), bias)


def _packed_as(weight: Tensor, dtype: torch.dtype) -> Any:
    key = weight.data_ptr(), weight.shape, weight._version, dtype
    with _packing:
        forms = _packed.setdefault(_whole(weight), {})
        if key not in forms:
            forms[key] = (
                int8.quantised_weights(weight)
                if dtype == torch.int8
                else torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype))
            )
        return forms[key]


def _whole(weight: Tensor) -> Tensor:
    return weight if weight._base is None else weight._base


def _is_large_parameter(weight: Tensor) -> bool:
    return isinstance(_whole(weight), nn.Parameter) and weight.numel() >= LARGE_WEIGHT
