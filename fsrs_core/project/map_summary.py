"""A project's scene, marks, map and sample as plain values, for a page to draw."""

from collections import defaultdict
from contextlib import suppress
from math import ceil, isnan, sqrt
from typing import Any

import numpy as np
import shapely

from fsrs_core.errors import FsrsError
from fsrs_core.mapping.estimates import Estimate
from fsrs_core.mapping.grid import Grid
from fsrs_core.mapping.sampling import MapAccuracy, assess_map, labels_wanted
from fsrs_core.mapping.tiles import TILE
from fsrs_core.palette import UNFAMILIAR_COLOUR
from fsrs_core.project import maps
from fsrs_core.project.classifying import int8_is_worth_offering
from fsrs_core.project.marks import list_marks
from fsrs_core.project.scenes import FIRST_SIZE, OpenScene

Plain = dict[str, Any]
_MOST_CELLS_SHOWN = 4_000_000
_MOST_CELLS_A_SIDE = 16_000
_EXAMPLES = 3


def summarise(opened: OpenScene) -> Plain:
    """All but the tiles and the map's cells. A damaged map leaves the rest usable."""
    scene, pyramid, settings = opened.scene, opened.pyramid, opened.settings
    examples = defaultdict(list)
    for stored in opened.project.support():
        examples[stored.training_label].append(stored.id)
    summary: Plain = {
        "scene": {
            "id": opened.id,
            "name": scene.name,
            "size": scene.size,
            "pixel_size": scene.pixel_size,
            "crs": scene.crs and scene.crs.name,
            "is_example": opened.is_example,
            "rendering": pyramid.rendering.describe(),
            "tiles": {"key": pyramid.folder.name, "side": TILE, "top": pyramid.top},
        },
        "settings": settings.model_dump(exclude={"marks", "area", "size"}),
        "plan": _plan(opened),
        "area": _rings(opened.area),
        "marks": [mark._asdict() for mark in list_marks(opened)],
        "examples": {label: ids[:_EXAMPLES] for label, ids in examples.items()},
        "has_finished_map": bool(opened.project.state(f"map.{opened.id}")),
        "sample": _sample(opened),
    }
    with suppress(FsrsError):
        summary["map"] = _map(opened)
    return summary


def packed_cells(opened: OpenScene) -> bytes:
    """The map on show, as little-endian uint16.

    First rows, columns, and how many cells a side each stands for. Then for each cell its value,
    and its confidence in thousandths.
    """
    if (shown := maps.shown_map(opened)) is None:
        return bytes(6)
    cells = shown.cells
    step = ceil(
        max(sqrt(cells.labels.size / _MOST_CELLS_SHOWN), max(cells.grid.shape) / _MOST_CELLS_A_SIDE)
    )
    values, confidence = cells.values[::step, ::step], cells.confidence[::step, ::step]
    pairs = np.stack([values, np.nan_to_num(confidence * 1000).round()], axis=-1)
    return np.concatenate([[*values.shape, step], pairs.ravel()]).astype("<u2").tobytes()


def _plan(opened: OpenScene) -> Plain:
    """What pressing Map would do, or why it can't."""
    size = FIRST_SIZE
    try:
        size = opened.size
        grid = maps.chosen_grid(opened)
    except FsrsError as error:
        return {"size": size, "problem": str(error)}
    area, (rows, cols) = opened.area, grid.shape
    cells = ceil(area.area / (grid.stride.width * grid.stride.height)) if area else rows * cols
    # Once there is a map its windows' features are cached, and int8 would start again.
    is_first = not opened.project.state(f"map.{opened.id}")
    return {
        **_grid(grid),
        "cells": cells,
        "offer_int8": is_first and int8_is_worth_offering(opened.project, cells),
        "is_matched": not opened.settings.size and bool(opened.project.rendering),
    }


def _grid(grid: Grid) -> Plain:
    return {"size": grid.window_size, "stride": grid.stride}


def _rings(area: shapely.Geometry | None) -> list[list[list[float]]]:
    rings = shapely.get_rings(shapely.get_parts(shapely.simplify(area, 0.5)))
    return [shapely.get_coordinates(ring).round(1).tolist() for ring in rings]


def _map(opened: OpenScene) -> Plain | None:
    if (shown := maps.shown_map(opened)) is None:
        return None
    record, cells = shown.record, shown.cells
    total, pending = int(np.count_nonzero(cells.pixels)), int(cells.pending.sum())
    is_measured = not pending and not record.is_preview and not np.isnan(cells.hectares).any()
    amounts = cells.sum_by_value(cells.hectares if is_measured else cells.pixels)
    is_as_planned = False
    with suppress(FsrsError):
        is_as_planned = (cells.grid, record.area) == (
            maps.chosen_grid(opened),
            opened.settings.area,
        )
    colours = [*record.colours, UNFAMILIAR_COLOUR]
    return {
        **_grid(cells.grid),
        "id": record.id,
        "note": record.note,
        "is_preview": record.is_preview,
        "is_current": maps.is_current(opened, record),
        "is_as_planned": is_as_planned,
        "done": total - pending,
        "total": total,
        "legend": [
            {
                "name": name,
                "colour": colour,
                "share": amount / (amounts.sum() or 1),
                "hectares": amount if is_measured else None,
            }
            for name, colour, amount in zip(cells.legend, colours, amounts.tolist(), strict=True)
        ],
    }


def _sample(opened: OpenScene) -> Plain | None:
    """What the map says of each cell is left out, so that it can't sway the analyst."""
    if (stored := maps.load_sample(opened)) is None:
        return None
    sample = stored.sample
    return {
        "map": stored.map,
        "is_current": stored.map == opened.project.state(f"map.{opened.id}", {}).get("id"),
        "classes": list(stored.classes.items()),
        "cells": [cell.model_dump(include={"window", "true"}) for cell in sample.cells],
        "accuracy": None if labels_wanted(sample) else _accuracy(assess_map(sample)),
    }


def _accuracy(accuracy: MapAccuracy) -> Plain:
    def plain(estimate: Estimate) -> Plain | None:
        return None if isnan(estimate.value) else estimate._asdict()

    estimates = accuracy.estimates
    return {
        "unit": accuracy.unit,
        "overall": plain(estimates.overall),
        "left_out": list(accuracy.left_out.items()),
        "rows": [
            {
                "name": name,
                "mapped": accuracy.mapped_areas[index],
                "counts": estimates.counts[index].tolist(),
                "area": plain(estimates.areas[index]),
                "users": plain(estimates.users[index]),
                "producers": plain(estimates.producers[index]),
            }
            for index, name in enumerate(accuracy.names)
        ],
    }
