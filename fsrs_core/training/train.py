"""A method's stages on a base data set, to a checkpoint."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fsrs_core.errors import FsrsError, ImageryError, ModelError
from fsrs_core.imagery import Chip, Intake, RenderingOptions, collect, settle_rendering
from fsrs_core.inference.hardware import pick_device
from fsrs_core.methods import method_info
from fsrs_core.progress import reporting_to
from fsrs_core.storage import StrPath
from fsrs_core.tensorfile import read_tensors
from fsrs_core.training.checkpoints import (
    SUFFIX,
    Checkpoint,
    Trained,
    restore,
    save_checkpoint,
    untrained,
)
from fsrs_core.training.images import LabelledImages, decode_classes
from fsrs_core.training.journal import Journal, State
from fsrs_core.training.loop import Diverged, Loop
from fsrs_core.training.schedule import plan_stages
from fsrs_core.training.settling import settle_on_base
from fsrs_core.training.splits import choose_split
from fsrs_core.training.step import UNLIMITED_DRAWS, Lessons
from fsrs_core.training.team import Team, joined
from fsrs_core.training.trainee import Trainee
from fsrs_core.training.validation import Validation
from fsrs_core.training.views import ViewSource

_ADAPTER_RATE = 5e-4
# From scratch, images are kept a little larger than the network's, so that crops stay sharp.
_MARGIN = 1.25
_MOST_VALIDATION_CHIPS = 100
# Each remembered view of a chip is used about this often.
_REUSE = 8


def train(
    method: str,
    data: StrPath | Sequence[Chip],
    output: StrPath,
    *,
    backbone: str | None = None,
    split: StrPath | None = None,
    budget: int | None = None,
    per_class: int | None = None,
    resume: bool = False,
    settings: Mapping[str, Any] | None = None,
    rendering: RenderingOptions | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Trained:
    """Train, write the checkpoint to `output`, and return it.

    Args:
        backbone: by default the paper's.
        split: see `splits.choose_split`.
        budget: shortens the stages to so many image views in all.
        per_class: use at most so many chips of each class.
        resume: go on from where a run with the same arguments stopped, if one did.
    """
    output = Path(output)
    if output.is_dir():
        raise FsrsError(f"{output} is a folder. Name the checkpoint's file, such as my{SUFFIX}.")
    start = untrained(method, backbone or method_info(method).paper_backbone, settings)
    intake = collect(data, labelled=True) if isinstance(data, str | PathLike) else Intake([*data])
    parts = choose_split(sorted({chip.label or "" for chip in intake.chips}), split, seed)
    held = min(per_class or _MOST_VALIDATION_CHIPS, _MOST_VALIDATION_CHIPS)
    chips = (
        sample_classes(intake.chips, parts.train, per_class),
        sample_classes(intake.chips, parts.val, held),
    )
    settled = settle_rendering([*chips[0], *chips[1]], rendering or RenderingOptions())
    network = start.recipe.backbone
    side = round(network.image_size * (1 if network.pretrained else _MARGIN))
    base = decode_classes(chips[0], settled, side, fewest=1)
    held_out = decode_classes(chips[1], settled, network.image_size, fewest=2)
    if len(base.classes) < 2:
        raise ImageryError("Fewer than 2 training classes have a readable image.")
    run = {
        **start.record.model_dump(mode="json", include={"method", "backbone_weights", "settings"}),
        "images": _digest(base, held_out),
        "split": parts.model_dump(),
        "budget": budget,
        "seed": seed,
    }
    with joined(pick_device(device)) as team:
        trained = _run(start, base, held_out, output, run, resume, team)
    skipped = [*map(str, intake.remarks), *base.images.skipped, *held_out.images.skipped]
    return replace(trained, notes=tuple(skipped))


def _run(
    start: Trained,
    base: LabelledImages,
    held_out: LabelledImages,
    output: Path,
    run: dict[str, Any],
    resume: bool,
    team: Team,
) -> Trained:
    journal = Journal(output, run | {"processes": team.size}, writes=team.rank == 0)
    if resume and not journal.state.exists() and (done := _finished_before(output, run)):
        return done
    loop = _loop(start, base, held_out, run["budget"], run["seed"], team)
    loop.journal, loop.state = journal, journal.open(resume) or State()
    history = {"run": run, "views": sum(plan.views for plan in loop.plans)}
    try:
        with reporting_to(None) if team.rank else nullcontext():
            if loop.trainee.pretrained and not loop.state.weights:
                draws = min(loop.lessons.draws, 2)
                settle_on_base(loop.trainee, replace(loop.lessons, draws=draws))
            history["validation_accuracy"] = loop.run()
    except Diverged as error:
        kept = output.with_stem(f"{output.stem}-last-good") if output.exists() else output
        if team.rank == 0:
            save_checkpoint(loop.trainee.finished(base_classes=base.classes), kept)
        raise ModelError(
            f"{error} The last good weights are in {kept}. Try a lower --set learning_rate=..."
        ) from error
    trained = loop.trainee.finished(base_classes=base.classes, history=history)
    if team.rank == 0:
        save_checkpoint(trained, output)
    journal.close()
    return trained


def _loop(
    start: Trained,
    base: LabelledImages,
    held_out: LabelledImages,
    budget: int | None,
    seed: int,
    team: Team,
) -> Loop:
    trainee = Trainee(start, len(base.classes), team.device, seed)
    rate = _ADAPTER_RATE if trainee.pretrained else None
    plans = plan_stages(trainee.recipe.stages(), len(base.labels), len(base.classes), budget, rate)
    remembered = max(2, sum(plan.views for plan in plans) // (_REUSE * len(base.labels)))
    text = trainee.class_vectors(base.classes)
    lessons = Lessons(
        ViewSource(base.images, trainee.recipe.backbone, team.device, seed),
        base.labels,
        remembered if trainee.pretrained else UNLIMITED_DRAWS,
        None if text is None else text.to(team.device),
        seed,
    )
    return Loop(
        trainee,
        lessons,
        plans,
        team,
        validate=Validation(trainee, held_out) if len(held_out.classes) > 1 else None,
        views_between_checks=max(1, 6 * len(held_out.labels)),
        batch_statistics=not trainee.pretrained,
    )


def _finished_before(output: Path, run: dict[str, Any]) -> Trained | None:
    if not output.is_file():
        return None
    record, tensors = read_tensors(output, Checkpoint)
    return restore(record, tensors) if record.history.get("run") == run else None


def sample_classes(chips: Sequence[Chip], classes: Sequence[str], most: int | None) -> list[Chip]:
    """Shuffled, since neighbours in a folder are often neighbours on the ground."""
    rng, chosen = np.random.default_rng(0), []
    for name in classes:
        members = [chip for chip in chips if chip.label == name]
        chosen += [members[index] for index in rng.permutation(len(members))[:most]]
    return chosen


def _digest(*sets: LabelledImages) -> str:
    content = [(data.images.keys, data.labels.tolist()) for data in sets]
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]
