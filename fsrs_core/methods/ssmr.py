"""SSMR: "Self-Supervision and Self-Distillation with Multilayer Feature Contrast for Supervision
Collapse in Few-Shot Remote Sensing Scene Classification"."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.backbones.base import FeatureMaps
from fsrs_core.methods.base import HeadState
from fsrs_core.methods.prototypical import Prototypical
from fsrs_core.methods.settings import (
    AtLeastOne,
    Count,
    Length,
    Positive,
    Rounds,
    Size,
    Ways,
    Weight,
)
from fsrs_core.methods.stages import (
    ONE_VIEW,
    TWO_VIEWS,
    Augmentation,
    Batch,
    Episodes,
    Optimiser,
    Shuffled,
    Stage,
    Terms,
)
from fsrs_core.nn.contrast import position_contrast
from fsrs_core.nn.distillation import distillation
from fsrs_core.nn.neck import shrunk
from fsrs_core.nn.prototypes import squared_distances

_EPISODES_IN_EPOCH = 100
_CONTRAST_DIM = 128
# The six terms of eq. 2, as (anchor, target) features of views 0 and 1.
_PAIRS = (
    (("global", 0), ("five", 1)),
    (("global", 0), ("early", 1)),
    (("five", 0), ("five", 1)),
    (("global", 1), ("five", 0)),
    (("global", 1), ("early", 0)),
    (("early", 0), ("early", 1)),
)


@dataclass(frozen=True)
class SsmrSettings:
    """Section 4.3.2.

    Attributes:
        early_side: the side of the earlier local map. Table 5 finds 7 best; the text's is 30.
        global_contrast, local_contrast: the weights of eq. 2's four and two such terms.
        separation: λ in eq. 6. Above 1, compactness counts for more; below, there is no minimum.
        scaled_distances: divide them by √width, as attention does. If not, eq. 4 as printed.
        alpha, beta: the weights in eq. 8.
        crop, jitter, grey: the augmentations of Table 6.
        turns: quarter turns as well, which the paper doesn't use.
    """

    early_side: Size = 7
    global_contrast: Weight = 1.0
    local_contrast: Weight = 1.0
    temperature: Positive = 0.2
    separation: AtLeastOne = 1.0
    scaled_distances: bool = True
    alpha: Weight = 0.5
    beta: Weight = 0.5
    distillation_temperature: Positive = 4.0
    generations: Rounds = 1
    contrast_epochs: Length = 200
    meta_epochs: Length = 200
    distillation_epochs: Length = 10
    batch: Count = 64
    ways: Ways = 5
    shots: Count = 5
    queries: Count = 15
    optimiser: Literal["sgd", "adam"] = "sgd"
    learning_rate: Positive | None = None
    crop: bool = True
    jitter: bool = True
    grey: bool = True
    turns: bool = False


class Ssmr(Prototypical):
    """Contrast between layers without labels, Euclidean episodes, then self-distillation."""

    name = "ssmr"
    settings_type = SsmrSettings
    settings: SsmrSettings

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        """Eq. 4 and 5."""
        scale = self.neck.width**-0.5 if self.settings.scaled_distances else 1.0
        return -scale * squared_distances(queries, state["prototypes"])

    def local_maps(self, maps: FeatureMaps) -> dict[str, Tensor]:
        """The 5x5 map and the earlier one: the deepest layers that are large enough, pooled."""
        sides = [layer.shape[-1] for layer in maps.layers]
        five = max((i for i, side in enumerate(sides) if side >= 5), default=0)
        wanted = self.settings.early_side
        early = max((i for i, side in enumerate(sides) if side >= wanted), default=0)
        if early == five and five and sides[five - 1] == sides[five]:
            early -= 1  # a ViT, whose grids all have one size
        return {"five": shrunk(maps.layers[five], 5), "early": shrunk(maps.layers[early], wanted)}

    def build_scaffold(self, classes: int) -> dict[str, nn.Module]:
        size = self.backbone.image_size
        with torch.no_grad():
            local = self.local_maps(self.backbone(torch.zeros(1, 3, size, size)))
        widths = {"global": self.neck.width, **{name: x.shape[1] for name, x in local.items()}}
        return {name: nn.Linear(width, _CONTRAST_DIM) for name, width in widths.items()}

    def projected(self, maps: FeatureMaps) -> dict[str, Tensor]:
        """Each contrasted feature as (views, positions, dim), in one space."""
        features = {"global": self.neck(maps, 1), **self.local_maps(maps)}
        return {name: self.scaffold[name](x.flatten(2).mT) for name, x in features.items()}

    def stages(self) -> list[Stage]:
        s = self.settings
        rate = s.learning_rate or {"sgd": 1e-4, "adam": 2e-4}[s.optimiser]
        optimiser = Optimiser(s.optimiser, rate, 5e-4 * (s.optimiser == "sgd"), drops=())
        augmentation = Augmentation(
            0.3 if s.crop else 1.0, 0.4 * s.jitter, 0.1 * s.jitter, 0.25 * s.grey, s.turns
        )

        def episodes(epochs: int) -> Episodes:
            return Episodes(s.ways, s.shots, s.queries, _EPISODES_IN_EPOCH * epochs)

        contrasted = bool(s.global_contrast or s.local_contrast)
        pairs = Shuffled(s.batch, s.contrast_epochs * contrasted)
        meta, taught = episodes(s.meta_epochs), episodes(s.distillation_epochs)
        unsupervised = (pairs, optimiser, TWO_VIEWS, augmentation)
        supervised = (optimiser, ONE_VIEW, augmentation)
        generations = [
            Stage(f"Self-distillation {k}", self.distillation_loss, taught, *supervised, 1, True)
            for k in range(1, s.generations + 1)
        ]
        return [
            Stage("Feature contrast", self.contrast_loss, *unsupervised, 2, needs_labels=False),
            Stage("Meta-training", self.episode_loss, meta, *supervised, share=4),
            *generations,
        ]

    def contrast_loss(self, batch: Batch) -> Terms:
        """Eq. 2."""
        s, terms = self.settings, {}
        views = {name: x.chunk(2) for name, x in self.projected(batch.maps(self.backbone)).items()}
        for (anchor, one), (target, other) in _PAIRS:
            if weight := s.global_contrast if anchor == "global" else s.local_contrast:
                contrast = position_contrast(
                    views[anchor][one], views[target][other], s.temperature
                )
                terms[f"{anchor} {one + 1} to {target} {other + 1}"] = weight * contrast
        return terms

    def episode_loss(self, batch: Batch) -> Terms:
        """Eq. 6."""
        logits, answers = self.solve_episodes(batch, batch.maps(self.backbone))
        distances = -logits.gather(1, answers[:, None])[:, 0]
        return {"centres": (distances + logits.logsumexp(1) / self.settings.separation).mean()}

    def distillation_loss(self, batch: Batch) -> Terms:
        """Eq. 8."""
        s, teacher = self.settings, batch.teacher
        maps, teacher_maps = batch.maps(self.backbone), batch.maps(teacher.backbone)
        logits, answers = self.solve_episodes(batch, maps)
        taught, _ = teacher.solve_episodes(batch, teacher_maps)
        five, teacher_five = self.projected(maps)["five"], teacher.projected(teacher_maps)["five"]
        return {
            "episodes": s.alpha * F.cross_entropy(logits, answers),
            "distillation": s.alpha * distillation(logits, taught, s.distillation_temperature),
            "feature contrast": s.beta * position_contrast(five, teacher_five, s.temperature),
        }
