"""Accuracy and area of a map, estimated from a stratified random sample of its cells.

This is the area-weighted estimator of Olofsson et al. (2014), with the map's classes as strata.
Where cells differ in area, as at a scene's edge, each counts by its area within its stratum.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_Z = 1.959964


class Estimate(NamedTuple):
    """A figure, its standard error and its 95% interval. All NaN where the sample can't tell."""

    value: float
    error: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(*(part * factor for part in self))


@dataclass(frozen=True)
class Estimates:
    """Accuracies are shares; areas are in the unit of the strata's.

    Attributes:
        counts: (classes, classes) sample cells; a row is a mapped class, a column a true one.
        shares: the same as estimated shares of the whole area.
    """

    counts: NDArray[np.int64]
    shares: NDArray[np.float64]
    overall: Estimate
    users: list[Estimate]
    producers: list[Estimate]
    areas: list[Estimate]


def estimate(
    mapped_areas: NDArray[np.float64],
    mapped: NDArray[np.integer],
    true: NDArray[np.integer],
    cell_areas: NDArray[np.float64],
) -> Estimates:
    """Weigh each stratum's sample by the stratum's area.

    Args:
        mapped_areas: (classes,) the area that the map gives each class. Each class that has any
            needs a sample cell, and two for its variance to count.
        mapped, true: (sample,) class indices.
        cell_areas: (sample,).
    """
    classes = len(mapped_areas)
    sampled_areas = np.bincount(mapped, cell_areas, classes)
    weights = cell_areas / sampled_areas[mapped] * mapped_areas[mapped] / mapped_areas.sum()
    counts, shares = np.zeros((classes, classes), np.int64), np.zeros((classes, classes))
    np.add.at(counts, (mapped, true), 1)
    np.add.at(shares, (mapped, true), weights)
    right, everywhere = mapped == true, np.ones(len(mapped), bool)

    def share(part: NDArray[np.bool_], whole: NDArray[np.bool_]) -> Estimate:
        return _ratio(part & whole, whole, weights, mapped)

    return Estimates(
        counts,
        shares,
        overall=share(right, everywhere),
        users=[share(right, mapped == index) for index in range(classes)],
        producers=[share(right, true == index) for index in range(classes)],
        areas=[
            share(true == index, everywhere).scaled(mapped_areas.sum()) for index in range(classes)
        ],
    )


def _ratio(
    part: NDArray[np.bool_],
    whole: NDArray[np.bool_],
    weights: NDArray[np.float64],
    strata: NDArray[np.integer],
) -> Estimate:
    """The share of `whole`'s area that is `part`, with its variance by linearisation."""
    if not whole.any():
        return Estimate(*[float("nan")] * 4)
    total = weights[whole].sum()
    value = min(weights[part].sum() / total, 1)
    residuals = (part - value * whole) / total
    sizes = np.bincount(strata)[strata]
    means = np.bincount(strata, weights * residuals)[strata] / np.bincount(strata, weights)[strata]
    variance = np.sum((weights * (residuals - means)) ** 2 * sizes / np.maximum(sizes - 1, 1))
    # The usual interval, of 1.96 standard errors, has no width when every cell was right, and is
    # too narrow near there. Wilson's, for a sample as informative as this one, holds throughout.
    plain_size = total**2 / np.sum(weights[whole] ** 2)
    size = value * (1 - value) / variance if variance > 1e-12 else plain_size
    centre = (value + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    reach = _Z * np.sqrt(value * (1 - value) / size + (_Z / (2 * size)) ** 2) / (1 + _Z**2 / size)
    return Estimate(
        float(value), float(variance**0.5), max(centre - reach, 0), min(centre + reach, 1)
    )
