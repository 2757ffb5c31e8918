"""Accuracy assessment: a confusion matrix and the figures that are read off it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share. Unlike the normal one, it holds for few chips and near 100%."""
    low, high = binomtest(right, total).proportion_ci(method="wilson")
    return float(low), float(high)


@dataclass(frozen=True)
class Assessment:
    """Predictions set against known labels. Figures are shares, and NaN where undefined.

    Attributes:
        matrix: (classes, classes) counts; a row is a true class, a column a predicted one.
    """

    classes: list[str]
    matrix: NDArray[np.int64]

    @property
    def total(self) -> int:
        return int(self.matrix.sum())

    @property
    def overall(self) -> float:
        return int(self.matrix.trace()) / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `overall`."""
        return wilson_interval(int(self.matrix.trace()), self.total)

    @property
    def users(self) -> NDArray[np.float64]:
        """Of the chips given each label, the share that deserve it (precision)."""
        return self._right_out_of(self.matrix.sum(0))

    @property
    def producers(self) -> NDArray[np.float64]:
        """Of each class's chips, the share that were found (recall)."""
        return self._right_out_of(self.matrix.sum(1))

    @property
    def f1(self) -> NDArray[np.float64]:
        return 2 * self._right_out_of(self.matrix.sum(0) + self.matrix.sum(1))

    def _right_out_of(self, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        return self.matrix.diagonal() / np.where(counts > 0, counts, np.nan)


def assess(truth: Sequence[str], predicted: Sequence[str], classes: Sequence[str]) -> Assessment:
    """Count each pair of true and predicted label. There must be at least one."""
    index = {name: position for position, name in enumerate(classes)}
    matrix = np.zeros((len(classes), len(classes)), np.int64)
    for true, given in zip(truth, predicted, strict=True):
        matrix[index[true], index[given]] += 1
    return Assessment(list(classes), matrix)
