"""Class scores from the statistics of every band, the ones that the network never sees too."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.nn.prototypes import class_means, squared_distances

# Haze and sun angle move all bands together, so what they share counts for less.
_COMMON_DROPPED = 0.6
# In log units: classes that differ by less than this differ by chance.
_LEAST_SPREAD = 0.25


def fit_spectra(statistics: Tensor, labels: Tensor, classes: int) -> dict[str, Tensor]:
    """From (tasks, chips, 2 * bands) log means and deviations, NaN where a file lacks them."""
    shapes, known = _shapes(statistics)
    coverage = class_means(known, labels, classes)
    means = class_means(shapes, labels, classes) / coverage.clamp_min(1e-6)
    spread = (means.var(1, correction=0, keepdim=True).mean(-1, True) + _LEAST_SPREAD**2).sqrt()
    usable = (coverage > 0).all(1, keepdim=True)
    return {
        "spectra": means,
        "spectra_weight": usable * _trust(shapes, known, means, labels) / spread,
    }


def spectra_scores(state: dict[str, Tensor], statistics: Tensor) -> Tensor:
    """(tasks, chips, classes), centred; zero for a chip whose bands are unknown."""
    shapes, known = _shapes(statistics)
    distances = _distances(shapes, state["spectra"])
    return known * state["spectra_weight"] * (distances.mean(-1, keepdim=True) - distances)


def _trust(shapes: Tensor, known: Tensor, means: Tensor, labels: Tensor) -> Tensor:
    """1, falling to 0 where chips are no nearer to the rest of their class than to others."""
    sizes = labels.bincount()[labels, None]
    counted = known * (sizes > 1)
    distances, own = _distances(shapes, means), F.one_hot(labels)
    within = (counted * own * distances * sizes / (sizes - 1).clamp_min(1)).sum((1, 2), True)
    between = (counted * (1 - own) * distances).sum((1, 2), True) / (own.shape[1] - 1)
    return (2.5 * (1 - within / (between + 1e-9))).clamp(0, 1)


def _shapes(statistics: Tensor) -> tuple[Tensor, Tensor]:
    known = statistics.isfinite().all(-1, keepdim=True)
    halves = torch.where(known, statistics, 0).unflatten(-1, (2, -1))
    return (halves - _COMMON_DROPPED * halves.mean(-1, keepdim=True)).flatten(-2), known.float()


def _distances(shapes: Tensor, means: Tensor) -> Tensor:
    return (squared_distances(shapes, means) / shapes.shape[-1] + 1e-6).sqrt()
