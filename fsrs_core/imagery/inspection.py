"""The intake report: a verdict on every chip, and why."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from fsrs_core import progress
from fsrs_core.errors import ImageryError
from fsrs_core.imagery import sentinel2
from fsrs_core.imagery.chip import Chip
from fsrs_core.imagery.georeference import ground_resolution
from fsrs_core.imagery.handles import raster_of
from fsrs_core.imagery.intake import Remark, Verdict
from fsrs_core.imagery.pixels import Pixels, decode_chip
from fsrs_core.imagery.raster import FileFault
from fsrs_core.imagery.reading import NODATA_NOTE, SCENE_SIDE, coverage_note, paint, scene_note
from fsrs_core.imagery.rendering import Rendering
from fsrs_core.imagery.settling import settle_rendering
from fsrs_core.imagery.stretch import finite

_SIDE = 256
_LARGE_CHIP_SIDE = 700
_UNLIKE_RESOLUTION = 1.8
_UNLIKE_RANGE = 15


class _Finding(NamedTuple):
    fault: str = ""
    doubts: Sequence[str] = ()
    picture: bytes | None = None
    resolution: float | None = None
    peak: float | None = None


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
    resolution = rendering.ground_resolution or _median(found.resolution for found in findings)
    peak = _median(found.peak for found in findings[: len(support) or None])
    pairs = list(zip(chips, findings[len(support) :], strict=True))
    # For each picture, its first chip in each class.
    twins: dict[bytes | None, dict[str | None, Chip]] = defaultdict(dict)
    for chip, found in pairs:
        twins[found.picture].setdefault(chip.label, chip)
    remarks = []
    for chip, found in pairs:
        doubts = [
            *found.doubts,
            _range_note(found.peak, peak),
            _resolution_note(found.resolution, resolution),
            _twin_note(chip, twins[found.picture], labelled.get(found.picture)),
        ]
        reason = found.fault or " ".join(filter(None, doubts))
        verdict: Verdict = "skipped" if found.fault else "doubtful" if reason else "taken"
        remarks.append(Remark(chip.name, verdict, reason))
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
        scene_note(*size, min(SCENE_SIDE, max(_LARGE_CHIP_SIDE, 3 * rendering.chip_size))),
    ]
    # Of the values, not the bytes: a copy in another format is the same picture.
    digest = hashlib.sha256(np.ascontiguousarray(pixels.values).data).digest()
    peak = None
    if rendering.units != "8-bit" and picture.conversion.is_comparable:
        values = np.abs(finite(pixels.sample(256)))
        peak = float(np.percentile(values, 99)) * picture.conversion.gain
    return _Finding("", doubts, digest, resolution, peak)


def _offset_note(pixels: Pixels, rendering: Rendering) -> str:
    """Without the cirrus band, a raised chip can't be told from a bright one for certain."""
    if not (len(pixels.values) == rendering.band_count == 12 and pixels.is_whole):
        return ""
    sample = pixels.sample(1024)
    if rendering.is_raised and np.mean(sample < 0.9 * sentinel2.OFFSET) > 0.01:
        difference = "below 1,000, unlike"
    elif not rendering.is_raised and sentinel2.is_raised(sample):
        difference = "above 1,000, unlike"
    else:
        return ""
    return (
        f"Its range starts {difference} that of other chips. If Sentinel-2 with and without the "
        "+1000 offset of 2022 on are mixed, export them all alike."
    )


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return median(known) if known else None


def _range_note(peak: float | None, usual: float | None) -> str:
    if not peak or not usual or 1 / _UNLIKE_RANGE < peak / usual < _UNLIKE_RANGE:
        return ""
    return f"Its range reaches {_rounded(peak)}, where {_rounded(usual)} is usual here."


def _resolution_note(own: float | None, usual: float | None) -> str:
    if not own or not usual or 1 / _UNLIKE_RESOLUTION < own / usual < _UNLIKE_RESOLUTION:
        return ""
    return f"Its ground resolution is {_rounded(own)} m, where {_rounded(usual)} m is usual here."


def _rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def _twin_note(chip: Chip, twins: dict[str | None, Chip], labelled: Chip | None) -> str:
    if labelled:
        return f'It is also a labelled chip of "{labelled.label}" ({labelled.name}).'
    rival = next((twin for label, twin in twins.items() if label and label != chip.label), None)
    if rival:
        return f'The same picture is in the class "{rival.label}" too ({rival.name}).'
    first = twins[chip.label]
    return "" if first is chip else f"It is the same picture as {first.name}."
