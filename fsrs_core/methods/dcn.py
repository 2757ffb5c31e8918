"""DCN: "Dual Contrastive Network for Few-Shot Remote Sensing Image Scene Classification"."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.backbones.base import Backbone, FeatureMaps
from fsrs_core.methods.base import HeadState
from fsrs_core.methods.prototypical import Prototypical
from fsrs_core.methods.settings import Count, Positive, Weight
from fsrs_core.methods.stages import SIMCLR, TWO_VIEWS, Batch, Optimiser, Shuffled, Stage, Terms
from fsrs_core.nn.classifier import Classifier
from fsrs_core.nn.contrast import AlignedSimilarity, projector, supervised_contrast
from fsrs_core.nn.dual_branches import Condenser, Smelter
from fsrs_core.nn.prototypes import cosines


@dataclass(frozen=True)
class DcnSettings:
    """Section IV-B.

    Attributes:
        branches, condenser, smelter, context_contrast: the ablations of Table III.
        alpha, beta, gamma: the weights of detail contrast, detail cross-entropy and all contrast.
        scale: what the head multiplies cosines by.
    """

    branches: Literal["both", "context", "detail"] = "both"
    condenser: bool = True
    smelter: bool = True
    context_contrast: bool = True
    alpha: Weight = 1.0
    beta: Weight = 0.1
    gamma: Weight = 1.0
    context_temperature: Positive = 0.1
    detail_temperature: Positive = 0.1
    scale: Positive = 10.0
    epochs: Count = 150
    batch: Count = 64
    learning_rate: Positive = 0.05


class Dcn(Prototypical):
    """A context branch and a detail branch, each with a contrastive task and a vote."""

    name = "dcn"
    settings_type = DcnSettings
    settings: DcnSettings

    def __init__(self, backbone: Backbone, settings: DcnSettings) -> None:
        super().__init__(backbone, settings)
        width = self.neck.width
        self.enhance = nn.ModuleDict()
        if settings.branches != "detail":
            self.enhance["context"] = Condenser(width) if settings.condenser else nn.Identity()
        if settings.branches != "context":
            self.enhance["detail"] = Smelter(width) if settings.smelter else nn.Identity()

    @property
    def branches(self) -> dict[str, slice]:
        width = self.neck.width
        return {name: slice(i * width, (i + 1) * width) for i, name in enumerate(self.enhance)}

    def branch_maps(self, maps: FeatureMaps) -> dict[str, Tensor]:
        shared = self.neck(maps)
        return {name: module(shared) for name, module in self.enhance.items()}

    def describe(self, maps: FeatureMaps) -> Tensor:
        return torch.cat([branch.mean((2, 3)) for branch in self.branch_maps(maps).values()], 1)

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        """The log of eq. 21: the mean of the branches' softmaxes."""
        votes = [
            self.settings.scale * cosines(queries[..., columns], state["prototypes"][..., columns])
            for columns in self.branches.values()
        ]
        return torch.stack(votes).log_softmax(-1).logsumexp(0) - math.log(len(votes))

    def build_scaffold(self, classes: int) -> dict[str, nn.Module]:
        width = self.neck.width
        return {
            **{name: Classifier(width, classes) for name in self.enhance},
            "projector": projector(width),
            "alignment": AlignedSimilarity(width, shared=True),
        }

    def stages(self) -> list[Stage]:
        s = self.settings
        sampler, optimiser = Shuffled(s.batch, s.epochs), Optimiser("sgd", s.learning_rate)
        return [Stage("Pre-training", self.loss, sampler, optimiser, TWO_VIEWS, SIMCLR)]

    def loss(self, batch: Batch) -> Terms:
        """Eq. 19, of eq. 6, 16 and 18."""
        s, labels, terms = self.settings, batch.labels.repeat(2), {}
        branches = self.branch_maps(batch.maps(self.backbone))
        for name, maps in branches.items():
            weight = s.beta if name == "detail" and s.branches == "both" else 1.0
            logits = self.scaffold[name](maps.mean((2, 3)))
            terms[f"{name} classes"] = weight * F.cross_entropy(logits, labels)
        if "context" in branches and s.gamma and s.context_contrast:
            points = self.scaffold.projector(branches["context"].mean((2, 3)))
            contrast = supervised_contrast(cosines(points, points), labels, s.context_temperature)
            terms["context contrast"] = s.gamma * contrast
        if "detail" in branches and s.gamma and s.alpha:
            similarities = self.scaffold.alignment(branches["detail"])
            contrast = supervised_contrast(similarities, labels, s.detail_temperature)
            terms["detail contrast"] = s.gamma * s.alpha * contrast
        return terms
