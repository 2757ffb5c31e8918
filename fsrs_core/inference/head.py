"""A method's head, fitted and calibrated: what models and episodes both classify with."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.inference.calibration import Calibration, Recalibration, calibrate
from fsrs_core.inference.familiarity import familiarity
from fsrs_core.methods.base import HeadState, Recipe, Task
from fsrs_core.tensorfile import prefixed, section


@dataclass(frozen=True)
class Head:
    """Every tensor has one row per task.

    Attributes:
        support: (tasks, chips, width) features of the support chips as they are.
        labels: (tasks, chips) their classes.
        held_out: (tasks, chips, classes) their probabilities, each from a head fitted without it;
            NaN for a class's only chip.
    """

    recipe: Recipe
    state: HeadState
    calibration: Calibration
    support: Tensor
    labels: Tensor
    held_out: Tensor

    @classmethod
    @torch.no_grad()
    def fit(
        cls, recipe: Recipe, task: Task, untuned: "tuple[Head, Recalibration] | None" = None
    ) -> "Head":
        """Weights tuned on the support set flatter it: then `untuned` lends its calibration."""
        state = recipe.fit_head(task)
        lent = untuned[1].applied_to(untuned[0].calibration) if untuned else None
        calibration, held_out = calibrate(recipe, task, state, lent)
        held_out = untuned[0].held_out if untuned else held_out
        support = task.support[:, :, 0].clone()
        return cls(
            recipe, state, calibration, support, task.labels.repeat(len(support), 1), held_out
        )

    def logits(self, queries: Tensor) -> Tensor:
        """(tasks, chips, width) -> (tasks, chips, classes), calibrated."""
        return self.recipe.score(self.state, queries) * self.calibration.sharpness[:, None, None]

    def embedding(self, features: Tensor) -> Tensor:
        """(tasks, chips, width) -> (tasks, chips, dim) unit vectors."""
        return F.normalize(self.recipe.embedding(self.state, features), dim=-1)

    def unfamiliar(self, queries: Tensor) -> Tensor:
        """(tasks, chips): which resemble no class."""
        found = familiarity(self.embedding(queries), self._support_embedding, self.labels[0])
        return found < self.calibration.threshold[:, None]

    @cached_property
    def _support_embedding(self) -> Tensor:
        return self.embedding(self.support)

    def tensors(self) -> dict[str, Tensor]:
        """All that `from_tensors` needs."""
        return {
            "support": self.support,
            "labels": self.labels,
            "held_out": self.held_out,
            **prefixed(self.state, "state"),
            **prefixed(asdict(self.calibration), "calibration"),
        }

    @classmethod
    def from_tensors(cls, recipe: Recipe, tensors: Mapping[str, Tensor]) -> "Head":
        calibration = Calibration(**section(tensors, "calibration"))
        state = section(tensors, "state")
        return cls(
            recipe,
            state,
            calibration,
            *(tensors[name] for name in ("support", "labels", "held_out")),
        )
