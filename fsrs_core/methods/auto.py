"""`auto`: ridge regression over several layers, on top of what names and bands already tell."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.backbones.base import Backbone, TextEncoder
from fsrs_core.methods.base import HeadState, Recipe, Task
from fsrs_core.methods.settings import Weight
from fsrs_core.nn.classifier import Classifier
from fsrs_core.nn.name_trust import name_weights
from fsrs_core.nn.neck import PretrainedNeck, neck_for, summary_widths
from fsrs_core.nn.ridge import Ridge, compressed
from fsrs_core.nn.self_training import pseudo_labels
from fsrs_core.nn.spectra import fit_spectra, spectra_scores

Noise = Annotated[float, Field(ge=0.01, le=100)]
# With this many chips, a class's other chips score half of what they would with very many.
_HALF_COVERAGE = 8
_FEWEST_UNLABELLED = 12


@dataclass(frozen=True)
class AutoSettings:
    """Each source of evidence can be switched off.

    Attributes:
        names: whether class names are read.
        bands: the weight of band statistics, in imagery with more than three bands.
        views: flips and turns of each support chip.
        ridge, unlabelled_ridge: how loosely labels and pseudo-labels are fitted.
        sharpness, smoothing, evening: of pseudo-labels; see `pseudo_labels`.
    """

    names: bool = True
    bands: Weight = 0.3
    views: Annotated[int, Field(ge=1, le=8)] = 4
    ridge: Noise = 0.35
    transductive: bool = True
    unlabelled_ridge: Noise = 0.2
    sharpness: Weight = 14.0
    smoothing: Weight = 0.3
    evening: Annotated[float, Field(ge=0, le=1)] = 0.9


class Auto(Recipe):
    """A chip's score is its text score, plus its band score, plus a linear map of its features."""

    name = "auto"
    settings_type = AutoSettings
    settings: AutoSettings
    reads_bands = True

    def __init__(self, backbone: Backbone, settings: AutoSettings) -> None:
        super().__init__(backbone, settings)
        self.neck = neck_for(backbone)
        self.support_views, self.transductive = settings.views, settings.transductive

    def text_encoder(self) -> TextEncoder | None:
        return self.backbone.text_encoder if self.settings.names else None

    def build_scaffold(self, classes: int) -> dict[str, nn.Module]:
        return {"neck": self.neck, "classifier": Classifier(self.neck.width, classes)}

    def embedding(self, state: HeadState, features: Tensor) -> Tensor:
        centred = self._split(features)[0] - state["centre"]
        if isinstance(self.neck, PretrainedNeck) and self.neck.fitted:
            return F.normalize(self.neck.whitened(self.neck.ordered(centred)), dim=-1)
        sources = centred.split(summary_widths(self.backbone), -1)
        return F.normalize(torch.cat([F.normalize(each, dim=-1) for each in sources], -1), dim=-1)

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        scores = self._prior(state, queries) + self.embedding(state, queries) @ state["weights"]
        return (scores + 1 / scores.shape[-1]) * state.get("gain", 1.0)

    def fit_head(self, task: Task) -> HeadState:
        s, views = self.settings, task.support.shape[2]
        rows, labels = task.support.flatten(1, 2), task.labels.repeat_interleave(views)
        sizes = task.labels.bincount().float()
        # Each class weighs the same, however many chips it has.
        shares = (1 / sizes[labels] / (views * task.classes))[None]
        targets = F.one_hot(labels) * _lift(sizes) / _lift(sizes).mean()
        described, statistics = self._split(rows)
        state = {"centre": shares @ described}
        if statistics.shape[-1] and s.bands:
            state |= fit_spectra(statistics[:, ::views], task.labels, task.classes)
        blocks = [
            self.embedding(state, rows),
            (targets - shares @ targets).expand(len(rows), -1, -1),
        ]
        if task.text is not None:
            state["text"] = F.normalize(task.text - task.text.mean(1, keepdim=True), dim=-1).mT
            text = self._pooled(state, rows) @ state["text"]
            state["text_bias"] = shares @ text
            blocks.append(text - state["text_bias"])
        importance = (shares.mT * len(task.labels)).sqrt()
        inputs, targets, *texts = compressed(*(importance * block for block in blocks))
        ridge = Ridge(inputs, s.ridge)
        for text in texts:
            trust = name_weights(ridge.surprise(text), ridge.surprise(targets), len(task.labels))
            state |= {name: trust * state[name] for name in ("text", "text_bias")}
            targets = targets - trust * text
        state["weights"] = ridge.weights(targets)
        unlabelled = 0 if task.unlabelled is None else task.unlabelled.shape[1]
        if self.transductive and unlabelled >= _FEWEST_UNLABELLED:
            return self._with_unlabelled(state, task, ridge)
        return state

    def _with_unlabelled(self, state: HeadState, task: Task, ridge: Ridge) -> HeadState:
        assert task.unlabelled is not None
        s, points = self.settings, self.embedding(state, task.unlabelled)
        first = self._prior(state, task.unlabelled) + points @ state["weights"]
        extension = ridge.extended(points, s.unlabelled_ridge)
        labels = pseudo_labels(first, extension, s.sharpness, s.smoothing, s.evening)
        weights = state["weights"] + extension.weights(labels - 1 / task.classes - first)
        # Or the classes of this batch would swamp those that it happens to lack.
        sizes = task.labels.bincount()
        gain = _lift(sizes + labels.sum(1, keepdim=True)) / _lift(sizes)
        return state | {"weights": weights, "gain": gain}

    def _prior(self, state: HeadState, features: Tensor) -> Tensor | float:
        """The scores that come from names and bands."""
        scores: Tensor | float = 0.0
        if "text" in state:
            scores = self._pooled(state, features) @ state["text"] - state["text_bias"]
        if "spectra" in state:
            scores = scores + self.settings.bands * spectra_scores(state, self._split(features)[1])
        return scores

    def _pooled(self, state: HeadState, features: Tensor) -> Tensor:
        dim = self.backbone.dim
        return F.normalize(features[..., :dim] - state["centre"][..., :dim], dim=-1)

    def _split(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """What the network gave, and the band statistics."""
        width = sum(summary_widths(self.backbone))
        return features[..., :width], features[..., width:]


def _lift(sizes: Tensor) -> Tensor:
    """What makes up, in a class's scores, for the part of it that its chips don't cover."""
    return 1 + _HALF_COVERAGE / sizes
