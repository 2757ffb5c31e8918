"""Contrastive losses. Each is a mean over its anchors, so that it doesn't grow with the batch."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.nn.neck import shrunk

# Both losses over positions cost the square of their number. The papers' maps are this small.
_ALIGNED_SIDE = 5
_MOST_ANCHORS = 64


def supervised_contrast(similarities: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Pull each view towards the other views of its class (Khosla et al. 2020).

    Args:
        similarities: (views, views).
        labels: (views,), where every class occurs at least twice.
    """
    itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    positives = (labels[:, None] == labels) & ~itself
    log_shares = (similarities / temperature).masked_fill(itself, -torch.inf).log_softmax(1)
    return -(log_shares.masked_fill(~positives, 0).sum(1) / positives.sum(1)).mean()


def projector(inputs: int, hidden: int = 640, outputs: int = 128) -> nn.Module:
    """The two-layer head whose output a global contrast is computed on."""
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class AlignedSimilarity(nn.Module):
    """How alike two feature maps are, once attention has lined each up with the other.

    Args:
        shared: one projection with a ReLU gives query, key and value, and the two directions are
            averaged (DCN, eq. 12 to 15). Otherwise each has its own linear projection, and the
            directions are summed (CLTP-ML, eq. 3 to 5; Ouali et al. 2021, which CS²TFSL cites).
        cosine: if not, positions are compared by their dot product over `dim` (CLTP-ML).
    """

    def __init__(self, width: int, dim: int = 128, *, shared: bool, cosine: bool = True) -> None:
        super().__init__()
        self.shared, self.cosine = shared, cosine
        self.project = nn.Linear(width, dim if shared else 3 * dim)

    def forward(self, maps: Tensor) -> Tensor:
        """(views, width, rows, columns) -> (views, views)."""
        projected = self.project(shrunk(maps, _ALIGNED_SIDE).flatten(2).mT)
        query, key, value = (projected.relu(),) * 3 if self.shared else projected.chunk(3, -1)
        # aligned[a, b] is a's values, laid out on b's positions.
        scores = torch.einsum("bqd,akd->abqk", query * query.shape[-1] ** -0.5, key)
        aligned = (scores.softmax(-1).flatten(1, 2) @ value).unflatten(1, scores.shape[1:3])
        if self.cosine:
            lengths = torch.linalg.vector_norm(aligned, dim=-1).clamp_min(1e-6)
            one_way = ((aligned * F.normalize(value, dim=-1)).sum(-1) / lengths).mean(-1)
        else:
            one_way = (aligned * value).mean((2, 3))
        return (one_way + one_way.T) / (2 if self.shared else 1)


def position_contrast(anchors: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """InfoNCE between the positions of two views of each chip (SSMR, eq. 1).

    Each position of a chip's other view is a positive in turn, against every position of every
    other chip. Similarity is minus the squared distance between unit vectors. Of a large map,
    evenly spaced positions serve as anchors.

    Args:
        anchors, targets: (chips, positions, dim). They may differ in their number of positions.
    """
    anchors = anchors[:, :: -(-anchors.shape[1] // _MOST_ANCHORS)]
    anchors, targets = F.normalize(anchors, dim=-1), F.normalize(targets, dim=-1)
    # -|a - t|² is 2 a·t - 2, and the constant cancels.
    scores = torch.einsum("apd,bqd->abpq", anchors * (2 / temperature), targets)
    same = torch.eye(len(anchors), dtype=torch.bool, device=anchors.device)
    negatives = scores.logsumexp(3).masked_fill(same[..., None], -torch.inf).logsumexp(1)
    positives = scores.diagonal().permute(2, 0, 1)
    return F.softplus(negatives[..., None] - positives).mean()
