"""Soft labels for unlabelled chips, each decided by all the other chips."""

import torch
from torch import Tensor

from fsrs_core.nn.ridge import Extension

_ROUNDS, _EVENING_ROUNDS, _NEIGHBOURS = 6, 5, 8


def pseudo_labels(
    first: Tensor, extension: Extension, sharpness: float, smoothing: float, evening: float
) -> Tensor:
    """From a ridge head's first scores to probabilities, both (tasks, chips, classes).

    A chip's own label never feeds back into its score, so a wrong guess can't confirm itself.
    """
    graph = smoothing * _neighbour_graph(extension.similarities)
    scores = first
    for _ in range(_ROUNDS):
        scores = (scores + graph @ scores) / (1 + graph.sum(-1, keepdim=True))
        labels = _evened(sharpness * scores, evening)
        scores = first + extension.from_the_others(labels - 1 / first.shape[-1] - first)
    return labels


def _neighbour_graph(similarities: Tensor) -> Tensor:
    """Edges fade quickly with likeness, so a chip with no near neighbour is left alone."""
    chips = similarities.shape[-1]
    nearest = (similarities * (1 - torch.eye(chips))).topk(min(_NEIGHBOURS, chips))
    edges = torch.zeros_like(similarities).scatter(-1, nearest.indices, nearest.values.relu() ** 3)
    return edges + edges.mT


def _evened(logits: Tensor, evening: float) -> Tensor:
    """Probabilities whose class shares are evened out, but only as far as they look even already.

    That undoes a head's bias towards some classes, and leaves a batch of two classes as it is.
    """
    classes, probabilities = logits.shape[-1], logits.softmax(-1)
    present = torch.special.entr(probabilities.mean(1, keepdim=True)).sum(-1, keepdim=True).exp()
    strength = evening * ((present - 1) / (classes - 1)).clamp(0, 1) ** 2
    bias = torch.zeros_like(present)
    for _ in range(_EVENING_ROUNDS):
        bias = strength * (bias - (classes * probabilities.mean(1, keepdim=True) + 0.02).log())
        probabilities = (logits + bias).softmax(-1)
    return probabilities
