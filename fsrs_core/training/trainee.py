"""The working copy of a recipe that a run changes."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from fsrs_core.backbones.adapters import attach_adapters, factors_of, stack_adapters
from fsrs_core.backbones.base import FeatureMaps
from fsrs_core.backbones.sharing import placed_on
from fsrs_core.inference.hardware import autocast, has_bf16
from fsrs_core.inference.text import class_vectors
from fsrs_core.methods.base import Recipe
from fsrs_core.methods.stages import View
from fsrs_core.nn.neck import Neck
from fsrs_core.progress import report
from fsrs_core.tensorfile import prefixed, section
from fsrs_core.training.checkpoints import ADAPTERS, Trained, restore, seeded
from fsrs_core.training.schedule import GENTLE
from fsrs_core.training.views import Indices, ViewSource

ADAPTER_RANK = 4
_BATCH = 32


class Trainee:
    """A recipe with its scaffold, on a device. `start` and the shared backbone never change.

    On a pretrained backbone, adapters and the recipe's own modules train; otherwise everything.
    """

    def __init__(self, start: Trained, classes: int, device: torch.device, seed: int) -> None:
        self.start, self.device = start, device
        self.autocast = partial(autocast, device)
        recipe = restore(start.record, start.tensors, start.record.backbone, seed).recipe
        self.pretrained = recipe.backbone.pretrained
        for module in recipe.children():
            if module is not recipe.backbone or not self.pretrained:
                module.requires_grad_(True)
        with seeded(seed + 2):
            recipe.scaffold.update(recipe.build_scaffold(classes))
            if self.pretrained:
                frozen = placed_on(recipe.backbone, device, bf16=has_bf16(device))
                recipe.backbone = attach_adapters(frozen, ADAPTER_RANK)
        self.recipe = placed_on(recipe, device)
        if not self.pretrained:
            self.recipe.backbone.to(memory_format=torch.channels_last)

    def parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.recipe.parameters() if parameter.requires_grad]

    def class_vectors(self, texts: Sequence[str]) -> Tensor | None:
        """On the CPU; None if the recipe doesn't read class names."""
        encoder = self.recipe.text_encoder()
        return class_vectors(encoder, texts) if encoder else None

    @property
    def neck(self) -> Neck | None:
        return next((module for module in self.recipe.modules() if isinstance(module, Neck)), None)

    def running_statistics(self) -> list[Tensor]:
        """The batch norms' buffers, which each process moves in its own way."""
        named = [] if self.pretrained else self.recipe.named_buffers()
        return [buffer for name, buffer in named if ".running_" in name]

    def state(self) -> dict[str, Tensor]:
        """A copy of all that training changes."""
        return {name: value.clone() for name, value in self._changing().items()}

    def load(self, state: Mapping[str, Tensor]) -> None:
        self.recipe.load_state_dict(state, strict=False)

    def teacher(self, state: Mapping[str, Tensor]) -> Recipe:
        """A frozen twin with the given weights."""
        frozen = {id(p): p for p in self.recipe.parameters() if not p.requires_grad}
        twin = copy.deepcopy(self.recipe, frozen).eval().requires_grad_(False)
        twin.load_state_dict(state, strict=False)
        return twin

    def _changing(self) -> dict[str, Tensor]:
        return {
            name: value
            for name, value in self.recipe.state_dict().items()
            if not (self.pretrained and name.startswith("backbone.")) or ".adapter." in name
        }

    @torch.no_grad()
    def look(
        self,
        source: ViewSource,
        chips: Indices,
        draws: Indices,
        summary: Callable[[FeatureMaps], Tensor],
        task: str | None = None,
    ) -> Tensor:
        """One row for each view, in eval mode."""
        self.recipe.eval()
        rows = []
        for start in range(0, len(chips), _BATCH):
            if task:
                report(task, start, len(chips))
            part = slice(start, start + _BATCH)
            hidden = source.hidden(chips[part], draws[part], GENTLE, View())
            with self.autocast():
                rows.append(summary(self.recipe.backbone.upper(hidden)).float())
        return torch.cat(rows)

    def finished(self, **record: Any) -> Trained:
        """The result, built from its stored form so that a saved copy gives the same numbers."""
        tensors = {
            name: value
            for name, value in self._changing().items()
            if not name.startswith("scaffold.") and ".adapter." not in name
        }
        stored = {name: _stored(value) for name, value in tensors.items()}
        learnt = {name: _stored(value) for name, value in factors_of(self.recipe.backbone).items()}
        adapters = stack_adapters(section(self.start.tensors, ADAPTERS), learnt)
        revised = self.start.record.revised(**record)
        return restore(revised, stored | prefixed(adapters, ADAPTERS), revised.backbone)


def _stored(value: Tensor) -> Tensor:
    """Matrices are nearly all the size, and half precision is enough for them."""
    return (value.half() if value.ndim > 1 else value.clone()).cpu().contiguous()
