"""Support chips cut from a project's scene. Each is a file of its own, and outlives the scene."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from math import prod, sqrt
from typing import NamedTuple

from fsrs_core.imagery import Chip, PixelWindow, Remark, save_window
from fsrs_core.mapping.features import Features
from fsrs_core.mapping.grid import Size, window_around
from fsrs_core.mapping.labelling import chip_at, chips_from_features
from fsrs_core.progress import report
from fsrs_core.project.scenes import OpenScene, changing
from fsrs_core.project.store import CHIP_FILES


class Mark(NamedTuple):
    """A chip's id, its class at present, and its place in the scene."""

    id: int
    label: str
    window: PixelWindow


def list_marks(opened: OpenScene) -> list[Mark]:
    """Those that have not been removed, here or in another view."""
    windows = opened.settings.marks
    return [
        Mark(stored.id, str(stored.training_label), windows[stored.id])
        for stored in opened.project.chips("support")
        if stored.id in windows
    ]


def mark_point(opened: OpenScene, x: float, y: float, label: str) -> None:
    """Add the chip around a click."""
    size = opened.size
    add_marks(opened, [chip_at(opened.scene, x, y, size, label)], size)


def mark_features(
    opened: OpenScene, features: Features, field: str | None
) -> tuple[int, list[Remark]]:
    """Add the chips of labelled points or polygons. Returns their number, and what was skipped."""
    size = opened.size
    intake = chips_from_features(opened.scene, features, size, field)
    add_marks(opened, sorted(intake.chips, key=lambda chip: str(chip.label)), size)
    return len(intake.chips), intake.remarks


def take_back(opened: OpenScene, chip_id: int) -> None:
    """Remove a correction, and its class if that has no other chip: it would stop every fit."""
    project = opened.project
    label = project.chip(chip_id).training_label
    project.remove_chips([chip_id])
    if label and all(stored.training_label != label for stored in project.support()):
        project.remove_class(label)


def resize_marks(opened: OpenScene, size: Size) -> None:
    """Cut every chip again around its centre: a model learns best from chips of one size."""
    scene, old = opened.scene, [mark for mark in list_marks(opened) if mark.window[2:] != size]
    chips = [
        scene.chip(window_around(col + width / 2, row + height / 2, size, scene.size), label)
        for _, label, (col, row, width, height) in old
    ]
    add_marks(opened, chips, size, replacing=[mark.id for mark in old])


def add_marks(
    opened: OpenScene, chips: Sequence[Chip], size: Size, replacing: Sequence[int] = ()
) -> None:
    """Store labelled windows, each in place of any mark with the same window."""
    project = opened.project
    files = [project.file(f"{CHIP_FILES}/cut/{uuid.uuid4().hex[:12]}.tif") for _ in chips]
    try:
        for done, (chip, file) in enumerate(zip(chips, files, strict=True)):
            report("Cutting chips", done, len(chips))
            save_window(chip, file)
    except BaseException:
        for file in files:
            file.unlink(missing_ok=True)
        raise
    cut = [replace(chip, path=file, window=None) for chip, file in zip(chips, files, strict=True)]
    windows = [chip.window for chip in chips]
    with changing:
        marks = {mark.id: mark.window for mark in list_marks(opened)}
        taken = set(windows)
        replaced = {*replacing, *(chip_id for chip_id, window in marks.items() if window in taken)}
        ids = project.add_chips(cut, "support")
        opened.update(marks=marks | dict(zip(ids, windows, strict=True)), size=size)
        project.remove_chips(replaced)
        if cut and project.rendering is None:
            # Until the first fit settles one, thumbnails look as the scene does.
            look = opened.pyramid.rendering.model_dump(mode="json")
            project.set_state("rendering", look | {"chip_size": round(sqrt(prod(size)))})
