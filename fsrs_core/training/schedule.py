"""A recipe's stages, fitted to the data, the backbone and a budget."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import nn

from fsrs_core.errors import ModelError
from fsrs_core.methods.stages import Augmentation, Episodes, Optimiser, Stage

# A short stage gives up batch size before it gives up steps, down to this many views a step.
_WANTED_STEPS, _FEWEST_VIEWS = 300, 32
_WARM_UP = 0.1
# Colour and scale carry meaning from above, and a few steps can't afford to unlearn them.
GENTLE = Augmentation(crop=0.7, jitter=0.05)


@dataclass(frozen=True)
class Plan:
    """A stage as it will run. A shortened one warms up, then decays along a cosine."""

    stage: Stage
    steps: int
    shortened: bool = False

    @property
    def views_in_step(self) -> int:
        return self.stage.sampler.chips * len(self.stage.views)

    @property
    def views(self) -> int:
        return self.steps * self.views_in_step

    def rate(self, step: int) -> float:
        optimiser, done = self.stage.optimiser, step / self.steps
        if optimiser.drops is not None and not self.shortened:
            return optimiser.rate * optimiser.factor ** sum(done >= d for d in optimiser.drops)
        warmth = min(1, (step + 1) / (_WARM_UP * self.steps)) if self.shortened else 1
        return optimiser.rate * warmth * (1 + math.cos(math.pi * done)) / 2

    def optimiser(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        spec = self.stage.optimiser
        if spec.kind == "sgd":
            return torch.optim.SGD(parameters, spec.rate, 0.9, weight_decay=spec.weight_decay)
        return torch.optim.AdamW(parameters, spec.rate, weight_decay=spec.weight_decay)


def plan_stages(
    stages: Sequence[Stage], chips: int, classes: int, budget: int | None, rate: float | None
) -> list[Plan]:
    """Fit the stages to so many labelled chips and classes.

    Args:
        budget: the most image views that all stages together may take.
        rate: given when good weights are being adapted. Adam at this rate then replaces the
            paper's optimiser, and `GENTLE` its augmentation.
    """
    stages = [stage for stage in stages if stage.sampler.steps(chips)]
    if not stages:
        raise ModelError("These settings switch off every stage, so there is nothing to train.")
    shares, plans = sum(stage.share for stage in stages), []
    for stage in stages:
        sampler = stage.sampler.within(stage.sampler.chips, classes)
        plan = Plan(replace(stage, sampler=sampler), stage.sampler.steps(chips))
        if budget is not None and (allowed := int(budget * stage.share / shares)) < plan.views:
            plan = _shortened(plan, allowed, classes, wide=rate is not None)
        plans.append(plan if rate is None else _adapting(plan, rate))
    return plans


def _shortened(plan: Plan, allowed: int, classes: int, wide: bool) -> Plan:
    stage, sampler = plan.stage, plan.stage.sampler
    views = min(max(_FEWEST_VIEWS, allowed // _WANTED_STEPS), allowed, plan.views_in_step)
    if wide and isinstance(sampler, Episodes):
        sampler = replace(sampler, ways=classes)  # five classes are too easy for good features
    sampler = sampler.within(views // len(stage.views), classes)
    optimiser = stage.optimiser
    if optimiser.kind == "sgd":
        smaller = min(1, sampler.chips / stage.sampler.chips)
        optimiser = replace(optimiser, rate=optimiser.rate * smaller**0.5)
    steps = max(1, allowed // (sampler.chips * len(stage.views)))
    return Plan(replace(stage, sampler=sampler, optimiser=optimiser), steps, shortened=True)


def _adapting(plan: Plan, rate: float) -> Plan:
    upright = any(view.turns for view in plan.stage.views)
    augmentation = replace(GENTLE, turns=not upright)
    stage = replace(plan.stage, optimiser=Optimiser("adam", rate, 0.0), augmentation=augmentation)
    return replace(plan, stage=stage)
