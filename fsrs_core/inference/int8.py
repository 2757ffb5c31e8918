"""A matrix product in 8-bit integers, on an x86 CPU.

Each token has a scale of its own, so a chip's features don't depend on the rest of its batch, and
no calibration data is needed.
"""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

_ZERO = 128  # oneDNN's fast kernels take unsigned inputs


class Weights(NamedTuple):
    packed: Tensor
    scales: Tensor
    zeros: Tensor


class Tokens(NamedTuple):
    integers: Tensor
    scales: Tensor


def quantised_weights(weight: Tensor, top: int | None = None) -> Weights:
    scales = weight.float().abs().amax(1).clamp_min(1e-12) / (top or _largest_weight())
    integers = (weight / scales[:, None]).round().to(torch.int8)
    packed = torch.ops.onednn.qlinear_prepack(integers, None)
    return Weights(packed, scales, torch.zeros(len(scales), dtype=torch.long))


def quantised_tokens(tokens: Tensor) -> Tokens:
    """`tokens` is (rows, width)."""
    scratch = tokens.abs()
    scales = scratch.amax(1, keepdim=True).clamp_min(1e-12) / 126
    signed = torch.div(tokens, scales, out=scratch).round_().to(torch.int8)
    return Tokens(signed.view(torch.uint8).bitwise_xor_(_ZERO), scales)


def linear(tokens: Tokens, weights: Weights, bias: Tensor | None) -> Tensor:
    sums = _product(tokens.integers, weights, tokens.scales.dtype)
    offset = sums.new_zeros(()) if bias is None else bias.to(sums.dtype)
    return torch.addcmul(offset, sums, tokens.scales, out=sums)


def _product(integers: Tensor, weights: Weights, dtype: torch.dtype) -> Tensor:
    return torch.ops.onednn.qlinear_pointwise(
        integers, 1.0, _ZERO, *weights, None, 1.0, 0, dtype, "none", [], ""
    )


@cache
def _largest_weight() -> int:
    """Without VNNI, pairs of products are summed in 16 bits, which full-range weights overflow."""
    brightest = torch.full((64, 64), 255, dtype=torch.uint8)
    total = _product(brightest, quantised_weights(torch.ones(64, 64), 127), torch.float32)[0, 0]
    return 127 if round(float(total)) == 64 * (255 - _ZERO) else 63
