"""A small ViT with seeded random weights: for tests."""

import zlib
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fsrs_core.backbones.base import Backbone
from fsrs_core.backbones.pretrained import Transformer

_SIZE, _PATCH, _WIDTH, _DIM, _DEPTH = 32, 4, 32, 24, 6


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(_WIDTH)
        self.qkv = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, _WIDTH)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm(tokens)).chunk(3, -1)
        tokens = tokens + nn.functional.scaled_dot_product_attention(query, key, value)
        return tokens + self.mlp(tokens)


class _Tiny(Transformer):
    prefix_tokens = 0

    def __init__(self) -> None:
        parts = {
            "patches": nn.Conv2d(3, _WIDTH, _PATCH, _PATCH),
            "blocks": nn.ModuleList(_Block() for _ in range(_DEPTH)),
            "head": nn.Linear(_WIDTH, _DIM),
        }
        super().__init__(nn.ModuleDict(parts), _SIZE, [0.5] * 3, [0.25] * 3)
        self._measure(_WIDTH, _DIM)

    def _blocks(self) -> Sequence[nn.Module]:
        return self.network.blocks

    def _tokenise(self, images: Tensor) -> Tensor:
        return self.network.patches(images).flatten(2).transpose(1, 2)

    def _pool(self, tokens: Tensor) -> Tensor:
        return self.network.head(tokens.mean(1))


def _hashed_text(texts: Sequence[str]) -> Tensor:
    """A direction of no meaning for each text."""
    seeds = [torch.Generator().manual_seed(zlib.crc32(text.encode())) for text in texts]
    return nn.functional.normalize(torch.stack([torch.randn(_DIM, generator=s) for s in seeds]))


def tiny_backbone() -> Backbone:
    """The same weights every time, whatever the global seed."""
    with torch.random.fork_rng(devices=[]):
        backbone = _Tiny()
    generator = torch.Generator().manual_seed(0)
    for name, weight in backbone.named_parameters():
        if weight.ndim > 1:
            gain = 0.5 if "blocks" in name else 1.0
            nn.init.normal_(weight, std=gain * weight[0].numel() ** -0.5, generator=generator)
        elif name.endswith("bias"):
            nn.init.zeros_(weight)
    backbone.name = backbone.weights_id = "tiny"
    backbone.text_encoder = _hashed_text
    return backbone
