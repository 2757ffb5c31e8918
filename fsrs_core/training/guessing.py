"""Classes for unlabelled chips, where they are sure enough to learn from."""

from dataclasses import replace

from torch import Tensor

from fsrs_core.backbones.base import Backbone
from fsrs_core.inference.head import Head
from fsrs_core.methods.auto import Auto, AutoSettings
from fsrs_core.methods.base import Task
from fsrs_core.nn.neck import PretrainedNeck

_SUREST = 0.8
"""The share of each class's guesses that is believed."""


def guess(
    backbone: Backbone, task: Task, before: PretrainedNeck, after: PretrainedNeck
) -> tuple[Tensor, Tensor]:
    """`auto`'s class for each unlabelled chip of one task of summaries, and which to believe.

    The necks are from before and after they saw the support chips. Only the first can judge from
    those chips what is unfamiliar, which stays out of every class.
    """
    assert task.unlabelled is not None
    auto = Auto(backbone, AutoSettings())
    auto.neck = before
    unfamiliar = Head.fit(auto, replace(task, unlabelled=None)).unfamiliar(task.unlabelled)[0]
    auto.neck = after
    scores = auto.score(auto.fit_head(task), task.unlabelled)[0]
    return scores.argmax(1), _surest(scores) & ~unfamiliar


def _surest(scores: Tensor) -> Tensor:
    """(chips,): which lead their runner-up by the most, among the guesses of the same class."""
    (best, second), guesses = scores.topk(2).values.T, scores.argmax(1)
    margins, alike = best - second, guesses[:, None] == guesses
    surer = (alike & (margins > margins[:, None])).sum(1)
    return surer + 0.5 <= _SUREST * alike.sum(1)
