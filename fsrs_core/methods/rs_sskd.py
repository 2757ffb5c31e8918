"""RS-SSKD: "Self-Supervision Equipped with Knowledge Distillation for Few-Shot Remote Sensing Scene
Classification"."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.methods.base import HeadState
from fsrs_core.methods.prototypical import Prototypical
from fsrs_core.methods.settings import Count, Length, Positive, Ways, Weight
from fsrs_core.methods.stages import Batch, Episodes, Optimiser, Shuffled, Stage, Terms, View
from fsrs_core.nn.classifier import Classifier
from fsrs_core.nn.distillation import distillation
from fsrs_core.nn.prototypes import cosines

_ENLARGEMENT = 96 / 80


@dataclass(frozen=True)
class RsSskdSettings:
    """Section 5.2.

    Attributes:
        flip, scale, flip_scale: the three terms of eq. 3.
        squared: the mean squared difference that the text describes, instead of eq. 2's norm.
        distillation: the weight of eq. 6's divergence.
        gamma: what the head multiplies cosines by.
    """

    flip: bool = True
    scale: bool = True
    flip_scale: bool = True
    squared: bool = False
    epochs: Length = 110
    distillation_epochs: Length = 110
    distillation: Weight = 1.0
    distillation_temperature: Positive = 1.0
    batch: Count = 64
    learning_rate: Positive = 0.1
    gamma: Positive = 10.0
    meta_epochs: Length = 90
    meta_learning_rate: Positive = 0.001
    ways: Ways = 5
    shots: Count = 1
    queries: Count = 15


class RsSskd(Prototypical):
    """Class activation maps that follow the image, self-distillation, then cosine episodes."""

    name = "rs-sskd"
    settings_type = RsSskdSettings
    settings: RsSskdSettings

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        """Eq. 9."""
        return self.settings.gamma * cosines(queries, state["prototypes"])

    def build_scaffold(self, classes: int) -> dict[str, nn.Module]:
        return {"classifier": Classifier(self.neck.width, classes)}

    def transforms(self) -> dict[str, View]:
        """Those of the three that are switched on."""
        every = {
            "flip": View(flip=True),
            "scale": View(scale=_ENLARGEMENT),
            "flip_scale": View(flip=True, scale=_ENLARGEMENT),
        }
        return {name: view for name, view in every.items() if getattr(self.settings, name)}

    def stages(self) -> list[Stage]:
        s = self.settings
        stepped = Optimiser("sgd", s.learning_rate, drops=(90 / 110,))
        views = (View(), *self.transforms().values())
        first, second = Shuffled(s.batch, s.epochs), Shuffled(s.batch, s.distillation_epochs)
        episodes = Episodes(s.ways, s.shots, s.queries, 200 * s.meta_epochs, tasks=4)
        constant = Optimiser("sgd", s.meta_learning_rate, drops=())
        return [
            Stage("Self-supervision", self.consistency_loss, first, stepped, views, share=3),
            Stage("Self-distillation", self.distillation_loss, second, stepped, teacher=True),
            Stage("Meta-training", self.episode_loss, episodes, constant),
        ]

    def consistency_loss(self, batch: Batch) -> Terms:
        """Eq. 4: a transformed image's CAMs (eq. 1) should be the original's, transformed."""
        classifier, transforms = self.scaffold.classifier, self.transforms()
        # One pass for the views of each size: the enlarged ones come last.
        cut = 1 + self.settings.flip
        parts = [part for part in (slice(cut), slice(cut, None)) if batch.hidden[part]]
        passes = [self.neck(batch.maps(self.backbone, part)) for part in parts]
        logits = classifier(torch.cat([maps.mean((2, 3)) for maps in passes]))
        terms = {"classes": F.cross_entropy(logits, batch.labels.repeat(len(batch.hidden)))}
        original, *others = (
            cams
            for maps in passes
            for cams in classifier.activation_maps(maps).split(len(batch.labels))
        )
        for (name, view), cams in zip(transforms.items(), others, strict=True):
            expected = view.apply(original, None if self.backbone.pretrained else cams.shape[-1])
            terms[f"CAM {name.replace('_', ' and ')}"] = self._disagreement(expected - cams)
        return terms

    def _disagreement(self, difference: Tensor) -> Tensor:
        """Eq. 2."""
        if self.settings.squared:
            return difference.square().mean()
        return torch.linalg.vector_norm(difference, dim=(2, 3)).sum() / difference.numel()

    def base_logits(self, batch: Batch) -> Tensor:
        return self.scaffold.classifier(self.describe(batch.maps(self.backbone)))

    def distillation_loss(self, batch: Batch) -> Terms:
        """Eq. 6."""
        s = self.settings
        logits, taught = self.base_logits(batch), batch.teacher.base_logits(batch)
        return {
            "classes": F.cross_entropy(logits, batch.labels),
            "distillation": s.distillation
            * distillation(logits, taught, s.distillation_temperature),
        }

    def episode_loss(self, batch: Batch) -> Terms:
        """Eq. 7."""
        return {"episodes": F.cross_entropy(*self.solve_episodes(batch, batch.maps(self.backbone)))}
