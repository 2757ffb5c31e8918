"""What the five papers have in common."""

from typing import Any

from torch import Tensor

from fsrs_core.backbones.base import Backbone, FeatureMaps
from fsrs_core.methods.base import HeadState, Recipe, Task
from fsrs_core.nn.neck import neck_for
from fsrs_core.nn.prototypes import class_means


class Prototypical(Recipe):
    """A recipe that reads one feature map, and represents a class by its chips' mean."""

    has_checkpoint = True

    def __init__(self, backbone: Backbone, settings: Any) -> None:
        super().__init__(backbone, settings)
        self.neck = neck_for(backbone)

    def describe(self, maps: FeatureMaps) -> Tensor:
        return self.neck.vector(maps)

    def embedding(self, state: HeadState, features: Tensor) -> Tensor:
        return features

    def fit_head(self, task: Task) -> HeadState:
        return {"prototypes": class_means(task.support[:, :, 0], task.labels, task.classes)}
