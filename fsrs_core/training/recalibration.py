"""How confidence must change when a neck is fitted to the support chips, which it flatters."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor

from fsrs_core.backbones.base import FeatureMaps
from fsrs_core.backbones.sharing import private_copy
from fsrs_core.inference.calibration import Recalibration, after_transduction, calibrate, lead_of
from fsrs_core.methods.base import Recipe, Task
from fsrs_core.nn.neck import PretrainedNeck

# With one chip in a class, the threshold can't be measured.
_USUAL_FAMILIARITY = 0.7
# Familiarity falls with each chip that a neck is fitted to, and a fold's has seen fewer.
_ALL_OVER_FOLD = 1.15


class Recalibrator:
    """Tries a recipe's head with other necks, on the CPU.

    Args:
        start: the recipe before any fitting.
        support: the maps of the support chips, which `labels` and `text` belong to.
    """

    def __init__(
        self, start: Recipe, support: FeatureMaps, labels: Tensor, text: Tensor | None
    ) -> None:
        self._start, self._support, self._labels, self._text = start, support, labels, text

    @torch.no_grad()
    def measure(
        self,
        fitted: PretrainedNeck,
        fitted_without: Callable[[Tensor], PretrainedNeck],
        widened: tuple[PretrainedNeck, FeatureMaps] | None,
    ) -> Recalibration:
        """`fitted_without` leaves out a mask of chips. `widened` has also seen unlabelled ones."""
        start, before = self._with(None)
        old = calibrate(start, before, start.fit_head(before))[0]
        recipe, task = self._with(fitted)
        state = recipe.fit_head(task)
        new = calibrate(recipe, task, state, without=lambda out: self._with(fitted_without(out)))[0]
        boldness = new.boldness
        if widened:
            neck, others = widened
            earlier = new.sharpness * recipe.score(state, recipe.describe(others)[None])
            recipe, task = self._with(neck)
            state = recipe.fit_head(task)
            later = recipe.score(state, recipe.describe(others)[None])
            lead = lead_of(recipe.score(state, task.support[:, :, 0]), task.labels)
            boldness = after_transduction(earlier, later) * lead
        known = old.threshold > 0
        familiarity = float(new.threshold / old.threshold) if known else _USUAL_FAMILIARITY
        return Recalibration(float(boldness / old.boldness), max(familiarity, 0) ** _ALL_OVER_FOLD)

    def _with(self, neck: PretrainedNeck | None) -> tuple[Recipe, Task]:
        recipe = private_copy(self._start)
        if neck:
            recipe.neck = copy.deepcopy(neck).cpu()
        features, classes = recipe.describe(self._support), int(self._labels.max()) + 1
        return recipe, Task(features[None, :, None], self._labels, classes, text=self._text)
