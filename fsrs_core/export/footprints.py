"""Chip predictions as the outlines of the chips on the ground."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from fsrs_core.errors import FsrsError
from fsrs_core.export.vectors import check_vector_format, write_shapes
from fsrs_core.imagery import footprint
from fsrs_core.mapping.scene import WGS84
from fsrs_core.progress import report
from fsrs_core.storage import StrPath

if TYPE_CHECKING:
    from fsrs_core.inference.predictions import Predictions


def write_footprints(predictions: "Predictions", path: StrPath) -> int:
    """Write a `.gpkg` or `.geojson` in WGS 84, with the CSV's columns.

    Chips with no georeference are left out. Returns how many were written.
    """
    check_vector_format(path)
    outlines = {}
    placed = np.flatnonzero(np.isfinite(predictions.lon)).tolist()
    for done, row in enumerate(placed):
        report("Outlining chips", done, len(placed))
        if corners := footprint(predictions.chips[row]):
            outlines[row] = corners
    if not outlines:
        raise FsrsError(
            "No chip is georeferenced, so there are no footprints. Export the CSV instead."
        )
    table = predictions.to_frame().iloc[list(outlines)]
    columns = {name: table[name].to_numpy() for name in table}
    for name in ("file", "label", "status", "source", "note"):
        columns[name] = table[name].to_numpy(object, na_value=None)
    write_shapes(path, "chips", shapely.polygons(list(outlines.values())), WGS84, columns)
    return len(outlines)
