"""A method's own stages, shortened, on an analyst's support chips."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import Chip, Rendering
from fsrs_core.inference.hardware import pick_device
from fsrs_core.training.checkpoints import Trained
from fsrs_core.training.images import decode
from fsrs_core.training.loop import Loop
from fsrs_core.training.schedule import plan_stages
from fsrs_core.training.settling import settle_on_support, takes_guesses
from fsrs_core.training.step import Lessons
from fsrs_core.training.team import Team
from fsrs_core.training.trainee import Trainee
from fsrs_core.training.views import ViewSource

BUDGET = 384
_ADAPTER_RATE, _WHOLE_NETWORK_RATE = 5e-4, 1e-4
_DRAWS = 4
_MOST_UNLABELLED = 600


def finetune(
    trained: Trained,
    support: Sequence[Chip],
    labels: Tensor,
    class_texts: Sequence[str],
    unlabelled: Sequence[Chip],
    rendering: Rendering,
    *,
    seed: int = 0,
    device: str | torch.device = "auto",
    budget: int = BUDGET,
) -> Trained:
    """New weights, adapted to the support chips. `trained` is left as it is.

    Args:
        labels: (support chips,) indices into `class_texts`.
        unlabelled: a sample of these adds to the feature statistics, and to stages that need no
            labels.
        budget: the image views that the stages take in all.
    """
    device, classes = pick_device(device), len(class_texts)
    trainee = Trainee(trained, classes, device, seed)
    rate = _ADAPTER_RATE if trainee.pretrained else _WHOLE_NETWORK_RATE
    plans = plan_stages(trainee.recipe.stages(), budget, classes, budget, rate)
    needless = not takes_guesses(trainee) and all(plan.stage.needs_labels for plan in plans)
    extra = 0 if needless else _MOST_UNLABELLED
    order = np.random.default_rng(seed).permutation(len(unlabelled))
    chips = [*support, *(unlabelled[index] for index in order[:extra])]
    images = decode(chips, rendering, trainee.recipe.backbone.image_size)
    known = labels.numpy()[[index for index in images.kept if index < len(support)]]
    if len(set(known)) < classes:
        raise ImageryError(f"A class has no chip left to fine-tune on. {' '.join(images.skipped)}")
    text = trainee.class_vectors(class_texts)
    source = ViewSource(images, trainee.recipe.backbone, device, seed)
    lessons = Lessons(source, known, _DRAWS, None if text is None else text.to(device), seed)
    recalibration = settle_on_support(trainee, lessons)
    title = f"Fine-tuning on {device}: {{stage}}"
    Loop(trainee, lessons, plans, Team(device), views_between_checks=budget, title=title).run()
    history = {**trained.record.history, "fine_tuned_on": len(known)}
    return trainee.finished(history=history, recalibration=recalibration)
