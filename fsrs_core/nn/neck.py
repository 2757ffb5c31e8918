"""The feature map that a paper's modules read, from any backbone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.backbones.base import Backbone, FeatureMaps
from fsrs_core.nn.prototypes import class_means

_MIDDLE_LAYERS = slice(-4, -1)
_MAX_SIDE = 7
_POOLED_WEIGHT = 1.25
# How many chips the statistics already in hand count for, when new ones come.
_PRIOR_CHIPS = 40


class Whitening(NamedTuple):
    """How far a neck damps the ways in which chips of one class differ.

    Attributes:
        directions: how many of those ways, at most.
        shrinkage: one that holds this share of the variance within classes keeps half of its own.
    """

    directions: int
    shrinkage: float


FOR_ANY_CLASSES, FOR_THESE_CLASSES = Whitening(96, 0.005), Whitening(256, 0.002)


def summary(maps: FeatureMaps) -> Tensor:
    """(chips, width): the pooled vector, then the mean of each of three middle layers."""
    means = [shrunk(layer, 1).flatten(1) for layer in maps.layers[_MIDDLE_LAYERS]]
    return torch.cat([maps.pooled.float(), *means], dim=1)


def summary_widths(backbone: Backbone) -> list[int]:
    return [backbone.dim, *backbone.widths[_MIDDLE_LAYERS]]


class Neck(nn.Module):
    """On a paper's own backbone, the last map, untouched."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.width = backbone.widths[-1]

    def forward(self, maps: FeatureMaps, side: int | None = None) -> Tensor:
        """(chips, width, rows, columns), pooled to `side` if that is smaller."""
        return shrunk(maps.layers[-1], side)

    def vector(self, maps: FeatureMaps) -> Tensor:
        """(chips, width): the mean over positions."""
        return self(maps, 1).flatten(1)


class PretrainedNeck(Neck):
    """Three middle layers and the pooled vector, side by side, standardised and partly whitened.

    A pretrained network's last layer is tuned to photographs, and texture, which tells land covers
    apart, is clearer further down. Until it is fitted, only the pooled vector passes.

    Attributes:
        spread: (directions, width), the main ways in which chips of one class differ, each as long
            as its standard deviation. The neck damps them.
    """

    mean: Tensor
    deviation: Tensor
    spread: Tensor
    damping: Tensor

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        widths = backbone.widths[_MIDDLE_LAYERS]
        self.width = sum(widths) + backbone.dim
        self._weights = [(width, 1.0) for width in widths] + [(backbone.dim, _POOLED_WEIGHT)]
        self.register_buffer("mean", torch.zeros(self.width))
        self.register_buffer("deviation", torch.ones(self.width))
        self.register_buffer("spread", torch.zeros(FOR_ANY_CLASSES.directions, self.width))
        self.register_buffer("damping", torch.zeros(FOR_ANY_CLASSES.directions))
        self.gain = nn.Parameter(F.pad(torch.ones(backbone.dim), (sum(widths), 0)))
        self._dim = backbone.dim
        self.register_load_state_dict_pre_hook(_make_room)

    def forward(self, maps: FeatureMaps, side: int | None = None) -> Tensor:
        tokens = self.whitened(self._gather(maps, side or _MAX_SIDE) - self.mean)
        size = tokens.mean((1, 2), keepdim=True).square().mean(-1, keepdim=True)
        return (tokens * (size + 1e-12).rsqrt()).permute(0, 3, 1, 2)

    def whitened(self, centred: Tensor) -> Tensor:
        """The linear part: (..., width) -> (..., width)."""
        scaled = centred * self._scale()
        with torch.autocast(scaled.device.type, enabled=False):
            return (scaled - (scaled @ self.spread.T * self.damping) @ self.spread) * self.gain

    def ordered(self, summaries: Tensor) -> Tensor:
        """The columns of a `summary`, as `whitened` takes them."""
        return summaries.roll(-self._dim, -1)

    @property
    def fitted(self) -> bool:
        return bool(self.damping.any())

    @torch.no_grad()
    def fit(
        self, summaries: Tensor, labels: Tensor, chips: int, how: Whitening = FOR_ANY_CLASSES
    ) -> None:
        """Take statistics from labelled views of `chips` different chips."""
        vectors, fitted = self.ordered(summaries.to(self.mean)), self.fitted
        share = chips / (chips + _PRIOR_CHIPS) if fitted else 1.0
        earlier = self.spread / self._scale() * (1 - share) ** 0.5
        variance = vectors.var(0)
        variance += 0.01 * variance.median() + 1e-8  # a constant channel must not be blown up
        self.mean.lerp_(vectors.mean(0), share)
        self.deviation.copy_(self.deviation.square().lerp(variance, share).sqrt())
        within = vectors - class_means(vectors, labels, int(labels.max()) + 1)[labels]
        rows = torch.cat([earlier, within * (share / len(within)) ** 0.5])
        self._whiten(rows * self._scale(), how)
        if not fitted:
            self.gain.fill_(1)

    @torch.no_grad()
    def widen(self, support: Tensor, labels: Tensor, others: Tensor, guesses: Tensor) -> None:
        """Take in further chips of the classes that it was last fitted to, as summaries.

        It also damps what sets each class's support chips apart from the class as a whole, so
        that a head's prototypes, made of those few, land among the many.
        """
        support, others = (self.ordered(each.to(self.mean)) for each in (support, others))
        classes = int(labels.max()) + 1
        means = class_means(torch.cat([support, others]), torch.cat([labels, guesses]), classes)
        share = len(others) / (len(others) + len(support) + _PRIOR_CHIPS)
        within = (others - means[guesses]) * (share / len(others)) ** 0.5
        offsets = (class_means(support, labels, classes) - means) / classes**0.5
        rows = torch.cat([within, offsets]) * self._scale()
        self._whiten(torch.cat([self.spread * (1 - share) ** 0.5, rows]), FOR_THESE_CLASSES)

    def _whiten(self, rows: Tensor, how: Whitening) -> None:
        """`rows.T @ rows` is the covariance within classes."""
        rows = rows.cpu()
        variances, mixes = torch.linalg.eigh((rows @ rows.T).double())
        variances = variances[-how.directions :].float().clamp_min(1e-12)
        kept = (1 + variances / (how.shrinkage * rows.square().sum() + 1e-6)).rsqrt()
        self.spread = (mixes[:, -how.directions :].float().T @ rows).to(self.mean.device)
        self.damping = ((1 - kept) / variances).to(self.mean.device)

    def _scale(self) -> Tensor:
        """Each source counts by its weight, however many channels it has."""
        parts = [self.mean.new_full((size,), weight / size**0.5) for size, weight in self._weights]
        return torch.cat(parts) / self.deviation

    def _gather(self, maps: FeatureMaps, side: int) -> Tensor:
        """(chips, side, side, width)."""
        layers = maps.layers[_MIDDLE_LAYERS]
        side = min(side, *(layer.shape[-1] for layer in layers))
        pooled = maps.pooled.float()[:, None, None].expand(-1, side, side, -1)
        return torch.cat([*(shrunk(x, side).permute(0, 2, 3, 1) for x in layers), pooled], -1)


def _make_room(neck: PretrainedNeck, state: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    """Stored necks differ in how many directions they damp."""
    if (spread := state.get(f"{prefix}spread")) is not None:
        neck.spread = neck.spread.new_zeros(spread.numel() // neck.width, neck.width)
        neck.damping = neck.damping.new_zeros(len(neck.spread))


def neck_for(backbone: Backbone) -> Neck:
    return PretrainedNeck(backbone) if backbone.pretrained else Neck(backbone)


def shrunk(maps: Tensor, side: int | None) -> Tensor:
    """(chips, channels, rows, columns) in float32, pooled down to `side` but never up."""
    if side == 1:
        return maps.mean((2, 3), keepdim=True, dtype=torch.float32)
    if side is None or maps.shape[-1] <= side:
        return maps.float()
    # As two matrix products, since MPS has no adaptive pooling between sizes that don't divide.
    windows = F.adaptive_avg_pool1d(torch.eye(maps.shape[-1]), side).to(maps.device)
    with torch.autocast(maps.device.type, enabled=False):
        return torch.einsum("nchw,hi,wj->ncij", maps.float(), windows, windows)
