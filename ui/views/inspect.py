"""Inspect: browse the results, see why, correct them, and learn how good they are."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Body
from fastapi.responses import JSONResponse

from fsrs_core.explain import pictures
from fsrs_core.explain.kinds import CAM_KINDS, DEFAULT_KIND, OPACITY, require_one_of
from fsrs_core.explain.projection import Layout
from fsrs_core.project import Project, finding, inspecting, refit

from ..shell import JOBS, CurrentProject, Text, panel, start_job

router = APIRouter()

Ids = Annotated[list[int], Body(embed=True)]
Started = dict[str, str]
_MATCHES = 2000


def build() -> None:
    panel("inspect/view")


@router.get("/chips")
def chips(project: CurrentProject) -> JSONResponse:
    # Bare rows, sent as they are: there may be tens of thousands, after every label.
    return JSONResponse(inspecting.listing(project))


@router.get("/options")
def options() -> dict[str, Any]:
    return {"kinds": CAM_KINDS, "kind": DEFAULT_KIND, "opacity": OPACITY}


@router.get("/chips/{chip_id}/scores")
def scores(project: CurrentProject, chip_id: int) -> dict[str, Any]:
    shares, held_out = inspecting.scores(project, chip_id)
    return {"scores": list(shares.items()), "held_out": held_out}


@router.get("/chips/{chip_id}/cam")
def cam(
    project: CurrentProject,
    chip_id: int,
    label: str,
    kind: str = DEFAULT_KIND,
    branch: str | None = None,
    frozen: bool = False,
) -> dict[str, Any]:
    traced = inspecting.explanation(project, chip_id, frozen)
    heat = traced.heat(label, kind, branch)
    return {
        "heat": pictures.data_url(pictures.heat_layer(heat)),
        "probability": traced.probability(label),
    }


@router.get("/chips/{chip_id}/context")
def context(project: CurrentProject, chip_id: int) -> dict[str, Any]:
    traced = inspecting.explanation(project, chip_id)
    return {
        "nearest": inspecting.nearest_support(project, chip_id),
        "branches": traced.branches,
        "finetuned": traced.model.frozen is not None,
        "layers": [list(layer.shape) for layer in traced.layers],
    }


@router.get("/chips/{chip_id}/layers/{layer}")
def feature_maps(project: CurrentProject, chip_id: int, layer: int) -> dict[str, Any]:
    traced = inspecting.explanation(project, chip_id)
    require_one_of(range(1, len(traced.layers) + 1), layer, "layer")
    return {
        "components": pictures.data_url(pictures.chip_picture(traced.components(layer - 1))),
        "channels": [
            (number, pictures.data_url(pictures.channel_picture(channel)))
            for number, channel in traced.channels(layer - 1).items()
        ],
    }


@router.post("/label")
def label(project: CurrentProject, labels: Annotated[dict[int, str], Body(embed=True)]) -> None:
    """Only stores them, so that the analyst needn't wait: one refit can follow many labels."""
    project.correct(labels)


@router.post("/undo")
def undo(project: CurrentProject) -> list[int]:
    return project.undo()


@router.post("/keep")
def keep(project: CurrentProject, ids: Ids) -> None:
    inspecting.keep_labels(project, ids)


@router.post("/refit")
def update(project: CurrentProject) -> Started:
    return _brief_job(project, "refit", "Updating the predictions", lambda: refit(project).id)


@router.post("/review")
def review(project: CurrentProject) -> Started:
    return _brief_job(project, "review", "Choosing chips", lambda: inspecting.queue(project))


@router.get("/suspects")
def suspects(project: CurrentProject) -> list[tuple[int, str, float]]:
    return inspecting.suspects(project)


@router.post("/projection")
def projection(project: CurrentProject, layout: Annotated[Layout, Body(embed=True)]) -> Started:
    return _brief_job(
        project,
        "projection",
        "Drawing the projection",
        lambda: inspecting.projection(project, layout),
    )


@router.post("/accuracy")
def accuracy(project: CurrentProject) -> Started:
    return _brief_job(project, "accuracy", "Measuring accuracy", lambda: _accuracy(project))


@router.post("/find/text")
def find_text(project: CurrentProject, text: Text) -> Started:
    return _brief_job(
        project, "find", "Searching", lambda: finding.by_text(project, text)[:_MATCHES]
    )


@router.post("/find/themes")
def find_themes(project: CurrentProject) -> Started:
    return _brief_job(project, "find", "Looking through the chips", lambda: finding.themes(project))


@router.post("/find/like")
def find_like(project: CurrentProject, ids: Ids) -> Started:
    return _brief_job(
        project, "find", "Searching", lambda: finding.like_chips(project, ids)[:_MATCHES]
    )


@router.post("/find/names")
def find_by_names(
    project: CurrentProject, names: Annotated[list[str], Body(embed=True)]
) -> Started:
    for name in names:
        project.add_class(name)
    return _brief_job(project, "find", "Making a first pass", lambda: finding.first_pass(project))


def _brief_job(project: Project, kind: str, title: str, work: Callable[[], Any]) -> Started:
    """Start a job and give it a moment. Most are then done, and the page needn't wait to poll."""
    started = start_job(project, kind, title, work)
    next(job for job in JOBS.of(project.id) if job.id == started["job"]).finished.wait(0.8)
    return started


def _accuracy(project: Project) -> dict[str, Any] | None:
    if (found := inspecting.accuracy(project)) is None:
        return None
    measured, ids = found
    figures, cells = measured.figures, defaultdict(list)
    for chip_id, trial in zip(ids, measured.trials, strict=True):
        cells[trial.truth, trial.predicted].append(chip_id)
    shares = {"users": figures.users, "producers": figures.producers, "f1": figures.f1}
    return {
        "overall": figures.overall,
        "interval": figures.interval,
        "total": figures.total,
        "notes": measured.notes,
        "classes": figures.classes,
        "cells": [(*pair, members) for pair, members in cells.items()],
        **{
            name: [None if math.isnan(s) else s for s in row.tolist()]
            for name, row in shares.items()
        },
    }
