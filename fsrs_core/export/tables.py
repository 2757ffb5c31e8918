"""A map's areas and accuracy as tables."""

from typing import Any

import numpy as np
import pandas as pd

from fsrs_core.mapping.classmap import ClassMap
from fsrs_core.mapping.estimates import Estimate
from fsrs_core.mapping.sampling import MapAccuracy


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
