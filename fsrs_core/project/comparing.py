"""Scoring every method on a project's own labelled chips."""

from dataclasses import asdict
from typing import Any

from fsrs_core.project.classifying import check_classes
from fsrs_core.project.results import digest_inputs
from fsrs_core.project.store import Project


def compare_methods(project: Project, *, finetune: bool) -> None:
    """Cross-validate the methods, and keep their scores with the project."""
    check_classes(project)
    from fsrs_core.comparison import compare, left_out

    settings, inputs = project.settings, _inputs(project)
    scores = compare(
        [stored.for_model() for stored in project.support()],
        backbone=settings.backbone,
        rendering=settings.rendering,
        descriptions=project.descriptions(),
        finetune=finetune,
        seed=settings.seed,
        device=settings.device,
    )
    stored = {"scores": [asdict(score) for score in scores], "finetune": finetune, "inputs": inputs}
    project.set_state("comparison", stored | {"note": left_out(scores)})


def last_comparison(project: Project) -> dict[str, Any] | None:
    """The scores, best first, and whether they are `stale`."""
    stored = project.state("comparison")
    return stored and stored | {"stale": stored["inputs"] != _inputs(project)}


def _inputs(project: Project) -> list[str]:
    shared = project.settings.model_dump_json(include={"backbone", "rendering", "seed"})
    return [digest_inputs(project.support(), project.classes()), shared]
