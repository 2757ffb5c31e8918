"""Few-shot accuracy on classes that a run does not train on."""

import numpy as np
import torch

from fsrs_core.backbones.sharing import placed_on
from fsrs_core.evaluation.episodes import Protocol, draw_episodes
from fsrs_core.evaluation.protocol import FeatureSet, score_episodes
from fsrs_core.progress import reporting_to
from fsrs_core.training.images import LabelledImages
from fsrs_core.training.trainee import Trainee
from fsrs_core.training.views import PLAIN, ViewSource

_EPISODES = 100


class Validation:
    """The same episodes every time: 5-way, with the shots that the recipe trains for, else 5."""

    def __init__(self, trainee: Trainee, data: LabelledImages) -> None:
        self._trainee, self._data = trainee, data
        self._source = ViewSource(data.images, trainee.recipe.backbone, trainee.device, seed=0)
        self._labels = torch.from_numpy(data.labels)
        self._text = trainee.class_vectors(data.classes)
        smallest = int(np.bincount(data.labels).min())
        shots = min(getattr(trainee.recipe.settings, "shots", 5), smallest // 2)
        protocol = Protocol(min(5, len(data.classes)), shots, min(15, smallest - shots), _EPISODES)
        self._episodes = draw_episodes(self._labels, data.classes, protocol)

    def __call__(self) -> float:
        trainee, chips = self._trainee, np.arange(len(self._labels))
        rows = trainee.look(
            self._source, chips, np.full_like(chips, PLAIN), trainee.recipe.describe
        )
        features = FeatureSet(rows.cpu()[:, None], self._labels, self._data.classes, self._text)
        with reporting_to(None):
            recipe = placed_on(trainee.recipe, torch.device("cpu"))
            return score_episodes(recipe, features, self._episodes).accuracy
