"""Trying a choice of bands and stretch on a project's chips, and adopting it."""

from collections.abc import Sequence
from typing import NamedTuple

from fsrs_core import imagery
from fsrs_core.imagery import Rendering, RenderingOptions
from fsrs_core.project.records import Role, StoredChip
from fsrs_core.project.remarks import judge_again, update_remarks
from fsrs_core.project.state import write_state
from fsrs_core.project.store import Project

_CHIPS_SHOWN = 7
_SIDE = 224


class Sample(NamedTuple):
    """A chip as a model would see it: a JPEG or, where it would see nothing, the reason."""

    stored: StoredChip
    picture: bytes | None
    note: str


def preview(project: Project, options: RenderingOptions) -> tuple[Rendering, list[Sample]]:
    """What the options come to, shown on a few support chips and a few queries."""
    rendering = _settle(project, options)
    roles: tuple[Role, ...] = ("support", "query")
    shown = [stored for role in roles for stored in _spread(project.chips(role))]
    return rendering, [_sample(stored, rendering) for stored in shown]


def adopt(project: Project, options: RenderingOptions) -> None:
    """Use the options for thumbnails and the intake report now, and for the next model."""
    rendering = _settle(project, options)
    support = project.chips("support")
    revised = judge_again(support, rendering)
    revised |= judge_again(project.chips("query"), rendering, [stored.chip for stored in support])
    project.update_settings(rendering=options)
    with project.writing() as db:
        write_state(db, "rendering", rendering.model_dump(mode="json"))
        update_remarks(db, revised)


def _settle(project: Project, options: RenderingOptions) -> Rendering:
    chips = project.support() or project.chips()
    return imagery.settle_rendering([stored.for_model() for stored in chips], options)


def _spread(chips: Sequence[StoredChip]) -> list[StoredChip]:
    shown = min(len(chips), _CHIPS_SHOWN)
    return [chips[place * len(chips) // shown] for place in range(shown)]


def _sample(stored: StoredChip, rendering: Rendering) -> Sample:
    reading = imagery.read_chip(stored.chip, rendering, _SIDE)
    usable = reading.status == "ok"
    picture = imagery.thumbnail(stored.chip, rendering, _SIDE) if usable else None
    return Sample(stored, picture, reading.note)
