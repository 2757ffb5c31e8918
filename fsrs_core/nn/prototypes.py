"""Class means, and the two ways of comparing a chip with them."""

from torch import Tensor
from torch.nn import functional as F


def class_means(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    """(..., chips, dim) and (chips,) -> (..., classes, dim). Classes may be uneven."""
    members = F.one_hot(labels, classes).T.to(features)
    return (members / members.sum(1, keepdim=True)) @ features


def squared_distances(queries: Tensor, centres: Tensor) -> Tensor:
    """(..., chips, dim) and (..., classes, dim) -> (..., chips, classes)."""
    lengths = queries.norm(dim=-1, keepdim=True) ** 2 + centres.square().sum(-1).unsqueeze(-2)
    return (lengths - 2 * (centres @ queries.mT).mT).clamp_min(0)


def cosines(queries: Tensor, centres: Tensor) -> Tensor:
    """(..., chips, dim) and (..., classes, dim) -> (..., chips, classes)."""
    return F.normalize(queries, dim=-1) @ F.normalize(centres, dim=-1).mT
