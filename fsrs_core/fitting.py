"""From labelled chips to a fitted head."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from fsrs_core.errors import ImageryError
from fsrs_core.evaluation.datasets import label_indices
from fsrs_core.imagery import Chip, fingerprint, limits
from fsrs_core.inference.embedding import Embedded, Embedder
from fsrs_core.inference.head import Head
from fsrs_core.inference.pixels import affordable_views
from fsrs_core.inference.text import class_texts, class_vectors
from fsrs_core.methods.base import Task
from fsrs_core.modelfile import Fitted
from fsrs_core.training.checkpoints import Trained

MAX_UNLABELLED = 1000
"""A fit looks at a sample of this many, so its cost doesn't grow with the job."""


@dataclass(frozen=True)
class Problem:
    """What the analyst gave; in a refit, with `Fitted.first_support` of the model before."""

    support: Sequence[Chip]
    unlabelled: Sequence[Chip]
    descriptions: Mapping[str, str]
    first_support: frozenset[str] | None = None

    @classmethod
    def of(
        cls,
        support: Sequence[Chip],
        unlabelled: Sequence[Chip],
        descriptions: Mapping[str, str],
        seed: int,
    ) -> "Problem":
        """Check the classes, and sample the unlabelled chips, stripped of any labels."""
        _check_classes(support)
        if len(unlabelled) > MAX_UNLABELLED:
            rows = random.Random(seed).sample(range(len(unlabelled)), MAX_UNLABELLED)
            unlabelled = [unlabelled[row] for row in sorted(rows)]
        blind = [Chip(chip.path, chip.name, None, chip.window) for chip in unlabelled]
        return cls(support, blind, descriptions)

    @property
    def classes(self) -> list[str]:
        return sorted({chip.label for chip in self.support if chip.label})

    @property
    def texts(self) -> list[str]:
        return class_texts(self.classes, self.descriptions)


def fit(problem: Problem, trained: Trained, embedder: Embedder, untuned: Fitted | None) -> Fitted:
    """Fit the head. Support chips that can't be read are left out, and named in the notes."""
    recipe, classes = trained.recipe, problem.classes
    prints = [fingerprint(chip) for chip in problem.support]
    first = frozenset(prints) if problem.first_support is None else problem.first_support
    views = affordable_views(recipe.support_views, len(first))
    turn = [chip for chip, mark in zip(problem.support, prints, strict=True) if mark in first]
    turned = embedder.embed(turn, views, "Reading labelled chips")
    support = embedder.embed(problem.support, 1, "Reading labelled chips")
    chips, notes = _usable(support, classes)
    # A correction costs no embedding: its one view stands for all of them.
    features = support.features.repeat(1, views, 1)
    if turned.ok.any():
        features[[mark in first for mark in compress(prints, support.ok)]] = turned.features
    unlabelled = None
    if recipe.transductive and problem.unlabelled:
        embedded = embedder.embed(problem.unlabelled, 1, "Reading unlabelled chips")
        unlabelled = embedded.features[None, :, 0] if embedded.ok.any() else None
    encoder = recipe.text_encoder()
    text = class_vectors(encoder, problem.texts)[None] if encoder else None
    labels = label_indices(chips, classes)
    task = Task(features[None], labels, len(classes), unlabelled, text)
    lender = (untuned.head, trained.record.recalibration) if untuned else None
    head = Head.fit(recipe, task, lender)
    if head.calibration.threshold.isinf().all():
        notes.append(
            "There are too few labelled chips to judge what is unfamiliar, so none is marked. "
            "Give each class at least two."
        )
    learnt_from = frozenset(prints) | (first if untuned else frozenset())
    return Fitted(
        trained,
        embedder.rendering,
        classes,
        chips,
        first,
        learnt_from,
        head,
        [*trained.notes, *notes],
        untuned,
    )


def _check_classes(support: Sequence[Chip]) -> None:
    if bare := next((chip for chip in support if not chip.label), None):
        raise ImageryError(f"{bare.name} has no class. Put each labelled chip in a class folder.")
    classes = Counter(chip.label for chip in support)
    if not classes:
        raise ImageryError("There are no labelled chips. Add at least one to each of two classes.")
    if len(classes) == 1:
        raise ImageryError(f"There is only one class, {support[0].label}. Add at least one more.")
    limits.require_within(len(classes), limits.MAX_CLASSES, "classes", "Merge some.")


def _usable(support: Embedded, classes: Sequence[str]) -> tuple[list[Chip], list[str]]:
    chips = list(compress(support.chips, support.ok))
    failed = [
        (chip, f"{chip.name}: {reading.note}")
        for chip, reading in zip(support.chips, support.readings, strict=True)
        if reading.status != "ok"
    ]
    lost = set(classes) - {chip.label for chip in chips}
    for chip, cause in failed:
        if chip.label in lost:
            raise ImageryError(f"The class {chip.label} has no usable chip. {cause}")
    return chips, [f"Skipped {cause}" for _, cause in failed]
