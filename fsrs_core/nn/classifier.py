"""The linear layer over the base classes, which exists only in training."""

import torch
from torch import Tensor, nn

from fsrs_core.nn.prototypes import class_means

_MARGIN = 6.0
_WEIGHT_SIZE = 0.1


class Classifier(nn.Linear):
    """Takes (chips, width) vectors to logits, or whole maps to class activation maps."""

    gain: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes)
        self.register_buffer("gain", torch.ones(()))

    def forward(self, vectors: Tensor) -> Tensor:
        return super().forward(vectors) * self.gain

    def activation_maps(self, maps: Tensor) -> Tensor:
        """(chips, width, rows, columns) -> (chips, classes, rows, columns)."""
        return torch.einsum("nchw,kc->nkhw", maps, self.weight * self.gain)

    @torch.no_grad()
    def imprint(self, vectors: Tensor, labels: Tensor) -> None:
        """Start as the nearest class mean.

        A random start would spend a short run undoing itself, and bend good features meanwhile.
        """
        means = class_means(vectors, labels, self.out_features)
        centre = means.mean(0)
        offsets = means - centre
        spread = offsets.square().mean().sqrt().clamp_min(1e-6)
        # Weights get one size whatever the features', so that one learning rate suits them.
        self.weight.copy_(offsets * _WEIGHT_SIZE / spread)
        self.bias.copy_(-(self.weight * (means + centre)).sum(1) / 2)
        self.gain.copy_(_MARGIN / (self.in_features * spread * _WEIGHT_SIZE))
