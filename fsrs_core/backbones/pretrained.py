"""open_clip's and timm's networks as backbones."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

from fsrs_core.backbones.base import Backbone, FeatureMaps

_LAYERS = 6
# Per thread, since several may be running the same network.
_stage_outputs: ContextVar[list[Tensor]] = ContextVar("stage_outputs")


class Pretrained(Backbone):
    """A library's network, with the input statistics that it was trained on."""

    pretrained = True
    mean: Tensor
    std: Tensor

    def __init__(
        self, network: Any, size: int, mean: Sequence[float], std: Sequence[float]
    ) -> None:
        super().__init__()
        self.network = network.eval()
        self.image_size = size
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).view(-1, 1, 1), persistent=False)

    def normalise(self, images: Tensor) -> Tensor:
        return torch.addcmul(-self.mean / self.std, images, 1 / self.std)

    def _names_within(self, modules: Sequence[nn.Module], kind: type) -> list[str]:
        inside = {id(layer) for module in modules for layer in module.modules()}
        return [
            name
            for name, layer in self.named_modules()
            if id(layer) in inside and isinstance(layer, kind) and getattr(layer, "groups", 1) == 1
        ]


class Transformer(Pretrained):
    """A plain ViT. Its layers are six evenly spaced blocks, and `lower` ends at the fourth."""

    prefix_tokens: int

    def _measure(self, width: int, dim: int) -> None:
        depth = len(self._blocks())
        count = min(_LAYERS, depth)
        self._depths = [round(depth * (layer + 1) / count) for layer in range(count)]
        self._lower_layers = math.ceil(count * 2 / 3)
        self.widths, self.dim = (width,) * count, dim

    @abstractmethod
    def _blocks(self) -> Sequence[nn.Module]: ...

    @abstractmethod
    def _tokenise(self, images: Tensor) -> Tensor: ...

    @abstractmethod
    def _pool(self, tokens: Tensor) -> Tensor: ...

    def _run(self, tokens: Tensor, start: int, stop: int) -> tuple[Tensor, list[Tensor]]:
        """What the last of these blocks puts out, and what those that are layers do."""
        blocks, taps = self._blocks(), []
        for index in range(start, stop):
            tokens = blocks[index](tokens)
            if index + 1 in self._depths:
                taps.append(tokens)
        return tokens, taps

    @property
    def _cut(self) -> int:
        return self._depths[self._lower_layers - 1]

    def lower(self, images: Tensor) -> list[Tensor]:
        return self._run(self._tokenise(self.normalise(images)), 0, self._cut)[1]

    def upper(self, hidden: list[Tensor]) -> FeatureMaps:
        tokens, taps = self._run(hidden[-1], self._cut, self._depths[-1])
        return FeatureMaps([self.to_map(each) for each in (*hidden, *taps)], self._pool(tokens))

    def adapter_targets(self) -> list[str]:
        return self._names_within(list(self._blocks())[self._cut :], nn.Linear)

    def layer_modules(self) -> list[nn.Module]:
        return [self._blocks()[depth - 1] for depth in self._depths]

    def to_map(self, activation: Tensor) -> Tensor:
        grid = activation[:, self.prefix_tokens :]
        side = math.isqrt(grid.shape[1])
        return grid.unflatten(1, (side, side)).permute(0, 3, 1, 2)


class ClipTransformer(Transformer):
    """open_clip's ViT."""

    prefix_tokens = 1

    def __init__(
        self, network: Any, size: int, mean: Sequence[float], std: Sequence[float]
    ) -> None:
        super().__init__(network, size, mean, std)
        self._measure(network.transformer.width, network.output_dim)

    def _blocks(self) -> Sequence[nn.Module]:
        return self.network.transformer.resblocks

    def _tokenise(self, images: Tensor) -> Tensor:
        return self.network._embeds(images)

    def _pool(self, tokens: Tensor) -> Tensor:
        return self.network._pool(tokens)[0] @ self.network.proj

    def glance(self, images: Tensor) -> FeatureMaps:
        """Only the class token leaves the last block, so the other tokens stop at its attention."""
        last: Any = self._blocks()[-1]
        by_class_token = self.network.pool_type == "tok" and self.network.attn_pool is None
        if not (by_class_token and hasattr(last, "attention")):
            return self(images)
        tokens, taps = self._run(self._tokenise(self.normalise(images)), 0, self._depths[-1] - 1)
        normed = last.ln_1(tokens)
        token = tokens[:, :1] + last.ls_1(last.attention(normed[:, :1], normed, normed))
        token = token + last.ls_2(last.mlp(last.ln_2(token)))
        return FeatureMaps([self.to_map(each) for each in (*taps, token)], self._pool(token))


class TimmTransformer(Transformer):
    """timm's ViT, DINOv2 among them."""

    def __init__(
        self, network: Any, size: int, mean: Sequence[float], std: Sequence[float]
    ) -> None:
        super().__init__(network, size, mean, std)
        self.prefix_tokens = network.num_prefix_tokens
        self._measure(network.embed_dim, network.head_hidden_size)

    def _blocks(self) -> Sequence[nn.Module]:
        return self.network.blocks

    def _tokenise(self, images: Tensor) -> Tensor:
        network = self.network
        return network.norm_pre(network._pos_embed(network.patch_embed(images)))

    def _pool(self, tokens: Tensor) -> Tensor:
        return self.network.forward_head(self.network.norm(tokens), pre_logits=True)


def _keep_output(_module: nn.Module, _inputs: object, output: Tensor) -> None:
    _stage_outputs.get().append(output)


class Staged(Pretrained):
    """Any other network, whose layers are the outputs of the named submodules."""

    def __init__(
        self,
        network: Any,
        size: int,
        mean: Sequence[float],
        std: Sequence[float],
        stages: Sequence[str],
    ) -> None:
        super().__init__(network, size, mean, std)
        self._stages = list(stages)
        for module in self.layer_modules():
            module.register_forward_hook(_keep_output)
        with torch.no_grad():
            maps = self(torch.zeros(1, 3, size, size))
        self.widths = tuple(layer.shape[1] for layer in maps.layers)
        self.dim = maps.pooled.shape[1]

    def upper(self, hidden: list[Tensor]) -> FeatureMaps:
        outputs: list[Tensor] = []
        token = _stage_outputs.set(outputs)
        try:
            pooled = self.network(self.normalise(hidden[0]))
        finally:
            _stage_outputs.reset(token)
        return FeatureMaps([self.to_map(output) for output in outputs], pooled)

    def adapter_targets(self) -> list[str]:
        last = self.layer_modules()[-1:]
        return self._names_within(last, nn.Linear) or self._names_within(last, nn.Conv2d)

    def layer_modules(self) -> list[nn.Module]:
        return [self.network.get_submodule(stage) for stage in self._stages]

    def to_map(self, activation: Tensor) -> Tensor:
        if activation.ndim == 3:
            side = math.isqrt(activation.shape[1])
            return activation[:, -side * side :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        channels_last = activation.shape[1] == activation.shape[2] != activation.shape[3]
        return activation.permute(0, 3, 1, 2) if channels_last else activation
