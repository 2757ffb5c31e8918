"""One step of training: draw a batch, and find the gradient of its loss."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fsrs_core.errors import ModelError
from fsrs_core.methods.base import Recipe
from fsrs_core.methods.stages import Batch, Episodes, Shuffled, Stage, Terms
from fsrs_core.training.team import Team
from fsrs_core.training.trainee import Trainee
from fsrs_core.training.views import Indices, ViewSource, sent

UNLIMITED_DRAWS = 1 << 30


@dataclass(frozen=True)
class Lessons:
    """What a run learns from.

    Attributes:
        labels: of the first images of `source`. Any further images are unlabelled.
        draws: how many different augmentations each image has.
        text: (classes, text dim) on the device, for recipes that read class names.
    """

    source: ViewSource
    labels: Indices
    draws: int
    text: Tensor | None
    seed: int

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def unlabelled(self) -> Indices:
        return np.arange(len(self.labels), len(self.source.images.keys))


class Stepper:
    """Takes a stage's steps. A batch depends only on the seed, the step and the process."""

    def __init__(
        self, trainee: Trainee, lessons: Lessons, team: Team, stage: Stage, teacher: Recipe | None
    ) -> None:
        self._trainee, self._lessons, self._team = trainee, lessons, team
        self._stage, self._teacher = stage, teacher
        self._sampler = self._at_most(stage.sampler.chips // team.size)
        unlabelled = 0 if stage.needs_labels else len(lessons.unlabelled)
        self._labels = np.pad(lessons.labels, (0, unlabelled), constant_values=-1)

    def gradients(self, *place: int) -> Terms:
        """Leave the gradients on the parameters, and return the loss by term, on the device."""
        terms = self._backward(place)
        values = torch.stack([term.detach().float() for term in terms.values()])
        gradients = [p.grad for p in self._trainee.parameters() if p.grad is not None]
        self._team.average([values, *gradients, *self._trainee.running_statistics()])
        # A finite loss may still have gradients that are not: 0 times those is NaN.
        values = values + 0 * torch.nn.utils.get_total_norm(gradients)
        return dict(zip(terms, values, strict=True))

    def _backward(self, place: tuple[int, ...]) -> Terms:
        while True:
            self._trainee.recipe.zero_grad()
            try:
                terms = self._stage.loss(self._batch(place))
                torch.stack(list(terms.values())).sum().backward()
                return terms
            except (MemoryError, RuntimeError) as error:
                if not _out_of_memory(error):
                    raise
            self._halve()  # outside the handler, whose traceback holds the failed step's tensors

    def _halve(self) -> None:
        halved = self._at_most(self._sampler.chips // 2)
        if halved.chips >= self._sampler.chips:
            raise ModelError(
                f"{self._trainee.device} runs out of memory even with {halved.chips} chips at a "
                "time. Choose a smaller backbone, or another device."
            )
        self._sampler = halved

    def _at_most(self, chips: int) -> Shuffled | Episodes:
        return self._stage.sampler.within(chips, self._lessons.classes)

    def _batch(self, place: tuple[int, ...]) -> Batch:
        lessons, stage = self._lessons, self._stage
        rng = np.random.default_rng([lessons.seed, self._team.rank, *place])
        chips = self._sampler.pick(self._labels, rng)
        first, apart = (rng.integers(low, lessons.draws, len(chips)) for low in (0, 1))
        hidden = [
            lessons.source.hidden(
                chips, (first + v.draw * apart) % lessons.draws, stage.augmentation, v
            )
            for v in stage.views
        ]
        labels = sent(self._labels[chips], self._trainee.device)
        autocast = self._trainee.autocast
        return Batch(hidden, labels, self._sampler, autocast, lessons.text, self._teacher)


def _out_of_memory(error: Exception) -> bool:
    """Only CUDA has a class for it: the CPU's and Apple's allocators say so in words."""
    in_words = "out of memory" in str(error) or "DefaultCPUAllocator" in str(error)
    return in_words or isinstance(error, MemoryError | torch.OutOfMemoryError)
