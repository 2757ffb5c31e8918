"""Searching a project's queries for chips to label. None of it needs a fitted model."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from fsrs_core.imagery import Rendering
from fsrs_core.project.database import ProjectError
from fsrs_core.project.records import Settings
from fsrs_core.project.store import Project

if TYPE_CHECKING:
    from fsrs_core.explain.search import ChipSearch, Match


class Found(NamedTuple):
    """A query chip, how well it matches, and the class that it is put forward for, if any."""

    id: int
    score: float
    label: str | None = None


def by_text(project: Project, text: str) -> list[Found]:
    search, ids = _search(project)
    return _unlabelled(project, _found(search.by_text(text), ids))


def themes(project: Project) -> list[tuple[str, int, int]]:
    """Words worth searching for, each with how many chips it fits and the id of the best."""
    search, ids = _search(project)
    return [(word, chips, ids[example.row]) for word, chips, example in search.themes()]


def like_chips(project: Project, examples: Sequence[int]) -> list[Found]:
    """If the examples are all of one class, the matches are put forward for it."""
    wanted = set(examples)
    stored = [each for each in project.chips() if each.id in wanted]
    if not stored:
        raise ProjectError("Label a chip or two first, to have something to compare with.")
    labels = {each.training_label for each in stored}
    search, ids = _search(project)
    matches = search.like([each.for_model() for each in stored])
    found = _found(matches, ids, labels.pop() if len(labels) == 1 else None)
    return _unlabelled(project, [each for each in found if each.id not in wanted])


def first_pass(project: Project) -> list[Found]:
    """A class for every query from the classes' names and descriptions alone, the surest first."""
    descriptions = {each.name: each.description for each in project.classes()}
    search, ids = _search(project)
    guess = search.zero_shot(list(descriptions), descriptions)
    found = map(Found, ids, guess.confidence.tolist(), guess.labels)
    ranked = sorted((each for each in found if each.label), key=lambda each: -each.score)
    return _unlabelled(project, ranked)


def _found(matches: "Sequence[Match]", ids: Sequence[int], label: str | None = None) -> list[Found]:
    return [Found(ids[match.row], match.score, label) for match in matches]


def _unlabelled(project: Project, found: list[Found]) -> list[Found]:
    labelled = {stored.id for stored in project.support()}
    return [each for each in found if each.id not in labelled]


def _search(project: Project) -> "tuple[ChipSearch, tuple[int, ...]]":
    ids = tuple(stored.id for stored in project.chips("query"))
    if not ids:
        raise ProjectError("There is nothing to search yet. Add chips to classify, under Chips.")
    return _embedded(project, ids, project.settings, project.rendering), ids


@lru_cache(maxsize=1)
def _embedded(
    project: Project, ids: tuple[int, ...], settings: Settings, rendering: Rendering | None
) -> "ChipSearch":
    from fsrs_core.explain.search import ChipSearch

    by_id = {stored.id: stored.for_model() for stored in project.chips("query")}
    return ChipSearch(
        [by_id[chip_id] for chip_id in ids],
        backbone=settings.backbone,
        rendering=rendering or settings.rendering,
        device=settings.device,
        precision=settings.precision,
    )
