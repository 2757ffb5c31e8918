"""Start a neck and classifiers from the data's statistics, as a short run needs."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fsrs_core.backbones.base import FeatureMaps
from fsrs_core.inference.calibration import Recalibration
from fsrs_core.methods.auto import Auto
from fsrs_core.methods.base import Task
from fsrs_core.nn.classifier import Classifier
from fsrs_core.nn.neck import (
    FOR_ANY_CLASSES,
    FOR_THESE_CLASSES,
    Neck,
    PretrainedNeck,
    Whitening,
    shrunk,
    summary,
)
from fsrs_core.training.guessing import guess
from fsrs_core.training.recalibration import Recalibrator
from fsrs_core.training.step import Lessons
from fsrs_core.training.trainee import Trainee
from fsrs_core.training.views import PLAIN, Indices

_STATISTICS_VIEWS = 400


@dataclass(frozen=True)
class _Views:
    """About as many views of each class, on the CPU, with each map shrunk to its mean.

    Attributes:
        chips: (views,) the chip that each shows, as an index into the plain ones.
    """

    maps: FeatureMaps
    labels: Tensor
    chips: Tensor
    plain: Tensor

    def fit(self, neck: PretrainedNeck, how: Whitening, without: Tensor | None = None) -> None:
        """`without` masks chips to leave out."""
        seen = torch.ones_like(self.plain) if without is None else ~without[self.chips]
        neck.fit(summary(self.maps)[seen], self.labels[seen], int(self.plain[seen].sum()), how)

    @property
    def originals(self) -> tuple[FeatureMaps, Tensor]:
        """The plain views, and their labels."""
        (layers, pooled), rows = self.maps, self.plain
        return FeatureMaps([layer[rows] for layer in layers], pooled[rows]), self.labels[rows]


def settle_on_base(trainee: Trainee, lessons: Lessons) -> None:
    """For a checkpoint, which will meet other classes."""
    if neck := trainee.neck:
        views = _balanced_views(trainee, lessons)
        if isinstance(neck, PretrainedNeck):
            views.fit(neck, FOR_ANY_CLASSES)
        _imprint(trainee, neck, views)


def settle_on_support(trainee: Trainee, lessons: Lessons) -> Recalibration:
    """For a model of these very classes, so unlabelled chips count where their class seems sure."""
    recalibration = Recalibration()
    if neck := trainee.neck:
        views = _balanced_views(trainee, lessons)
        if isinstance(neck, PretrainedNeck):
            recalibration = _specialise(neck, views, trainee, lessons)
        _imprint(trainee, neck, views)
    return recalibration


def takes_guesses(trainee: Trainee) -> bool:
    """`auto`'s head makes the guesses itself, and would count them twice."""
    return isinstance(trainee.neck, PretrainedNeck) and not isinstance(trainee.recipe, Auto)


def _specialise(
    neck: PretrainedNeck, views: _Views, trainee: Trainee, lessons: Lessons
) -> Recalibration:
    before, backbone = copy.deepcopy(neck).cpu(), trainee.recipe.backbone

    def fitted_without(chips: Tensor) -> PretrainedNeck:
        other = copy.deepcopy(before)
        views.fit(other, FOR_THESE_CLASSES, chips)
        return other

    views.fit(neck, FOR_THESE_CLASSES)
    fitted, (support, labels), widened = copy.deepcopy(neck).cpu(), views.originals, None
    text = None if lessons.text is None else lessons.text.cpu()[None]
    if takes_guesses(trainee) and len(chips := lessons.unlabelled):
        others = _measured(trainee, lessons, chips, np.full_like(chips, PLAIN), "unlabelled")
        known, more = summary(support), summary(others)
        names = text if backbone.text_encoder else None
        task = Task(known[None, :, None], labels, lessons.classes, more[None], names)
        guesses, believed = guess(backbone, task, before, fitted)
        if believed.any():
            neck.widen(known, labels, more[believed], guesses[believed])
            widened = neck, others
    recalibrator = Recalibrator(trainee.start.recipe, support, labels, text)
    return recalibrator.measure(fitted, fitted_without, widened)


@torch.no_grad()
def _imprint(trainee: Trainee, neck: Neck, views: _Views) -> None:
    device, (layers, pooled) = trainee.device, views.maps
    vectors = neck.vector(FeatureMaps([layer.to(device) for layer in layers], pooled.to(device)))
    for module in trainee.recipe.modules():
        if isinstance(module, Classifier):
            module.imprint(vectors, views.labels.to(device))


def _balanced_views(trainee: Trainee, lessons: Lessons) -> _Views:
    chips, draws = _balanced_draws(lessons.labels, lessons.draws)
    maps, plain = _measured(trainee, lessons, chips, draws, "labelled"), draws == PLAIN
    columns = lessons.labels[chips], (chips[:, None] == chips[plain]).argmax(1), plain
    return _Views(maps, *map(torch.from_numpy, columns))


def _measured(
    trainee: Trainee, lessons: Lessons, chips: Indices, draws: Indices, kind: str
) -> FeatureMaps:
    backbone = trainee.recipe.backbone
    means = trainee.look(lessons.source, chips, draws, _means, f"Measuring {kind} chips").cpu()
    *layers, pooled = means.split([*backbone.widths, backbone.dim], 1)
    return FeatureMaps([layer[..., None, None] for layer in layers], pooled)


def _means(maps: FeatureMaps) -> Tensor:
    return torch.cat([*(shrunk(x, 1).flatten(1) for x in maps.layers), maps.pooled.float()], 1)


def _balanced_draws(labels: Indices, draws: int) -> tuple[Indices, Indices]:
    """Every chip plain first, then augmented."""
    classes = labels.max() + 1
    chips, drawn = [], []
    for label in range(classes):
        members = np.flatnonzero(labels == label)
        places = np.arange(min(max(5, _STATISTICS_VIEWS // classes), draws * len(members)))
        chips.append(members[places % len(members)])
        drawn.append(places // len(members))
    return np.concatenate(chips), np.concatenate(drawn)
