"""Prototypical networks (Snell et al. 2017): the baseline."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.methods.base import HeadState, Recipe, Task
from fsrs_core.methods.settings import Count, Positive, Ways
from fsrs_core.methods.stages import Batch, Episodes, Optimiser, Stage, Terms
from fsrs_core.nn.prototypes import class_means, squared_distances


@dataclass(frozen=True)
class ProtoNetSettings:
    """The shape of a training episode, and how long to train."""

    ways: Ways = 5
    shots: Count = 5
    queries: Count = 15
    episodes: Count = 20_000
    learning_rate: Positive = 1e-3


class ProtoNet(Recipe):
    """The nearest class mean of the pooled vector, by Euclidean distance."""

    name = "protonet"
    settings_type = ProtoNetSettings

    @property
    def head_width(self) -> int:
        return self.backbone.dim

    def fit_head(self, task: Task) -> HeadState:
        support = self.embedding({}, task.support[:, :, 0])
        return {"prototypes": class_means(support, task.labels, task.classes)}

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        return -squared_distances(self.embedding(state, queries), state["prototypes"])

    def build_scaffold(self, classes: int) -> dict[str, nn.Module]:
        return {}

    def stages(self) -> list[Stage]:
        s = self.settings
        episodes = Episodes(s.ways, s.shots, s.queries, s.episodes)
        return [Stage("Episodes", self.episode_loss, episodes, Optimiser("adam", s.learning_rate))]

    def episode_loss(self, batch: Batch) -> Terms:
        return {"episodes": F.cross_entropy(*self.solve_episodes(batch, batch.maps(self.backbone)))}
