"""CLTP-ML's feature decoder and its attention module, ECSAM. Untrained, they change only scale."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fsrs_core.nn.dual_branches import zeroed


class FeatureDecoder(nn.Module):
    """Lets each position of a map read the class texts (section 1.3, eq. 9 to 11)."""

    def __init__(self, width: int, text_dim: int, dim: int, heads: int) -> None:
        super().__init__()
        self.image_in = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, dim))
        self.text_in = nn.Sequential(nn.LayerNorm(text_dim), nn.Linear(text_dim, dim))
        self.norm = nn.LayerNorm(dim)
        self.self_attention = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.cross_attention = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.image_out = zeroed(nn.Linear(dim, width))

    def questions(self, tokens: Tensor) -> Tensor:
        """(chips, positions, width) -> (chips, positions, dim): the part that needs no text."""
        projected = self.image_in(tokens)
        normed = self.norm(projected)
        return projected + self.self_attention(normed, normed, normed, need_weights=False)[0]

    def forward(self, questions: Tensor, text: Tensor, labels: Tensor | None) -> Tensor:
        """What to add to each position: (tasks, chips, positions, width).

        Args:
            questions: (tasks, chips, positions, dim).
            text: (tasks, classes, text dim).
            labels: (chips,) if each chip is to read only its own class's text.
        """
        keys, closed = self.text_in(text), None
        if labels is not None:
            closed = F.one_hot(labels.repeat_interleave(questions.shape[2]), text.shape[1]) == 0
        answers, _ = self.cross_attention(
            questions.flatten(1, 2), keys, keys, attn_mask=closed, need_weights=False
        )
        return self.image_out(questions + answers.view_as(questions))


class Ecsam(nn.Module):
    """Channel attention by a 1-D convolution, then spatial attention."""

    def __init__(self, width: int) -> None:
        super().__init__()
        kernel = int((math.log2(width) + 1) / 2) | 1  # ECA-Net's rule
        self.across_channels = zeroed(nn.Conv1d(1, 1, kernel, padding="same", bias=False))
        self.across_positions = zeroed(nn.Conv2d(2, 1, 7, padding="same", bias=False))

    def forward(self, grids: Tensor) -> Tensor:
        """(chips, rows, columns, width), with the channels last."""
        pooled = grids.amax((1, 2)) + grids.mean((1, 2))
        grids = grids * self.across_channels(pooled[:, None]).sigmoid()[:, None]
        summary = torch.stack([grids.amax(3), grids.mean(3)], 1)
        return grids * self.across_positions(summary).sigmoid().permute(0, 2, 3, 1)
