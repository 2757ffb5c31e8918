"""The one interface that every method asks of a backbone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor, nn

TextEncoder = Callable[[Sequence[str]], Tensor]


class FeatureMaps(NamedTuple):
    """A backbone's output.

    Attributes:
        layers: shallow to deep, each (chips, channels, height, width). On a ViT, the token grids.
        pooled: (chips, dim). Where there is a text encoder, it lies in the text's space.
    """

    layers: list[Tensor]
    pooled: Tensor


class Backbone(nn.Module, ABC):
    """An image encoder, cut in two so that what never trains need only be computed once.

    Images are (chips, 3, size, size) floats in [0, 1]; a backbone normalises them itself.

    Attributes:
        name: what `create_backbone` takes to build it again.
        weights_id: differs whenever the weights that it was built with differ.
        pretrained: if so, training leaves its weights alone and adds adapters.
        image_size: the side, in pixels, that chips are resized to.
        widths: the channels of each of `FeatureMaps.layers`; there are at least four.
        dim: the length of `FeatureMaps.pooled`.
        text_encoder: texts -> (texts, dim) unit vectors on the CPU, where a matching one exists.
    """

    name: str
    weights_id: str
    pretrained: bool = False
    image_size: int
    widths: tuple[int, ...]
    dim: int
    text_encoder: TextEncoder | None = None

    def forward(self, images: Tensor) -> FeatureMaps:
        return self.upper(self.lower(images))

    def glance(self, images: Tensor) -> FeatureMaps:
        """`forward`, sooner: a pretrained network's last layer may be missing its positions."""
        return self(images)

    def lower(self, images: Tensor) -> list[Tensor]:
        """Run the part that never trains. Each tensor has one row per chip."""
        return [images]

    @abstractmethod
    def upper(self, hidden: list[Tensor]) -> FeatureMaps:
        """Finish what `lower` began."""

    def adapter_targets(self) -> list[str]:
        """Names of the linear or convolutional layers, all within `upper`, that take adapters."""
        return []

    @abstractmethod
    def layer_modules(self) -> list[nn.Module]:
        """The module that puts out each of `FeatureMaps.layers`, for hooks."""

    def to_map(self, activation: Tensor) -> Tensor:
        """Lay out what one of `layer_modules` put out as (chips, channels, height, width)."""
        return activation
