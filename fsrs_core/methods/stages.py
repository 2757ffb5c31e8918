"""What a training stage is: which chips, seen how, under which loss and optimiser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.backbones.base import Backbone, FeatureMaps

Terms = dict[str, Tensor]
"""A loss by term, each already weighted."""


@dataclass(frozen=True)
class Augmentation:
    """What may happen to an image at random, besides a left-right flip.

    Attributes:
        crop: the least share of its area that is kept.
        jitter: how far brightness, contrast and saturation may move.
        hue: how far colours may turn, as a share of the colour circle.
        grey: the chance of losing its colour.
        turns: whether it gets quarter turns.
    """

    crop: float = 0.3
    jitter: float = 0.4
    hue: float = 0.0
    grey: float = 0.0
    turns: bool = True


@dataclass(frozen=True)
class View:
    """One look at each chip of a batch.

    Attributes:
        draw: views with the same draw share their random augmentation.
        turns, flip, scale: what is then done exactly: quarter turns, upside down, enlargement.
    """

    draw: int = 0
    turns: int = 0
    flip: bool = False
    scale: float = 1.0

    def apply(self, maps: Tensor, side: int | None) -> Tensor:
        """Do it to images or to maps, (chips, channels, rows, columns).

        They grow to `side`. Without one, as for a network of fixed size, the middle is enlarged.
        """
        maps = maps.rot90(self.turns, (2, 3)) if self.turns else maps
        maps = maps.flip(2) if self.flip else maps
        if self.scale == 1:
            return maps
        if side:
            return F.interpolate(maps, side, mode="bilinear")
        zoom = torch.eye(2, 3, device=maps.device).expand(len(maps), 2, 3) / self.scale
        grid = F.affine_grid(zoom, list(maps.shape), align_corners=False)
        return F.grid_sample(maps, grid, align_corners=False)


SIMCLR = Augmentation(hue=0.1, grey=0.2)
ONE_VIEW = (View(),)
TWO_VIEWS = (View(0), View(1))


@dataclass(frozen=True)
class Shuffled:
    """Batches of `chips`, for `epochs` passes over the data."""

    chips: int
    epochs: int

    def steps(self, available: int) -> int:
        return -(-self.epochs * available // self.chips)

    def within(self, chips: int, classes: int) -> "Shuffled":
        """The same with at most `chips` in a batch."""
        return replace(self, chips=max(2, min(self.chips, chips)))

    def pick(self, labels: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        return rng.choice(len(labels), self.chips, replace=len(labels) < self.chips)


@dataclass(frozen=True)
class Episodes:
    """`batches` of `tasks` episodes each, laid out as (tasks, ways, shots + queries)."""

    ways: int
    shots: int
    queries: int
    batches: int
    tasks: int = 1

    @property
    def chips(self) -> int:
        return self.tasks * self.ways * (self.shots + self.queries)

    def steps(self, available: int) -> int:
        return self.batches

    def within(self, chips: int, classes: int) -> "Episodes":
        """The same with at most `classes` ways, and about `chips` in a batch if that is fewer."""
        ways = min(self.ways, classes, max(2, chips // 2))
        each = max(2, min(self.shots + self.queries, chips // ways))
        shots = self.shots if each == self.shots + self.queries else min(self.shots, each // 2)
        tasks = max(1, min(self.tasks, chips // (ways * each)))
        return Episodes(ways, shots, each - shots, self.batches, tasks)

    def pick(self, labels: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        """A class with too few chips repeats them. Only a lone chip is both support and query."""
        picked = []
        for _ in range(self.tasks):
            for label in rng.choice(labels.max() + 1, self.ways, replace=False):
                members = rng.permutation(np.flatnonzero(labels == label))
                cut = max(1, min(self.shots, len(members) - 1))
                queries = members[cut:] if len(members) > 1 else members
                picked += [np.resize(members[:cut], self.shots), np.resize(queries, self.queries)]
        return np.concatenate(picked)


@dataclass(frozen=True)
class Optimiser:
    """SGD has momentum 0.9.

    Attributes:
        drops: the shares of the stage after which the rate is multiplied by `factor`;
            None for a cosine decay.
    """

    kind: Literal["sgd", "adam"]
    rate: float
    weight_decay: float = 5e-4
    drops: tuple[float, ...] | None = None
    factor: float = 0.1


@dataclass(frozen=True)
class Batch:
    """What a loss gets at each step.

    Attributes:
        hidden: for each of the stage's views, what `Backbone.lower` made of it.
        labels: (chips,) indices of the base classes; -1 for a chip without one.
        text: (base classes, text dim), for recipes that read class names.
        teacher: the recipe as it was when the stage began, if the stage asked for it.
    """

    hidden: Sequence[list[Tensor]]
    labels: Tensor
    sampler: Shuffled | Episodes
    autocast: Callable[[], torch.autocast]
    text: Tensor | None = None
    teacher: Any = None

    def maps(self, backbone: Backbone, views: slice = slice(None)) -> FeatureMaps:
        """Finish the given views in one pass: all chips of the first, then of the next."""
        with self.autocast():
            maps = backbone.upper([torch.cat(p) for p in zip(*self.hidden[views], strict=True)])
        return FeatureMaps(maps.layers, maps.pooled.float())


@dataclass(frozen=True)
class Stage:
    """One phase of a recipe, as its paper trains it.

    Attributes:
        share: its weight among the stages, when a budget shortens them.
        needs_labels: if not, fine-tuning gives it the unlabelled chips as well.
    """

    name: str
    loss: Callable[[Batch], Terms]
    sampler: Shuffled | Episodes
    optimiser: Optimiser
    views: tuple[View, ...] = ONE_VIEW
    augmentation: Augmentation = Augmentation()
    share: float = 1.0
    teacher: bool = False
    needs_labels: bool = True
