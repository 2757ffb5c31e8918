"""A model's support chips, its queries and its prototypes, in one space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from fsrs_core.classifier import FewShotClassifier
from fsrs_core.explain.projection import Layout, Vectors, project
from fsrs_core.explain.review import BATCH, review_queue
from fsrs_core.imagery import Chip
from fsrs_core.inference.predictions import Predictions


class Projection(NamedTuple):
    """Points in the unit square: (support chips, 2), (`Overview.rows`, 2) and (classes, 2)."""

    support: Vectors
    queries: Vectors
    prototypes: Vectors


@dataclass(frozen=True)
class Overview:
    """Unit vectors of everything that a model has been given.

    Attributes:
        rows: the rows of the predictions that the model, and not the analyst, has labelled.
        queries: a vector for each of `rows`.
        labels: the class index of each of `support`.
    """

    predictions: Predictions
    rows: NDArray[np.intp]
    queries: Vectors
    support: Vectors
    labels: NDArray[np.int64]

    @classmethod
    def of(cls, model: FewShotClassifier, predictions: Predictions) -> "Overview":
        """Features come from the cache, so this embeds nothing that was just predicted."""
        open_rows = np.isfinite(predictions.probabilities[:, 0])
        open_rows[list(predictions.analyst_labels)] = False
        rows = np.flatnonzero(open_rows)
        with torch.no_grad():
            support = model.embedding(model.support.features).numpy()
        ok, queries = _vectors(
            model, [predictions.chips[row] for row in rows.tolist()], support[:0]
        )
        return cls(predictions, rows[ok], queries, support, model.support.labels.numpy())

    def queue(self, length: int = BATCH) -> list[int]:
        """The rows of the predictions most worth labelling, best first."""
        picks = review_queue(self.predictions.probabilities[self.rows], self.queries, length)
        return self.rows[picks].tolist()

    def project(self, layout: Layout = "pca") -> Projection:
        """Lay it all out in a plane. A class's prototype is the mean of its support chips."""
        classes = range(len(self.predictions.classes))
        prototypes = np.stack([self.support[self.labels == index].mean(0) for index in classes])
        points = project(np.concatenate([self.support, prototypes, self.queries]), layout)
        points = (points - points.min(0)) / (np.ptp(points, axis=0) + 1e-9)
        support, centres, queries = np.split(points, np.cumsum([len(self.support), len(classes)]))
        return Projection(support, queries, centres)


@torch.no_grad()
def _vectors(
    model: FewShotClassifier, chips: Sequence[Chip], empty: Vectors
) -> tuple[NDArray[np.bool_], Vectors]:
    """Block by block, so that the much wider features are never all held."""
    ok, vectors = [np.zeros(0, bool)], [empty]
    for block in model.embedder.stream(chips):
        ok.append(block.ok)
        if block.ok.any():
            vectors.append(model.embedding(block.features[:, 0]).numpy())
    return np.concatenate(ok), np.concatenate(vectors)
