"""The one loop that runs every stage of every recipe."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from fsrs_core.errors import Cancelled, ModelError
from fsrs_core.methods.stages import Terms
from fsrs_core.progress import report
from fsrs_core.training.journal import Journal, State
from fsrs_core.training.schedule import Plan
from fsrs_core.training.step import Lessons, Stepper
from fsrs_core.training.team import Team
from fsrs_core.training.trainee import Trainee

_MOST_CHECKS = 20
STEPS_AHEAD = {"cuda": 16}
"""How many steps a kind of device is given before the loop waits for it to read their losses."""


class Diverged(ModelError):
    """The loss is no longer a number. The trainee has been put back to its last good weights."""


@dataclass
class Loop:
    """A run of some stages.

    Attributes:
        validate: the present weights' accuracy. Each stage ends with its best weights.
        views_between_checks: the least training between two validations.
        batch_statistics: whether batch norms follow the batches, as they must from scratch.
        title: what progress is reported as.
    """

    trainee: Trainee
    lessons: Lessons
    plans: Sequence[Plan]
    team: Team
    validate: Callable[[], float] | None = None
    views_between_checks: int = 1
    journal: Journal | None = None
    batch_statistics: bool = False
    title: str = "{stage}"
    state: State = field(default_factory=State)

    def run(self) -> float | None:
        """Train from `state` on, and return the final validation accuracy."""
        self.trainee.load(self.state.weights)
        for index in range(self.state.stage, len(self.plans)):
            plan = self.plans[index]
            if not self.state.best or index != self.state.stage:
                weights = self.trainee.state()
                teacher = weights if plan.stage.teacher else {}
                self.state = State(index, best=weights, teacher=teacher)
            self._run_stage(plan)
            self.trainee.load(self.state.best)
        return self.state.accuracy

    def _run_stage(self, plan: Plan) -> None:
        state, trainee = self.state, self.trainee
        optimiser = plan.optimiser(trainee.parameters())
        _load_moments(optimiser, state.optimiser)
        teacher = trainee.teacher(state.teacher) if plan.stage.teacher else None
        stepper = Stepper(trainee, self.lessons, self.team, plan.stage, teacher)
        checks = min(_MOST_CHECKS, plan.steps, max(1, plan.views // self.views_between_checks))
        checked = {plan.steps * (check + 1) // checks for check in range(checks)}
        unread: list[Terms] = []
        while state.step < plan.steps:
            if trainee.recipe.training != self.batch_statistics:
                trainee.recipe.train(self.batch_statistics)
            unread.append(stepper.gradients(state.stage, state.step))
            optimiser.param_groups[0]["lr"] = plan.rate(state.step)
            optimiser.step()
            state.step += 1
            if state.step in checked or len(unread) == STEPS_AHEAD.get(trainee.device.type, 1):
                losses, unread = self._read(plan, unread), []
                accuracy = self._check() if state.step in checked else None
                self._record(plan, losses, accuracy, optimiser)

    def _read(self, plan: Plan, unread: Sequence[Terms]) -> dict[int, dict[str, float]]:
        """The latest steps' losses, by step. This waits for the device."""
        losses = {}
        for step, terms in enumerate(unread, self.state.step - len(unread) + 1):
            losses[step] = {name: float(value) for name, value in terms.items()}
            if not all(map(math.isfinite, losses[step].values())):
                self.trainee.load(self.state.best)
                raise Diverged(f"The loss became NaN at step {step} of {plan.stage.name}.")
        return losses

    def _check(self) -> float | None:
        """Keep the weights if they are the best so far or, with nothing to judge by, if sound."""
        weights, accuracy = self.trainee.state(), None
        if not all(value.isfinite().all() for value in weights.values()):
            self.trainee.load(self.state.best)
            raise Diverged("The weights became NaN.")
        if self.validate:
            agreed = torch.tensor([self.validate()], device=self.team.device)
            self.team.average([agreed])
            accuracy = float(agreed)
        if accuracy is None or accuracy >= (self.state.accuracy or 0):
            self.state.best, self.state.accuracy = weights, accuracy
        return accuracy

    def _record(
        self,
        plan: Plan,
        losses: dict[int, dict[str, float]],
        accuracy: float | None,
        optimiser: torch.optim.Optimizer,
    ) -> None:
        name, total = plan.stage.name, sum(each.views for each in self.plans)
        before = sum(each.views for each in self.plans[: self.state.stage])
        views = {step: before + step * plan.views_in_step for step in losses}
        if self.journal:
            for step, terms in losses.items():
                entry = {"stage": name, "step": step, "views": views[step], "loss": terms}
                validated = accuracy is not None and step == self.state.step
                self.journal.log(entry | ({"validation": accuracy} if validated else {}))
            if self.journal.due():
                self._save(optimiser)
        try:
            for step, terms in losses.items():
                report(self.title.format(stage=name), views[step], total, terms)
        except Cancelled:
            self._save(optimiser)
            raise

    def _save(self, optimiser: torch.optim.Optimizer) -> None:
        if self.journal:
            moments = _moments(optimiser)
            self.journal.save(replace(self.state, weights=self.trainee.state(), optimiser=moments))


def _moments(optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    kept = optimiser.state_dict()["state"]
    return {f"{index}.{name}": value for index in kept for name, value in kept[index].items()}


def _load_moments(optimiser: torch.optim.Optimizer, moments: dict[str, Tensor]) -> None:
    whole = optimiser.state_dict()
    for key, value in moments.items():
        index, name = key.split(".")
        whole["state"].setdefault(int(index), {})[name] = value
    optimiser.load_state_dict(whole)
