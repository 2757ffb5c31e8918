"""Believable confidence, and a sense of the unfamiliar, from the support set alone."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.methods.base import HeadState, Recipe, Task

_FOLDS = 5


@dataclass(frozen=True)
class Calibration:
    """Attributes:
    sharpness: (tasks,) what a head's logits are multiplied by.
    threshold: (tasks,) a chip less familiar than this is unfamiliar; -inf where unknown.
    """

    sharpness: Tensor
    threshold: Tensor


def calibrate(recipe: Recipe, task: Task, state: HeadState) -> tuple[Calibration, Tensor]:
    """Also returns held-out logits, (tasks, chips, classes); NaN for a class's only chip."""
    logits = held_out_logits(recipe, task)
    own = recipe.score(state, task.support[:, :, 0])
    sharpness = 2.5 / own.std(-1).mean(-1).clamp_min(1e-6)
    return Calibration(sharpness, torch.full_like(sharpness, -torch.inf)), logits


def held_out_logits(recipe: Recipe, task: Task) -> Tensor:
    members = F.one_hot(task.labels, task.classes)
    rank = ((members.cumsum(0) - 1) * members).sum(1)
    spare = members.sum(0)[task.labels] > 1
    logits = torch.full((*task.support.shape[:2], task.classes), torch.nan)
    for fold in range(_FOLDS):
        out = spare & (rank % _FOLDS == fold)
        if out.any():
            rest = replace(task, support=task.support[:, ~out], labels=task.labels[~out])
            logits[:, out] = recipe.score(recipe.fit_head(rest), task.support[:, out, 0])
    return logits


def familiarity(logits: Tensor, queries: Tensor, support: Tensor) -> Tensor:
    return (F.normalize(queries, dim=-1) @ F.normalize(support, dim=-1).mT).amax(-1)
