"""Which method suits these chips: cross-validation on the analyst's own labels."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from os import PathLike

from fsrs_core.classifier import Chips, FewShotClassifier
from fsrs_core.errors import ImageryError, NoTextEncoder
from fsrs_core.evaluation.assessment import wilson_interval
from fsrs_core.imagery import (
    Chip,
    Rendering,
    RenderingOptions,
    collect,
    fingerprint,
    read_chip,
    settle_rendering,
)
from fsrs_core.methods import METHODS, method_info
from fsrs_core.progress import Listener, report, reporting_to
from fsrs_core.training.views import sharing_lower_blocks

COMPARED = tuple(name for name in METHODS if name != "baseline")


@dataclass(frozen=True)
class MethodScore:
    """Percentages over `chips` held-out chips. `low` and `high` bound the 95% interval.

    Attributes:
        seconds: for all folds, less whatever the feature cache already held.
    """

    method: str
    title: str
    accuracy: float
    low: float
    high: float
    chips: int
    seconds: float


def compare(
    support: Chips,
    *,
    methods: Sequence[str] | None = None,
    backbone: str | None = None,
    rendering: RenderingOptions | Rendering | None = None,
    descriptions: Mapping[str, str] | None = None,
    finetune: bool = False,
    folds: int = 5,
    seed: int = 0,
    device: str = "auto",
) -> list[MethodScore]:
    """Score each method on the same folds, best first.

    Each fold has a model of its own, so no chip is scored by a head or weights that saw it.
    Unless `methods` names it, one that needs a text encoder which is out of reach is left out.
    """
    titles = {name: method_info(name).title for name in methods or COMPARED}
    chips = (
        collect(support, labelled=True).chips if isinstance(support, str | PathLike) else support
    )
    if not isinstance(rendering, Rendering):
        rendering = settle_rendering(chips, rendering or RenderingOptions())
    chips = [chip for chip in chips if read_chip(chip, rendering, 64).status == "ok"]
    held_out = split_into_folds(chips, folds, seed)
    new_model = partial(
        FewShotClassifier,
        backbone=backbone,
        rendering=rendering,
        descriptions=descriptions,
        finetune=finetune,
        seed=seed,
        device=device,
    )
    scores, parts = [], len(titles) * len(held_out)
    excused = () if methods else (NoTextEncoder,)
    with sharing_lower_blocks():
        for index, (name, title) in enumerate(titles.items()):
            started, hits = time.perf_counter(), []
            with suppress(*excused):
                for part, fold in enumerate(held_out, index * len(held_out)):
                    with reporting_to(_as_part(f"Comparing: {title}", part, parts)):
                        hits += _hits(new_model(name), chips, fold)
                shares = (sum(hits) / len(hits), *wilson_interval(sum(hits), len(hits)))
                accuracy, low, high = (100 * share for share in shares)
                seconds = time.perf_counter() - started
                scores.append(MethodScore(name, title, accuracy, low, high, len(hits), seconds))
    report("Comparing", parts, parts)
    return sorted(scores, key=lambda score: -score.accuracy)


def left_out(scores: Sequence[MethodScore]) -> str:
    """What to say of a comparison of every method, if it lacks some."""
    scored = {score.method for score in scores}
    missing = ", ".join(METHODS[name].title for name in COMPARED if name not in scored)
    return missing and f"{missing} was left out: CLIP's text encoder can't be downloaded."


def split_into_folds(chips: Sequence[Chip], folds: int, seed: int) -> list[list[Chip]]:
    """The chips that each fold holds out. Every class keeps a chip in every fold's training.

    Copies of one picture are held out together, or one would give the other away.
    """
    copies: dict[str, list[Chip]] = defaultdict(list)
    for chip in chips:
        copies[fingerprint(chip)].append(chip)
    pictures = [group for _, group in sorted(copies.items())]
    pictures = [group for group in pictures if len({chip.label for chip in group}) == 1]
    random.Random(seed).shuffle(pictures)
    sizes = Counter(group[0].label for group in pictures)
    spare = sorted((g for g in pictures if sizes[g[0].label] > 1), key=lambda g: g[0].label or "")
    if not spare or folds < 2:
        raise ImageryError(
            "Comparing needs a class with at least two different chips, and at least two folds."
        )
    dealt = [spare[start::folds] for start in range(min(folds, len(spare)))]
    return [[chip for group in fold for chip in group] for fold in dealt]


def _hits(model: FewShotClassifier, chips: Sequence[Chip], fold: Sequence[Chip]) -> list[bool]:
    held_out = set(fold)
    labels = model.fit([chip for chip in chips if chip not in held_out]).predict(fold).labels
    return [label == chip.label for label, chip in zip(labels, fold, strict=True)]


def _as_part(task: str, part: int, parts: int) -> Listener:
    """Pass a fold's progress on as one step of the whole comparison, so that Cancel still works."""
    outside = copy_context()
    return lambda _: outside.run(report, task, part, parts)
