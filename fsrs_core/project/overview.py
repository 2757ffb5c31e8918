"""A project at a glance."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from fsrs_core.project.remarks import count_remarks
from fsrs_core.project.results import digest_inputs
from fsrs_core.project.store import Project


@dataclass(frozen=True)
class Overview:
    """What every view shows of a project.

    Attributes:
        classes: each one's name, colour, description and number of chips.
        support: how many chips a model would learn from, corrected queries included.
        remarks: how many files have each verdict in the intake report.
        credit: whose imagery it is, for an example.
        rendering: a key that changes whenever thumbnails would.
        run: the last `Run`, less its bulky fields.
        stale: whether chips, labels or settings have changed since that run.
    """

    id: str
    name: str
    revision: int
    classes: list[dict[str, Any]]
    support: int
    queries: int
    undo_steps: int
    remarks: dict[str, int]
    credit: str
    rendering: str
    rendering_text: str
    settings: dict[str, Any]
    run: dict[str, Any] | None
    stale: bool


def overview(project: Project) -> Overview:
    """Repeated calls are free until the project changes."""
    return _overview(project, project.revision)


@lru_cache(maxsize=16)
def _overview(project: Project, revision: int) -> Overview:
    chips, classes = project.chips(), project.classes()
    run, settings, rendering = project.run, project.settings, project.rendering
    counts = Counter(stored.training_label for stored in chips if stored.training_label)
    return Overview(
        id=project.id,
        name=project.name,
        revision=revision,
        classes=[vars(each) | {"chips": counts[each.name]} for each in classes],
        support=counts.total(),
        queries=sum(stored.role == "query" for stored in chips),
        undo_steps=project.undo_steps,
        remarks=count_remarks(project),
        credit=project.state("credit", ""),
        rendering=hashlib.sha256(repr(rendering).encode()).hexdigest()[:12],
        rendering_text=rendering.describe() if rendering else "",
        settings=settings.model_dump(mode="json"),
        run=run.model_dump(mode="json", exclude={"support", "inputs"}) if run else None,
        stale=run is not None
        and (run.settings != settings or run.inputs != digest_inputs(chips, classes)),
    )
