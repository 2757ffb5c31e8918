"""Looking into a project's results. Chips go by id here, and costly answers are kept a while."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fsrs_core.explain.projection import Layout, name_lines
from fsrs_core.explain.review import suspect_labels
from fsrs_core.explain.truth import known_classes
from fsrs_core.imagery import Chip
from fsrs_core.project.classifying import load_model
from fsrs_core.project.database import ProjectError
from fsrs_core.project.results import Results, load_results
from fsrs_core.project.store import Project

if TYPE_CHECKING:
    from fsrs_core.classifier import FewShotClassifier
    from fsrs_core.explain.accuracy import ModelAccuracy
    from fsrs_core.explain.explanation import Explanation
    from fsrs_core.explain.overview import Overview

_KEPT_LABELS = "inspect.kept"
# A page asks for several maps of a chip at once, and one pass through the network serves them all.
_tracing = threading.Lock()


class Listed(NamedTuple):
    """A chip as it stands.

    Attributes:
        state: `support`, `analyst`, `waiting` (added since the last run), or the model's status.
        truth: a query's known class, if it is one of the model's.
    """

    id: int
    name: str
    state: str
    label: str | None
    confidence: float | None = None
    truth: str | None = None
    note: str = ""


def listing(project: Project) -> list[Listed]:
    """Every chip, with the label that it has now."""
    found: dict[int, tuple[str, str | None, float | None, str | None, str]] = {}
    if results := load_results(project):
        said = results.predictions
        shares = [None if np.isnan(p) else round(p, 4) for p in said.confidence.tolist()]
        columns = (said.status, said.labels, shares, known_classes(said), said.notes)
        found = dict(zip(results.ids, zip(*columns, strict=True), strict=True))
    chips = []
    for stored in project.chips():
        chip = Listed(stored.id, stored.chip.name, *found.get(stored.id, ("waiting", None)))
        if label := stored.training_label:
            state = "support" if stored.role == "support" else "analyst"
            chip = chip._replace(state=state, label=label, confidence=None)
        chips.append(chip)
    return chips


def scores(project: Project, chip_id: int) -> tuple[dict[str, float], bool]:
    """A chip's probabilities, highest first, and whether they come from holding it out.

    A model's opinion of a chip that it learnt from says nothing, so that chip is held out.
    """
    results = results_of(project)
    held_out = chip_id in results.run.support
    if held_out:
        model, results = _in_step(project)
        held_out = chip_id in results.run.support
    if held_out:
        shares = model.support.held_out[results.run.support.index(chip_id)].numpy()
    elif chip_id in results.ids:
        shares = results.predictions.probabilities[results.ids.index(chip_id)]
    else:
        return {}, False
    order = np.argsort(-shares, kind="stable")
    named = {results.run.classes[i]: float(shares[i]) for i in order if np.isfinite(shares[i])}
    return named, held_out


def explanation(project: Project, chip_id: int, frozen: bool = False) -> "Explanation":
    """The chip traced through the project's model or, if `frozen`, the one before fine-tuning."""
    with _tracing:
        run = results_of(project).run
        return _explanation(project, project.chip(chip_id).chip, frozen, (run.id, *run.classes))


def nearest_support(project: Project, chip_id: int, count: int = 5) -> list[tuple[int, float]]:
    """The ids of the other labelled chips most like this one, each with its cosine."""
    while True:
        ids = results_of(project).run.support
        nearest = explanation(project, chip_id).nearest_support(count + 1)
        if ids == results_of(project).run.support:
            others = [(ids[row], cosine) for _, row, cosine in nearest if ids[row] != chip_id]
            return others[:count]


def queue(project: Project) -> list[int]:
    """The ids of the chips most worth labelling, best first."""
    overview, results = _overview(project, project.revision)
    return [results.ids[row] for row in overview.queue()]


def suspects(project: Project) -> list[tuple[int, str, float]]:
    """Labelled chips that look like another class: id, that class, and its probability."""
    model, results = _in_step(project)
    kept, support = project.state(_KEPT_LABELS, []), model.support
    return [
        (results.run.support[row], model.classes[likelier], probability)
        for row, likelier, probability in suspect_labels(
            support.held_out.numpy(), support.labels.numpy()
        )
        if results.run.support[row] not in kept
    ]


def keep_labels(project: Project, ids: Sequence[int]) -> None:
    """The analyst has looked at these chips again, and stands by their labels."""
    project.set_state(_KEPT_LABELS, sorted({*project.state(_KEPT_LABELS, []), *ids}))


class Plane(NamedTuple):
    """Each chip's id with its place; each class with its prototype's place and its name's line."""

    chips: list[tuple[int, float, float]]
    prototypes: list[tuple[str, float, float, int]]


def projection(project: Project, layout: Layout) -> Plane:
    return _projection(project, project.revision, layout)


def accuracy(project: Project) -> "tuple[ModelAccuracy, list[int]] | None":
    """The assessment, and the id of each of its trials' chips."""
    from fsrs_core.explain.accuracy import assess_model

    model, results = _in_step(project)
    if (found := assess_model(model, results.predictions)) is None:
        return None
    ids = results.ids if found.basis == "queries" else results.run.support
    return found, [ids[trial.row] for trial in found.trials]


def results_of(project: Project) -> Results:
    if (results := load_results(project)) is None:
        raise ProjectError("There are no results yet. Press Classify first.")
    return results


def _in_step(project: Project) -> "tuple[FewShotClassifier, Results]":
    """The model and the results of one and the same run, though refits may be going on."""
    while True:
        results, model = results_of(project), load_model(project)
        if project.run == results.run:
            return model, results


@lru_cache(maxsize=4)
def _explanation(project: Project, chip: Chip, frozen: bool, _run: object) -> "Explanation":
    from fsrs_core.explain.explanation import explain

    model = load_model(project)
    return explain((frozen and model.frozen) or model, chip)


@lru_cache(maxsize=1)
def _overview(project: Project, _revision: int) -> "tuple[Overview, Results]":
    from fsrs_core.explain.overview import Overview

    model, results = _in_step(project)
    return Overview.of(model, results.predictions), results


@lru_cache(maxsize=4)
def _projection(project: Project, revision: int, layout: Layout) -> Plane:
    overview, results = _overview(project, revision)
    plane, classes = overview.project(layout), results.run.classes
    support, queries, prototypes = (points.astype(float).round(5).tolist() for points in plane)
    named = zip(classes, prototypes, name_lines(plane.prototypes, classes), strict=True)
    ids = [*results.run.support, *(results.ids[row] for row in overview.rows)]
    return Plane(
        [(chip_id, x, y) for chip_id, (x, y) in zip(ids, support + queries, strict=True)],
        [(name, x, y, line) for name, (x, y), line in named],
    )
