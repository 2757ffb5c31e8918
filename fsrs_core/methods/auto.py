"""`auto`: ridge regression over several layers and the class names."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.methods.base import HeadState, Recipe, Task


@dataclass(frozen=True)
class AutoSettings:
    ridge: float = 0.1


class Auto(Recipe):
    name = "auto"
    settings_type = AutoSettings

    def embedding(self, state: HeadState, features: Tensor) -> Tensor:
        blocks = (features - state["centre"]).split([self.backbone.dim, *self.backbone.widths], -1)
        used = [blocks[0], *blocks[-4:-1]]
        return torch.cat([F.normalize(block, dim=-1) for block in used], -1) / 2

    def fit_head(self, task: Task) -> HeadState:
        state = {"centre": task.support[:, :, 0].mean(1, keepdim=True)}
        support = self.embedding(state, task.support[:, :, 0])
        gram = support @ support.mT + self.settings.ridge * torch.eye(support.shape[1])
        targets = F.one_hot(task.labels, task.classes).float() - 1 / task.classes
        return state | {"weights": support.mT @ torch.linalg.solve(gram, targets[None])}

    def score(self, state: HeadState, queries: Tensor) -> Tensor:
        return self.embedding(state, queries) @ state["weights"]
