"""Any network's large linear layers in 8-bit integers, on an x86 CPU."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_LARGE = 100_000
_ZERO = 128  # oneDNN's fast kernels take unsigned inputs


class _Weights(NamedTuple):
    packed: Tensor
    scales: Tensor
    zeros: Tensor


Int8Weights = dict[tuple[int, torch.Size], _Weights]
"""One network's quantised matrices, by where the originals lie. It fills on first use."""


class Int8Linears(TorchFunctionMode):
    """While entered, this thread's `F.linear` calls run in integers.

    Each token has a scale of its own, so a chip's features don't depend on the rest of its batch,
    and no calibration data is needed.
    """

    def __init__(self, weights: Int8Weights) -> None:
        super().__init__()
        self._weights = weights
        self._last: tuple[Tensor, Tensor, Tensor] | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is F.linear and not kwargs and _is_large_parameter(args[1]):
            return self._linear(*args)
        return func(*args, **(kwargs or {}))

    def _linear(self, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        key = weight.data_ptr(), weight.shape
        if key not in self._weights:
            self._weights[key] = _quantised_weight(weight, _largest_weight())
        # Attention projects the same tokens three times.
        if self._last is None or self._last[0] is not inputs:
            self._last = inputs, *_quantised_tokens(inputs.flatten(0, -2))
        _, tokens, scales = self._last
        sums = _product(tokens, self._weights[key], inputs.dtype)
        offset = sums.new_zeros(()) if bias is None else bias.to(sums.dtype)
        return torch.addcmul(offset, sums, scales, out=sums).view(*inputs.shape[:-1], -1)


def _is_large_parameter(weight: Tensor) -> bool:
    whole = weight if weight._base is None else weight._base
    return isinstance(whole, torch.nn.Parameter) and weight.numel() >= _LARGE


def _product(tokens: Tensor, weights: _Weights, dtype: torch.dtype) -> Tensor:
    return torch.ops.onednn.qlinear_pointwise(
        tokens, 1.0, _ZERO, *weights, None, 1.0, 0, dtype, "none", [], ""
    )


@cache
def _largest_weight() -> int:
    """Without VNNI, pairs of products are summed in 16 bits, which full-range weights overflow."""
    brightest = torch.full((64, 64), 255, dtype=torch.uint8)
    total = _product(brightest, _quantised_weight(torch.ones(64, 64), 127), torch.float32)[0, 0]
    return 127 if round(float(total)) == 64 * (255 - _ZERO) else 63


def _quantised_weight(weight: Tensor, top: int) -> _Weights:
    scales = weight.float().abs().amax(1).clamp_min(1e-12) / top
    integers = (weight / scales[:, None]).round().to(torch.int8)
    packed = torch.ops.onednn.qlinear_prepack(integers, None)
    return _Weights(packed, scales, torch.zeros(len(scales), dtype=torch.long))


def _quantised_tokens(tokens: Tensor) -> tuple[Tensor, Tensor]:
    scales = tokens.abs().amax(1, keepdim=True).clamp_min(1e-12) / 126
    signed = (tokens / scales).round_().to(torch.int8)
    return signed.view(torch.uint8).bitwise_xor_(_ZERO), scales
