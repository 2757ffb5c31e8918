"""What a method is: its modules, its training stages and its test-time head."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.backbones.base import Backbone, FeatureMaps, TextEncoder
from fsrs_core.methods.stages import Batch, Episodes, Optimiser, Shuffled, Stage, Terms
from fsrs_core.nn.classifier import Classifier
from fsrs_core.nn.neck import neck_for, summary

HeadState = dict[str, Tensor]
"""All that a fitted head knows. Every tensor has one row per task."""


@dataclass(frozen=True)
class Task:
    """A batch of few-shot problems with the same labels: one for a model, many for episodes.

    Attributes:
        support: (tasks, chips, views, width) features. View 0 is the chip as it is.
        labels: (chips,) class indices. Classes may be uneven, but none is empty.
        classes: how many there are.
        unlabelled: (tasks, chips, width), for heads that are transductive.
        text: (tasks, classes, text dim) unit vectors, for heads that read class names.
    """

    support: Tensor
    labels: Tensor
    classes: int
    unlabelled: Tensor | None = None
    text: Tensor | None = None


class Recipe(nn.Module, ABC):
    """A method on a backbone.

    A chip goes image -> `backbone` -> `describe` -> features, which are cached. The head is two
    pure functions of features, `fit_head` and `score`, shared by models and by episodes.

    Attributes:
        name: its key in the registry.
        settings_type: a frozen dataclass whose defaults are the paper's.
        support_views: how many flips and quarter turns of each support chip the head wants.
        transductive: whether the head looks at `Task.unlabelled`.
        reads_bands: whether features end with the chip's band statistics, after `describe`'s.
        has_checkpoint: whether it is meant to be used with weights of its own.
        scaffold: modules that only training needs. It is empty at other times, and never saved.
    """

    name: ClassVar[str]
    settings_type: ClassVar[type]
    support_views: int = 1
    transductive: bool = False
    reads_bands: bool = False
    has_checkpoint: bool = False

    def __init__(self, backbone: Backbone, settings: Any) -> None:
        super().__init__()
        self.backbone = backbone
        self.settings = settings
        self.scaffold: Any = nn.ModuleDict()

    @property
    def branches(self) -> dict[str, slice]:
        """The columns of the features that each branch fills, if the method has several."""
        return {}

    @property
    def head_width(self) -> int | None:
        """How many leading columns of the features the head reads; None for all of them."""
        return None

    def forward(self, images: Tensor) -> Tensor:
        """Images in [0, 1] -> (chips, width) features."""
        return self.describe(self.backbone.glance(images))

    def describe(self, maps: FeatureMaps) -> Tensor:
        """All that the head needs of a chip, flat. Of a pretrained network, it must not read the
        last layer. Methods that keep this default share cached features while they share weights.
        """
        return summary(maps)

    def embedding(self, state: HeadState, features: Tensor) -> Tensor:
        """(tasks, chips, width) -> (tasks, chips, dim), where cosine says which chips are alike."""
        return features[..., : self.backbone.dim]

    def text_encoder(self) -> TextEncoder | None:
        """What makes `Task.text`, or None if the head goes without."""
        return None

    @abstractmethod
    def fit_head(self, task: Task) -> HeadState:
        """Learn the classes, with no gradient step. Transduction happens here."""

    @abstractmethod
    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        """(tasks, chips, width) -> (tasks, chips, classes) logits.

        Each chip is scored on its own, and differentiably, so that a CAM can explain it.
        """

    def build_scaffold(self, classes: int) -> dict[str, nn.Module]:
        """The modules that `stages` need besides the recipe's own, for so many base classes."""
        neck = neck_for(self.backbone)
        return {"neck": neck, "classifier": Classifier(neck.width, classes)}

    def stages(self) -> list[Stage]:
        """How it is trained, and fine-tuned. By default, plain classification."""
        return [Stage("Training", self._cross_entropy, Shuffled(64, 150), Optimiser("sgd", 0.05))]

    def _cross_entropy(self, batch: Batch) -> Terms:
        vectors = self.scaffold.neck.vector(batch.maps(self.backbone))
        return {"classes": F.cross_entropy(self.scaffold.classifier(vectors), batch.labels)}

    def solve_episodes(self, batch: Batch, maps: FeatureMaps) -> tuple[Tensor, Tensor]:
        """Put training episodes through the head: (queries, ways) logits, and the right ways."""
        shape = batch.sampler
        assert isinstance(shape, Episodes)
        features = self.describe(maps).unflatten(0, (shape.tasks, shape.ways, -1))
        support, queries = features.split([shape.shots, shape.queries], dim=2)
        ways = torch.arange(shape.ways, device=features.device)
        classes = batch.labels.view(shape.tasks, shape.ways, -1)[..., 0]
        task = Task(
            support.flatten(1, 2)[:, :, None],
            ways.repeat_interleave(shape.shots),
            shape.ways,
            text=None if batch.text is None else batch.text[classes],
        )
        logits = self.score(self.fit_head(task), queries.flatten(1, 2))
        return logits.flatten(0, 1), ways.repeat_interleave(shape.queries).repeat(shape.tasks)
