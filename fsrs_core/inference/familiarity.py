"""Whether a chip resembles any class at all."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fsrs_core.nn.prototypes import class_means

# Held-out chips meet a smaller support set than queries do, so fewer queries than this are flagged.
_FALSE_FLAGS = 0.11
_FEWEST_HELD_OUT = 4


def familiarity(queries: Tensor, support: Tensor, labels: Tensor) -> Tensor:
    """(tasks, chips): likeness to the nearest support chip and class mean, of unit embeddings."""
    means = F.normalize(class_means(support, labels, int(labels.max()) + 1), dim=-1)
    return ((queries @ support.mT).amax(-1) + (queries @ means.mT).amax(-1)) / 2


def threshold_for(held_out: Tensor) -> Tensor:
    """(tasks,) the familiarity that nearly all chips of the known classes reach.

    `held_out` is that of support chips, (tasks, chips), each left out; NaN for a class's only
    chip. While any class has only one, its other chips would be flagged, so the answer is -inf.
    """
    chips = held_out.shape[1]
    if chips < _FEWEST_HELD_OUT or held_out.isnan().any():
        return torch.full((len(held_out),), -torch.inf)
    # A new chip falls below the k-th lowest of n with probability k / (n + 1).
    rank = _FALSE_FLAGS * (chips + 1)
    lowest = held_out.quantile(max(rank - 1, 0) / (chips - 1), dim=1)
    return lowest - held_out.std(1) * max(1 - rank, 0)
