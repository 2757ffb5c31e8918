"""CS²TFSL: "Collaborative Self-Supervised Transductive Few-Shot Learning for Remote Sensing Scene
Classification"."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.backbones.base import Backbone
from fsrs_core.methods.base import HeadState, Task
from fsrs_core.methods.prototypical import Prototypical
from fsrs_core.methods.settings import Count, Positive, Rounds, Weight
from fsrs_core.methods.stages import (
    TWO_VIEWS,
    Augmentation,
    Batch,
    Optimiser,
    Shuffled,
    Stage,
    Terms,
    View,
)
from fsrs_core.nn.classifier import Classifier
from fsrs_core.nn.contrast import AlignedSimilarity, supervised_contrast
from fsrs_core.nn.prototypes import class_means, squared_distances

_TURNED = (View(turns=1), View(turns=2), View(turns=3))
_SHARE_ROUNDS = 3


@dataclass(frozen=True)
class Cs2tfslSettings:
    """Section 4.2 gives only the epochs and the batch.

    Attributes:
        rotation, spatial_contrast: the weights in eq. 3.
        transductive: if not, the paper's inductive form.
        guard: if not, the paper's own update, which needs every class among the unlabelled chips.
        beta, steps: the sharpness and the number of soft k-means steps.
    """

    rotation: Weight = 1.0
    spatial_contrast: Weight = 1.0
    temperature: Positive = 0.1
    transductive: bool = True
    guard: bool = True
    beta: Positive = 20.0
    steps: Rounds = 10
    epochs: Count = 600
    batch: Count = 16
    learning_rate: Positive = 0.05


class Cs2tfsl(Prototypical):
    """Two pretext tasks beside classification, then soft k-means over the unlabelled chips."""

    name = "cs2tfsl"
    settings_type = Cs2tfslSettings
    settings: Cs2tfslSettings

    def __init__(self, backbone: Backbone, settings: Cs2tfslSettings) -> None:
        super().__init__(backbone, settings)
        self.transductive = settings.transductive

    def embedding(self, state: HeadState, features: Tensor) -> Tensor:
        """Eq. 8."""
        return F.normalize(features - state["mean"], dim=-1)

    def fit_head(self, task: Task) -> HeadState:
        state = {"mean": task.support[:, :, 0].mean(1, keepdim=True)}
        support = self.embedding(state, task.support[:, :, 0])
        centres = class_means(support, task.labels, task.classes)
        if self.transductive:
            sizes = task.labels.bincount()[:, None].to(centres)
            unlabelled = task.support[:, :0, 0] if task.unlabelled is None else task.unlabelled
            centres = self._refine(centres, sizes, self.embedding(state, unlabelled))
        return state | {"centres": centres}

    def _refine(self, means: Tensor, sizes: Tensor, unlabelled: Tensor) -> Tensor:
        """Soft k-means (eq. 9), where a support chip always counts fully for its own class.

        The paper takes all classes to be equally common. An absent class then drifts into a
        present one and splits it. The guard estimates each class's share, so that an absent class
        gets no chips, and keeps centres on the sphere, so that many chips don't make one shorter.
        """
        guard = self.settings.guard
        centres = F.normalize(means, dim=-1) if guard else means
        log_shares = torch.zeros_like(means[..., :1].mT)
        for _ in range(self.settings.steps if unlabelled.shape[1] else 0):
            logits = -self.settings.beta * squared_distances(unlabelled, centres)
            for _ in range(_SHARE_ROUNDS if guard else 0):
                log_shares = ((logits + log_shares).softmax(-1).mean(1, keepdim=True) + 1e-6).log()
            weights = (logits + log_shares).softmax(-1).mT
            centres = (sizes * means + weights @ unlabelled) / (sizes + weights.sum(-1, True))
            centres = F.normalize(centres, dim=-1) if guard else centres
        return centres

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        """Eq. 10: the nearest centre."""
        distances = squared_distances(self.embedding(state, queries), state["centres"])
        return -self.settings.beta * distances

    def build_scaffold(self, classes: int) -> dict[str, nn.Module]:
        width = self.neck.width
        return {
            "classifier": Classifier(width, classes),
            "rotation": nn.Linear(width, 4, bias=False),
            "alignment": AlignedSimilarity(width, shared=False),
        }

    def stages(self) -> list[Stage]:
        s = self.settings
        sampler, optimiser = Shuffled(s.batch, s.epochs), Optimiser("sgd", s.learning_rate)
        views = TWO_VIEWS + (_TURNED if s.rotation else ())
        upright = Augmentation(turns=False)  # or there would be no rotation to predict
        return [Stage("Pre-training", self.loss, sampler, optimiser, views, upright)]

    def loss(self, batch: Batch) -> Terms:
        """Eq. 1, of eq. 2, 5 and 6."""
        s, chips = self.settings, len(batch.labels)
        maps = self.neck(batch.maps(self.backbone))
        vectors, labels = maps.mean((2, 3)), batch.labels.repeat(len(batch.hidden))
        terms = {"classes": F.cross_entropy(self.scaffold.classifier(vectors), labels)}
        if s.rotation:
            logits = self.scaffold.rotation(torch.cat([vectors[:chips], vectors[2 * chips :]]))
            turns = torch.arange(4, device=labels.device).repeat_interleave(chips)
            terms["rotation"] = s.rotation * F.cross_entropy(logits, turns)
        if s.spatial_contrast:
            similarities = self.scaffold.alignment(maps[: 2 * chips])
            contrast = supervised_contrast(similarities, labels[: 2 * chips], s.temperature)
            terms["spatial contrast"] = s.spatial_contrast * contrast
        return terms
