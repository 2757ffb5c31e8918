"""The intake report: a verdict on every chip, and why."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from fsrs_core import progress
from fsrs_core.errors import ImageryError
from fsrs_core.imagery.chip import Chip
from fsrs_core.imagery.georeference import ground_resolution
from fsrs_core.imagery.handles import raster_of
from fsrs_core.imagery.intake import Remark
from fsrs_core.imagery.pixels import Pixels, decode_chip
from fsrs_core.imagery.raster import FileFault
from fsrs_core.imagery.reading import NODATA_NOTE, coverage_note, paint, scene_note
from fsrs_core.imagery.rendering import Rendering
from fsrs_core.imagery.sentinel2 import is_raised
from fsrs_core.imagery.settling import settle_rendering

_SIDE = 256
_UNLIKE_RESOLUTION = 1.8


class _Finding(NamedTuple):
    fault: str = ""
    doubts: Sequence[str] = ()
    picture: bytes | None = None
    resolution: float | None = None


def inspect_chips(
    chips: Sequence[Chip], rendering: Rendering | None = None, support: Sequence[Chip] = ()
) -> list[Remark]:
    """One remark for each chip, in order. Opens every file.

    Args:
        rendering: the model's; by default that of `support`, or else of `chips` themselves.
        support: the labelled chips, where `chips` are queries.
    """
    if rendering is None:
        try:
            rendering = settle_rendering(support or chips)
        except ImageryError:
            rendering = Rendering()  # Nothing can be read; each chip will say why.
    findings = []
    for done, chip in enumerate([*support, *chips]):
        progress.report("Checking chips", done, len(support) + len(chips))
        findings.append(_examine(chip, rendering))
    labelled = {found.picture: chip for chip, found in zip(support, findings, strict=False)}
    findings = findings[len(support) :]
    resolutions = [found.resolution for found in findings if found.resolution]
    usual = rendering.ground_resolution or (median(resolutions) if resolutions else None)
    twins: dict[bytes | None, list[Chip]] = defaultdict(list)
    for chip, found in zip(chips, findings, strict=True):
        twins[found.picture].append(chip)
    classes = {picture: {c.label: c for c in alike} for picture, alike in twins.items()}
    remarks = []
    for chip, found in zip(chips, findings, strict=True):
        if found.fault:
            remarks.append(Remark(chip.name, "skipped", found.fault))
            continue
        doubts = [
            *found.doubts,
            _resolution_note(found.resolution, usual),
            _twin_note(chip, twins[found.picture][0], classes[found.picture]),
        ]
        if known := labelled.get(found.picture):
            doubts.append(f"It is also a labelled chip ({known.name}), so it tests nothing.")
        reason = " ".join(filter(None, doubts))
        remarks.append(Remark(chip.name, "doubtful" if reason else "taken", reason))
    return remarks


def _examine(chip: Chip, rendering: Rendering) -> _Finding:
    try:
        with raster_of(chip) as raster:
            pixels = decode_chip(raster, chip.window, _SIDE)
            size = chip.window[2:] if chip.window else (raster.width, raster.height)
            resolution = ground_resolution(raster)
        picture = paint(pixels, rendering)
    except FileFault as fault:
        return _Finding(str(fault))
    if picture is None:
        return _Finding(NODATA_NOTE)
    doubts = [
        *picture.notes,
        _offset_note(pixels, rendering),
        coverage_note(picture.coverage),
        scene_note(*size, rendering),
    ]
    # Of the values, not the bytes: a copy in another format is the same picture.
    digest = hashlib.sha256(np.ascontiguousarray(pixels.values).data).digest()
    return _Finding("", doubts, digest, resolution)


def _offset_note(pixels: Pixels, rendering: Rendering) -> str:
    """Without the cirrus band, a raised chip can't be told from a bright one for certain."""
    if len(pixels.values) != 12 or rendering.band_count != 12 or rendering.is_raised:
        return ""
    if not (pixels.is_whole and rendering.units == "counts" and is_raised(pixels.sample(1024))):
        return ""
    return (
        "Its range starts near 1,000, above that of the others. If it is Sentinel-2 from 2022 on, "
        "with the +1000 offset, export all the chips alike."
    )


def _resolution_note(resolution: float | None, usual: float | None) -> str:
    if (
        not resolution
        or not usual
        or 1 / _UNLIKE_RESOLUTION < resolution / usual < _UNLIKE_RESOLUTION
    ):
        return ""
    own, common = (f"{float(f'{metres:.3g}'):,g} m" for metres in (resolution, usual))
    return f"Its ground resolution is {own} a pixel, where {common} is usual here."


def _twin_note(chip: Chip, first: Chip, classes: dict[str | None, Chip]) -> str:
    rival = next((c for label, c in classes.items() if label and label != chip.label), None)
    if chip.label and rival:
        return f'The same picture is in the class "{rival.label}" too ({rival.name}).'
    return "" if first is chip else f"It is the same picture as {first.name}."
