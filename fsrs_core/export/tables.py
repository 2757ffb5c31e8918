"""A map's cells, areas and accuracy as tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fsrs_core.mapping.classmap import ClassMap
from fsrs_core.mapping.estimates import Estimate
from fsrs_core.mapping.sampling import MapAccuracy

_CELLS_AT_ONCE = 100_000


def cell_tables(class_map: ClassMap) -> Iterator[pd.DataFrame]:
    """A row for each mapped cell, in blocks. `row` and `col` are its place in the raster."""
    across, down = class_map.grid.edges()
    mapped, hectares = np.flatnonzero(class_map.labels), class_map.hectares
    for start in range(0, len(mapped) or 1, _CELLS_AT_ONCE):
        row, col = np.divmod(mapped[start : start + _CELLS_AT_ONCE], class_map.grid.shape[1])
        x, y = (across[col] + across[col + 1]) / 2, (down[row] + down[row + 1]) / 2
        lon, lat = class_map.scene.lon_lat(x, y)
        yield pd.DataFrame(
            {
                "row": row,
                "col": col,
                "label": np.array(class_map.classes, object)[class_map.labels[row, col] - 1],
                "confidence": class_map.confidence[row, col].astype(float).round(6),
                "status": np.where(class_map.unfamiliar[row, col], "unfamiliar", "ok"),
                "lon": lon.round(7),
                "lat": lat.round(7),
                "hectares": hectares[row, col].round(6),
            }
        )


def area_table(class_map: ClassMap) -> pd.DataFrame:
    """A row for each value of the map. Without a georeference, `percent` is of the pixels."""
    pixels = class_map.sum_by_value(class_map.pixels)
    hectares = class_map.sum_by_value(class_map.hectares)
    is_known = not np.isnan(hectares).any()
    amounts = hectares if is_known else pixels
    return pd.DataFrame(
        {
            "value": np.arange(len(pixels)) + 1,
            "class": class_map.legend,
            "cells": class_map.sum_by_value(),
            "pixels": pixels.astype(int),
            "hectares": hectares.round(4) if is_known else np.nan,
            "percent": (100 * amounts / (amounts.sum() or 1)).round(2),
        }
    )


def accuracy_table(accuracy: MapAccuracy) -> pd.DataFrame:
    """A row for each class, with its row of the error matrix, then one for the whole map."""
    estimates, unit = accuracy.estimates, accuracy.unit
    rows: list[dict[str, Any]] = [
        {
            "class": name,
            f"mapped_{unit}": accuracy.mapped_areas[index],
            **_columns(f"estimated_{unit}", estimates.areas[index]),
            **_columns("users_accuracy", estimates.users[index]),
            **_columns("producers_accuracy", estimates.producers[index]),
            **{
                f"truly_{true}": estimates.counts[index, at]
                for at, true in enumerate(accuracy.names)
            },
        }
        for index, name in enumerate(accuracy.names)
    ]
    rows += [
        {"class": name, f"mapped_{unit}": area, "note": "Not sampled: all by training chips."}
        for name, area in accuracy.left_out.items()
    ]
    rows.append({"class": "(whole map)", **_columns("overall_accuracy", estimates.overall)})
    return pd.DataFrame(rows).round(4)


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    suffixes = ("", "_standard_error", "_low95", "_high95")
    return {name + suffix: part for suffix, part in zip(suffixes, estimate, strict=True)}
