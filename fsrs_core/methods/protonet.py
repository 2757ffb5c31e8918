"""Prototypical networks (Snell et al. 2017): the baseline."""

from dataclasses import dataclass

from torch import Tensor

from fsrs_core.methods.base import HeadState, Recipe, Task
from fsrs_core.nn.prototypes import class_means, squared_distances


@dataclass(frozen=True)
class ProtoNetSettings:
    """The shape of a training episode, and how long to train."""

    ways: int = 5
    shots: int = 5
    queries: int = 15
    episodes: int = 20_000


class ProtoNet(Recipe):
    """The nearest class mean of the pooled vector, by Euclidean distance."""

    name = "protonet"
    settings_type = ProtoNetSettings

    def fit_head(self, task: Task) -> HeadState:
        support = self.embedding({}, task.support[:, :, 0])
        return {"prototypes": class_means(support, task.labels, task.classes)}

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        return -squared_distances(self.embedding(state, queries), state["prototypes"])
