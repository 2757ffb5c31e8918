"""Ridge regression from features to class scores, read as a Gaussian process."""

import torch
from torch import Tensor


class Ridge:
    """Fits to fixed inputs, (tasks, rows, dim), with a unit prior on the weights."""

    def __init__(self, inputs: Tensor, noise: float) -> None:
        self._inputs = inputs
        self._factor = _cholesky(inputs @ inputs.mT, noise)

    def surprise(self, targets: Tensor) -> Tensor:
        """(tasks, rows, columns), whitened: half its square is the negative log likelihood."""
        return torch.linalg.solve_triangular(self._factor, targets, upper=False)

    def weights(self, targets: Tensor) -> Tensor:
        """(tasks, rows, columns) -> (tasks, dim, columns)."""
        return self._inputs.mT @ torch.cholesky_solve(targets, self._factor)

    def extended(self, inputs: Tensor, noise: float) -> "Extension":
        """Further rows, whose targets are still to come."""
        overlap = self._inputs @ inputs.mT
        similarities, explained = inputs @ inputs.mT, self.surprise(overlap)
        factor = _cholesky(similarities - explained.mT @ explained, noise)
        return Extension(self, inputs, overlap, similarities, torch.cholesky_inverse(factor))


class Extension:
    """More rows on top of a fitted `Ridge`. A residual is a target less that fit's prediction.

    Attributes:
        similarities: (tasks, rows, rows) the dot products of the new rows.
    """

    def __init__(
        self, first: Ridge, inputs: Tensor, overlap: Tensor, similarities: Tensor, precision: Tensor
    ) -> None:
        self.similarities = similarities
        self._first, self._inputs, self._overlap = first, inputs, overlap
        self._precision = precision

    def from_the_others(self, residuals: Tensor) -> Tensor:
        """Each row's residual as predicted with that row left out."""
        own = self._precision.diagonal(dim1=-2, dim2=-1)[..., None]
        return residuals - self._precision @ residuals / own

    def weights(self, residuals: Tensor) -> Tensor:
        """(tasks, dim, columns), to add to the first fit's."""
        dual = self._precision @ residuals
        return self._inputs.mT @ dual - self._first.weights(self._overlap @ dual)


def compressed(*blocks: Tensor) -> tuple[Tensor, ...]:
    """The same regression in no more rows than the blocks have columns, so cost stays linear."""
    widths = [block.shape[-1] for block in blocks]
    if blocks[0].shape[-2] <= sum(widths):
        return blocks
    return tuple(torch.linalg.qr(torch.cat(blocks, -1), mode="r").R.split(widths, -1))


def _cholesky(covariance: Tensor, noise: float) -> Tensor:
    return torch.linalg.cholesky(covariance + noise * torch.eye(covariance.shape[-1]))
