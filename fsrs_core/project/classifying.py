"""Fit a project's model and classify its chips. A run replaces the last one whole or not at all."""

import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fsrs_core.backbones import DEFAULT_BACKBONE, create_backbone
from fsrs_core.backbones.sources import locate
from fsrs_core.errors import FsrsError
from fsrs_core.imagery import Chip
from fsrs_core.progress import report
from fsrs_core.project.database import ProjectError
from fsrs_core.project.records import Run, Settings, StoredChip
from fsrs_core.project.results import digest_inputs, write_results
from fsrs_core.project.state import write_state
from fsrs_core.project.store import Project

if TYPE_CHECKING:
    from fsrs_core.classifier import FewShotClassifier

    Fit = Callable[[list[Chip], list[Chip]], FewShotClassifier]

LONG_JOB_CHIPS = 2_000
# int8 is about 1.5 times as fast, but embeds cached chips again: each takes two new ones to repay.
_CACHED_CHIP_COST = 3
_MODELS_KEPT = 4
_models: "dict[Path, FewShotClassifier]" = {}
_turns: defaultdict[Project, threading.RLock] = defaultdict(threading.RLock)


def classify(project: Project) -> Run:
    """Fit a new model with the project's settings, and classify its queries."""
    check_classes(project)
    settings = project.settings
    report("Loading the network", 0, 0)
    from fsrs_core.classifier import FewShotClassifier

    model = FewShotClassifier(
        **settings.model_dump(exclude={"rendering", "backbone"}),
        backbone=None if settings.checkpoint else settings.backbone,
        rendering=settings.rendering,
        descriptions=project.descriptions(),
    )
    return _run(project, settings, model.fit)


def refit(project: Project) -> Run:
    """Bring the model up to date with the labels, keeping its weights and its rendering."""
    with _turns[project]:
        fit = partial(load_model(project).refit, descriptions=project.descriptions())
        return _run(project, _last_run(project).settings, fit)


def load_model(project: Project) -> "FewShotClassifier":
    """The project's model, with its classes under their present names. Treat it as read-only."""
    run = _last_run(project)
    path = _model_path(project, run.id)
    model = _models.get(path)
    if model is not None and model.classes == run.classes:
        return model
    if model is None:
        from fsrs_core.classifier import FewShotClassifier

        model = FewShotClassifier.load(path, device=project.settings.device)
    # The file knows neither where the chips are kept, nor of any later renaming.
    present = {stored.id: stored.chip for stored in project.chips()}
    rows = zip(run.support, model.support.chips, model.support.labels.tolist(), strict=True)
    chips = [replace(present.get(i, saved), label=run.classes[label]) for i, saved, label in rows]
    model = model.renamed(run.classes, chips)
    _remember(path, model)
    return model


def load_ahead(backbone: str | None) -> None:
    """Import what is slow to, and load the backbone if it is on disk. Nothing is downloaded."""
    import_module("fsrs_core.classifier")
    with suppress(FsrsError):
        locate(backbone or DEFAULT_BACKBONE, download=False)
        create_backbone(backbone or DEFAULT_BACKBONE)
    import_module("pytorch_grad_cam")


def int8_is_worth_offering(project: Project, waiting: int | None = None) -> bool:
    """Whether a CPU has so many chips ahead that int8's speed is worth a few changed labels.

    Args:
        waiting: how many; by default the project's queries, less what is lost on cached ones.
    """
    if waiting is None:
        with project.reading() as db:
            (queries,) = db.execute("SELECT count(*) FROM chips WHERE role = 'query'").fetchone()
            (classified,) = db.execute("SELECT count(*) FROM results").fetchone()
        waiting = queries - _CACHED_CHIP_COST * classified
    settings = project.settings
    if settings.precision != "auto" or waiting < LONG_JOB_CHIPS:
        return False
    from fsrs_core.inference.hardware import pick_device

    return settings.device in ("auto", "cpu") and pick_device(settings.device).type == "cpu"


def check_classes(project: Project) -> None:
    """Say what is missing before a model can be fitted, if anything is."""
    filled = {stored.training_label for stored in project.support()}
    if not filled:
        raise ProjectError("There are no labelled chips yet. Add a few for each class under Chips.")
    if empty := [each.name for each in project.classes() if each.name not in filled]:
        raise ProjectError(
            f"The class '{empty[0]}' has no chips. Add some or remove the class, under Chips."
        )
    if len(filled) < 2:
        raise ProjectError(
            f"'{filled.pop()}' is the only class. Add at least one more under Chips."
        )


def _run(project: Project, settings: Settings, fit: "Fit") -> Run:
    start = time.perf_counter()
    chips, classes = project.chips(), project.classes()
    support = [stored for stored in chips if stored.training_label]
    queries = [stored for stored in chips if stored.role == "query"]
    blind = [stored.for_model() for stored in queries]
    model = fit([stored.for_model() for stored in support], [c for c in blind if not c.label])
    predictions = model.predict(blind) if queries else None
    run = Run(
        id=uuid.uuid4().hex[:12],
        settings=settings,
        classes=model.classes,
        support=_ids_of(model.support.chips, support),
        inputs=digest_inputs(chips, classes),
        notes=model.notes,
        device=str(model.device),
        seconds=time.perf_counter() - start,
    )
    path = _model_path(project, run.id)
    with _turns[project]:
        previous = project.run
        model.save(path)
        _remember(path, model)
        with project.writing() as db:
            write_results(db, run, [stored.id for stored in queries], predictions)
            write_state(db, "rendering", model.rendering.model_dump(mode="json"))
        # The model before stays, for a request that is about to load it.
        for old in path.parent.iterdir():
            if old.stem not in (run.id, previous and previous.id):
                old.unlink()
                _models.pop(old, None)
    return run


def _ids_of(chips: Sequence[Chip], among: Sequence[StoredChip]) -> list[int]:
    ids = {stored.for_model(): stored.id for stored in among}
    return [ids[chip] for chip in chips]


def _last_run(project: Project) -> Run:
    if (run := project.run) is None:
        raise ProjectError("There is no model yet. Press Classify first.")
    return run


def _model_path(project: Project, run_id: str) -> Path:
    return project.file(f"models/{run_id}.fsrs")


def _remember(path: Path, model: "FewShotClassifier") -> None:
    _models[path] = model
    for stale in list(_models)[:-_MODELS_KEPT]:
        _models.pop(stale, None)
