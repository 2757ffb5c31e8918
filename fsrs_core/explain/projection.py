"""Chips laid out in a plane, so that alike ones lie together."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fsrs_core.progress import report

Layout = Literal["pca", "tsne"]
Vectors = NDArray[np.float32]

# t-SNE runs on this many chips at most, and the others are placed among them.
LANDMARKS = 2000
LONGEST_NAME = 24
_TSNE_INPUT_DIMENSIONS = 48
_FEWEST_FOR_TSNE = 8
_TASK = "Laying out the chips"
# A letter's width and a line's height, as shares of the smallest plot that is drawn.
_LETTER, _LINE = 1 / 80, 1 / 30
_NAME_LINES = (1, -1, 2, -2)


def project(embeddings: Vectors, layout: Layout = "pca", seed: int = 0) -> Vectors:
    """(chips, dim) -> (chips, 2). Time and memory grow linearly with the chips."""
    if layout == "pca" or len(embeddings) < _FEWEST_FOR_TSNE:
        return principal_components(embeddings, 2)
    report(_TASK, 0, 2)
    reduced = principal_components(embeddings, _TSNE_INPUT_DIMENSIONS)
    # Copies of a chip count once: they would crowd out their neighbours, and belong on one spot.
    distinct, copy_of = np.unique(reduced, axis=0, return_inverse=True)
    if len(distinct) < _FEWEST_FOR_TSNE:
        return reduced[:, :2]
    return _tsne(distinct, seed)[copy_of.ravel()]


def principal_components(vectors: Vectors, count: int) -> Vectors:
    """(n, dim) -> (n, count), padded with zeros where the vectors span fewer dimensions."""
    from sklearn.decomposition import PCA

    components = np.zeros((len(vectors), count), np.float32)
    if (vectors != vectors[:1]).any():
        rank = min(count, *vectors.shape)
        analysis = PCA(rank, svd_solver="randomized", random_state=0)
        components[:, :rank] = analysis.fit(vectors[:: 1 + len(vectors) // 5000]).transform(vectors)
    return components


def name_lines(places: Vectors, names: Sequence[str]) -> list[int]:
    """How many lines above its place to write each name, so that it covers no other name or place.

    `places` is (names, 2), in shares of the plot with y upwards. Below is negative, and 0 is for a
    name that finds no room.
    """
    taken = [(x, y, _LETTER) for x, y in places.tolist()]

    def is_free(x: float, y: float, width: float) -> bool:
        return all(abs(x - u) > (width + w) / 2 or abs(y - v) > 0.9 * _LINE for u, v, w in taken)

    lines = []
    for (x, y), name in zip(places.tolist(), names, strict=True):
        width = _LETTER * min(len(name), LONGEST_NAME)
        lines.append(next((n for n in _NAME_LINES if is_free(x, y + n * _LINE, width)), 0))
        if lines[-1]:
            taken.append((x, y + lines[-1] * _LINE, width))
    return lines


def _tsne(vectors: Vectors, seed: int) -> Vectors:
    from sklearn.manifold import TSNE
    from sklearn.neighbors import KNeighborsRegressor

    order = np.random.default_rng(seed).permutation(len(vectors))
    landmarks, others = order[:LANDMARKS], order[LANDMARKS:]
    perplexity = min(30, (len(landmarks) - 1) / 3)
    solver = TSNE(perplexity=perplexity, max_iter=500, angle=0.7, random_state=seed)
    points = np.empty((len(vectors), 2), np.float32)
    points[landmarks] = solver.fit_transform(vectors[landmarks])
    report(_TASK, 1, 2)
    if len(others):
        # Steep weights keep a chip by its nearest landmarks, not in the void between two clusters.
        nearby = KNeighborsRegressor(4, weights=lambda distance: (distance + 1e-4) ** -6.0)
        points[others] = nearby.fit(vectors[landmarks], points[landmarks]).predict(vectors[others])
    return points
