"""Gradients that see through a head's normalisation."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


class FixedLengths(TorchFunctionMode):
    """Within it, the length that a vector is divided by counts as a constant. Values don't change.

    A cosine's own gradient has no part along the chip's vector, so for a chip that fits its class
    well it points at what the chip lacks. With the length fixed, the score is a sum over places.
    """

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is F.normalize:
            length = args[0].detach().norm(kwargs["p"], kwargs["dim"], keepdim=True)
            return args[0] / length.clamp_min(kwargs["eps"])
        result = function(*args, **kwargs)
        return result.detach() if function is Tensor.rsqrt else result
