"""Accuracy benchmarks put the same chips through many sets of adapters. All share the lower blocks.

Remembering those blocks' output saves two thirds of the work. Never use it when timing.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch import Tensor

from fsrs_core.backbones.pretrained import Transformer


@contextmanager
def remembered() -> Iterator[None]:
    """Within the block, which must use one backbone and one precision, run each image once."""
    known: dict[bytes, list[Tensor]] = {}
    compute = Transformer.lower

    def lower(backbone: Transformer, images: Tensor) -> list[Tensor]:
        keys = [hashlib.sha256(image.cpu().numpy().tobytes()).digest() for image in images]
        if new := [row for row, key in enumerate(keys) if key not in known]:
            for row, *parts in zip(new, *compute(backbone, images[new]), strict=True):
                known[keys[row]] = parts
        return [torch.stack(parts) for parts in zip(*(known[key] for key in keys), strict=True)]

    with patch.object(Transformer, "lower", lower):
        yield
