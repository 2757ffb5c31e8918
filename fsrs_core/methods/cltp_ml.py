"""CLTP-ML: "Few-shot remote sensing image classification based on contrastive learning text
perception"."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core import backbones
from fsrs_core.backbones.base import Backbone, FeatureMaps, TextEncoder
from fsrs_core.errors import DownloadError, NoTextEncoder
from fsrs_core.methods.base import HeadState, Task
from fsrs_core.methods.prototypical import Prototypical
from fsrs_core.methods.settings import Count, Length, Positive, Ways, Weight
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
from fsrs_core.nn.contrast import AlignedSimilarity, supervised_contrast
from fsrs_core.nn.prototypes import class_means, cosines
from fsrs_core.nn.text_fusion import Ecsam, FeatureDecoder

CLIP_TEXT_DIM = 512
_CLIP_SCALE = 100.0
_DECODER_DIM, _DECODER_HEADS = 128, 4
_EPISODES_IN_EPOCH = 100
# The decoder needs the class texts, so the map itself is cached. A pretrained one is wide.
_SIDE, _PRETRAINED_SIDE = 5, 2


@dataclass(frozen=True)
class CltpMlSettings:
    """Sections 2.2, 2.3 and 2.6.

    Attributes:
        text, ecsam: with `pretraining_epochs=0`, the ablations of Table 4.
        global_contrast, local_contrast: μ and λ in eq. 8.
        scale: the paper's "temperature 128", which multiplies cosines.
        matched_text: how strongly texts enter directly, on a backbone that shares their space.
    """

    text: bool = True
    ecsam: bool = True
    global_contrast: Weight = 1.0
    local_contrast: Weight = 0.5
    contrast_temperature: Positive = 0.1
    scale: Positive = 128.0
    matched_text: Weight = 0.3
    pretraining_epochs: Length = 60
    metric_epochs: Length = 60
    batch: Count = 64
    ways: Ways = 5
    shots: Count = 5
    queries: Count = 15
    learning_rate: Positive = 1e-4


class CltpMl(Prototypical):
    """Contrastive pre-training, then episodes in which chips read the class texts.

    A support chip reads its own class's text. A query has no label: it attends to all of them.
    """

    name = "cltp-ml"
    settings_type = CltpMlSettings
    settings: CltpMlSettings

    def __init__(self, backbone: Backbone, settings: CltpMlSettings) -> None:
        super().__init__(backbone, settings)
        width, own_text = self.neck.width, backbone.text_encoder is not None
        self._side = _PRETRAINED_SIDE if backbone.pretrained else _SIDE
        self._matched = backbone.dim if own_text and settings.text else 0
        self._asked = _DECODER_DIM if settings.text else 0
        if settings.text:
            text_dim = backbone.dim if own_text else CLIP_TEXT_DIM
            self.decoder = FeatureDecoder(width, text_dim, _DECODER_DIM, _DECODER_HEADS)
        self.attention = Ecsam(width) if settings.ecsam else nn.Identity()

    def text_encoder(self) -> TextEncoder | None:
        if not self.settings.text:
            return None
        try:
            return self.backbone.text_encoder or backbones.create_backbone().text_encoder
        except DownloadError as error:
            raise NoTextEncoder(
                "CLTP-ML reads class names with CLIP's text encoder, which can't be downloaded. "
                "Check the connection, or choose another method."
            ) from error

    def describe(self, maps: FeatureMaps) -> Tensor:
        """The pooled vector if it lies in the texts' space, then each position and its question."""
        tokens = self.neck(maps, self._side).flatten(2).mT
        if self.settings.text:
            tokens = torch.cat([tokens, self.decoder.questions(tokens).float()], -1)
        return torch.cat([maps.pooled[:, : self._matched].float(), tokens.flatten(1)], 1)

    def _positions(self, features: Tensor) -> tuple[Tensor, ...]:
        widths = [self.neck.width, self._asked]
        return features[..., self._matched :].unflatten(-1, (-1, sum(widths))).split(widths, -1)

    def embedding(self, state: HeadState, features: Tensor) -> Tensor:
        return self._positions(features)[0].mean(-2)

    def fit_head(self, task: Task) -> HeadState:
        """Eq. 12."""
        support, state = task.support[:, :, 0], {}
        if self.settings.text:
            assert task.text is not None
            state["text"] = task.text
        if self._matched:
            state["matches"] = self._matches(support, task.labels, state["text"])
        perceived = self._perceive(state, support, task.labels)
        return state | {"prototypes": class_means(perceived, task.labels, task.classes)}

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        """Eq. 13."""
        return self.settings.scale * cosines(self._perceive(state, queries), state["prototypes"])

    def _perceive(self, state: HeadState, features: Tensor, labels: Tensor | None = None) -> Tensor:
        """(tasks, chips, features) -> (tasks, chips, width), through the decoder and ECSAM."""
        tokens, questions = self._positions(features)
        if self.settings.text:
            tokens = tokens + self.decoder(questions, state["text"], labels)
        if self._matched:
            text = state["text"]
            own = None if labels is None else F.one_hot(labels, text.shape[1]).to(text)
            read = (self._zero_shot(features, text) if own is None else own) @ state["matches"]
            tokens = tokens + F.pad(read, (self.neck.width - self._matched, 0))[:, :, None]
        grids = tokens.flatten(0, 1).unflatten(1, (math.isqrt(tokens.shape[2]), -1))
        return self.attention(grids).mean((1, 2)).unflatten(0, tokens.shape[:2])

    def _zero_shot(self, features: Tensor, text: Tensor) -> Tensor:
        return (_CLIP_SCALE * cosines(features[..., : self._matched], text)).softmax(-1)

    def _matches(self, support: Tensor, labels: Tensor, text: Tensor) -> Tensor:
        """The values of one more attention head, whose queries and keys are the backbone's own.

        They fade as the texts fail to recognise the support chips, so code names do no harm.
        """
        classes = text.shape[1]
        right = self._zero_shot(support, text).detach()[:, torch.arange(len(labels)), labels]
        trust = ((classes * right.mean(1) - 1) / max(classes - 1, 1)).clamp_min(0)[:, None, None]
        directions = F.normalize(text - text.mean(1, keepdim=True), dim=-1, eps=1e-3)
        return directions * trust * self.settings.matched_text * self.neck.width**0.5

    def build_scaffold(self, classes: int) -> dict[str, nn.Module]:
        return {"alignment": AlignedSimilarity(self.neck.width, shared=False, cosine=False)}

    def stages(self) -> list[Stage]:
        s, augmentation = self.settings, Augmentation(jitter=0, grey=0.2, turns=False)

        def halving(epochs: int) -> Optimiser:
            drops = tuple(epoch / epochs for epoch in range(10, epochs, 10))
            return Optimiser("adam", s.learning_rate, 0.0, drops, factor=0.5)

        epochs = s.pretraining_epochs * bool(s.global_contrast or s.local_contrast)
        episodes = Episodes(s.ways, s.shots, s.queries, _EPISODES_IN_EPOCH * s.metric_epochs)
        first = (Shuffled(s.batch, epochs), halving(epochs), TWO_VIEWS, augmentation)
        second = (episodes, halving(s.metric_epochs), ONE_VIEW, augmentation)
        return [
            Stage("Pre-training", self.contrast_loss, *first, share=2),
            Stage("Metric learning", self.episode_loss, *second),
        ]

    def contrast_loss(self, batch: Batch) -> Terms:
        """Eq. 8, of eq. 2 and 6."""
        s, labels, terms = self.settings, batch.labels.repeat(2), {}
        maps = self.neck(batch.maps(self.backbone))
        if s.global_contrast:
            means = maps.mean((2, 3))
            contrast = supervised_contrast(cosines(means, means), labels, s.contrast_temperature)
            terms["global contrast"] = s.global_contrast * contrast
        if s.local_contrast:
            similarities = self.scaffold.alignment(maps)
            contrast = supervised_contrast(similarities, labels, s.contrast_temperature)
            terms["local contrast"] = s.local_contrast * contrast
        return terms

    def episode_loss(self, batch: Batch) -> Terms:
        """Eq. 14."""
        return {"episodes": F.cross_entropy(*self.solve_episodes(batch, batch.maps(self.backbone)))}
