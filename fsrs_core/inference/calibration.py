"""Believable confidence, and a sense of the unfamiliar, from the support set alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.inference.familiarity import familiarity, threshold_for
from fsrs_core.methods.base import HeadState, Recipe, Task

_FOLDS = 5
# The prior on a head's boldness is all there is at one chip a class.
_BOLDNESS_PER_ROOT_DIMENSION, _USUAL_DIMENSIONS, _PRIOR_PAIRS, _LOG_DOUBT = 1.75, 64, 4, 0.5
_FACTORS = torch.linspace(-2.5, 2.5, 51)


@dataclass(frozen=True)
class Calibration:
    """Each is (tasks,).

    Attributes:
        sharpness: what a head's scores are multiplied by.
        boldness: without unlabelled chips, the lead in logits that a support chip's class has over
            the others. Unlike the sharpness, it compares between heads.
        threshold: a chip less familiar than this is unfamiliar; -inf where unknown.
    """

    sharpness: Tensor
    boldness: Tensor
    threshold: Tensor


class Recalibration(NamedTuple):
    """What fine-tuning multiplies a calibration's boldness and threshold by."""

    boldness: float = 1.0
    familiarity: float = 1.0

    def applied_to(self, untuned: Calibration) -> Calibration:
        old = untuned.threshold
        threshold = old.where(old < 0, old * self.familiarity)
        return replace(untuned, boldness=untuned.boldness * self.boldness, threshold=threshold)


Without = Callable[[Tensor], tuple[Recipe, Task]]


def calibrate(
    recipe: Recipe,
    task: Task,
    state: HeadState,
    lent: Calibration | None = None,
    without: Without | None = None,
) -> tuple[Calibration, Tensor]:
    """Also returns held-out probabilities, (tasks, chips, classes); NaN for a class's only chip.

    Weights tuned on the support set flatter it. For those, give either of:
        lent: a boldness and a threshold that were found in another way.
        without: from a mask of chips to the recipe and the task had it not been tuned on them.
    """
    plain = replace(task, unlabelled=None)
    plain_state = state if task.unlabelled is None else recipe.fit_head(plain)
    lead = lead_of(recipe.score(plain_state, task.support[:, :, 0]), task.labels)
    scores, familiar = _held_out(plain, without or (lambda _: (recipe, plain)))
    threshold = threshold_for(familiar)
    if lent:
        boldness, threshold = lent.boldness, threshold.minimum(lent.threshold)
    else:
        prior = _prior_boldness(recipe.embedding(state, task.support[:, :, 0]), task.labels)
        boldness = _likeliest_boldness(scores / lead[:, None, None], task.labels, prior)
    sharpness = boldness / lead
    held_out = (sharpness[:, None, None] * scores).softmax(-1)
    if task.unlabelled is not None:
        before = sharpness[:, None, None] * recipe.score(plain_state, task.unlabelled)
        sharpness = after_transduction(before, recipe.score(state, task.unlabelled))
    return Calibration(sharpness, boldness, threshold), held_out


def lead_of(scores: Tensor, labels: Tensor) -> Tensor:
    """(tasks,): how far the chips' own classes are ahead of the others, on average."""
    own = scores.take_along_dim(labels[None, :, None], -1)[..., 0]
    others = (scores.sum(-1) - own) / (scores.shape[-1] - 1)
    return (own - others).mean(-1).clamp_min(1e-6)


def _held_out(task: Task, without: Without) -> tuple[Tensor, Tensor]:
    """Each support chip's scores and familiarity, from a head fitted without any view of it."""
    scores = torch.full((*task.support.shape[:2], task.classes), torch.nan)
    familiar = scores[..., 0].clone()
    for out in _folds(task.labels):
        recipe, task = without(out)
        rest = replace(task, support=task.support[:, ~out], labels=task.labels[~out])
        state = recipe.fit_head(rest)
        scores[:, out] = recipe.score(state, task.support[:, out, 0])
        points = F.normalize(recipe.embedding(state, task.support[:, :, 0]), dim=-1)
        familiar[:, out] = familiarity(points[:, out], points[:, ~out], rest.labels)
    return scores, familiar


def _folds(labels: Tensor) -> list[Tensor]:
    """Masks of the chips to hold out together. A class's only chip is in none."""
    members = F.one_hot(labels)
    rank, spare = ((members.cumsum(0) - 1) * members).sum(1), members.sum(0)[labels] > 1
    return [out for fold in range(_FOLDS) if (out := spare & (rank % _FOLDS == fold)).any()]


def _prior_boldness(support: Tensor, labels: Tensor) -> Tensor:
    """Chips that differ in few ways, as coarse imagery does, often look alike by chance.

    The number of ways is read from how much the cosines between classes' first chips vary.
    """
    firsts = support[:, F.one_hot(labels).argmax(0)]
    classes = firsts.shape[1]
    points = F.normalize(firsts - firsts.mean(1, keepdim=True), dim=-1)
    scatter = (points @ points.mT + 1 / (classes - 1)).triu(1).square().sum((1, 2))
    freedom = max(classes * (classes - 3) / 2, 0)
    dimensions = (freedom + _PRIOR_PAIRS) / (
        scatter * (freedom > 0) + _PRIOR_PAIRS / _USUAL_DIMENSIONS
    )
    return _BOLDNESS_PER_ROOT_DIMENSION * dimensions.sqrt()


def _likeliest_boldness(scores: Tensor, labels: Tensor, prior: Tensor) -> Tensor:
    known = ~scores[0, :, 0].isnan()
    logits, truth = (
        (prior[:, None, None] * scores[:, known]).mT,
        labels[known].repeat(len(prior), 1),
    )
    losses = [F.cross_entropy(x * logits, truth, reduction="none").sum(1) for x in _FACTORS.exp()]
    posterior = (-torch.stack(losses, 1) - (_FACTORS / _LOG_DOUBT) ** 2 / 2).softmax(1)
    return prior * (posterior @ _FACTORS).exp()


def after_transduction(before: Tensor, after: Tensor) -> Tensor:
    """The sharpness for `after` that makes it a little surer than the calibrated `before`.

    A head has learnt from its own guesses on these chips, so its margins there say little.
    """
    doubt = 1 - before.softmax(-1).amax(-1).mean(1)
    changed = (before.argmax(-1) != after.argmax(-1)).float().mean(1)
    # Changed labels are mostly corrections only where the first guesses were mostly right.
    wanted = 1 - torch.maximum(doubt - (1 - doubt) ** 3 * changed, doubt / 2)
    guess = before.std(-1).mean(1) / after.std(-1).mean(1).clamp_min(1e-9)
    low, high = (guess + 1e-9).log() - 3, (guess + 1e-9).log() + 3
    for _ in range(14):
        middle = (low + high) / 2
        timid = (middle.exp()[:, None, None] * after).softmax(-1).amax(-1).mean(1) < wanted
        low, high = middle.where(timid, low), high.where(timid, middle)
    return low.exp()
