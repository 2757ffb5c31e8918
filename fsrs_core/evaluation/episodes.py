"""Seeded few-shot episodes, drawn many at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from fsrs_core.errors import ImageryError

Mix = Literal["balanced", "dirichlet", "few"]
_DIRICHLET_CONCENTRATION = 2.0  # as in Veilleux et al. 2021


@dataclass(frozen=True)
class Protocol:
    """How episodes are drawn.

    Attributes:
        ways: classes in an episode; None for all of them.
        queries: query chips for each class, on average where the mix is not balanced.
        mix: `balanced`; `dirichlet`, uneven shares; or `few`, only `present` of the classes.
    """

    ways: int | None = 5
    shots: int = 1
    queries: int = 15
    episodes: int = 600
    mix: Mix = "balanced"
    present: int = 2
    seed: int = 0


@dataclass(frozen=True)
class Episodes:
    """Rows of a data set, one episode a line.

    Attributes:
        classes: (episodes, ways) the data set's classes; labels are positions in this.
        support: (episodes, ways * shots), class by class.
        support_labels: (ways * shots,), the same in every episode.
        queries, query_labels: (episodes, chips), shuffled.
    """

    classes: Tensor
    support: Tensor
    support_labels: Tensor
    queries: Tensor
    query_labels: Tensor

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, lines: slice) -> "Episodes":
        return Episodes(
            self.classes[lines],
            self.support[lines],
            self.support_labels,
            self.queries[lines],
            self.query_labels[lines],
        )


def draw_episodes(labels: Tensor, names: Sequence[str], protocol: Protocol) -> Episodes:
    """Draw from rows whose classes are `labels`, indices into `names`."""
    sizes = np.bincount(labels.numpy(), minlength=len(names))
    check_sizes(dict(zip(names, sizes.tolist(), strict=True)), protocol)
    rng = np.random.default_rng(protocol.seed)
    count, ways, shots = protocol.episodes, protocol.ways or len(names), protocol.shots
    classes = rng.permuted(np.tile(np.arange(len(names)), (count, 1)), axis=1)[:, :ways]
    wanted = _query_counts(rng, sizes[classes] - shots, protocol)
    depth = shots + int(wanted.max())
    rows = np.zeros((count, ways, depth), dtype=np.int64)
    for index in range(len(names)):
        members, places = np.flatnonzero(labels.numpy() == index), classes == index
        drawn = _distinct(rng, int(places.sum()), len(members), min(depth, len(members)))
        rows[places, : drawn.shape[1]] = members[drawn]
    taken = np.arange(depth - shots) < wanted[..., None]
    queries = rows[..., shots:][taken].reshape(count, -1)
    query_labels = np.nonzero(taken)[1].reshape(count, -1)
    order = rng.random(queries.shape).argsort(1)
    return Episodes(
        torch.from_numpy(classes),
        torch.from_numpy(rows[..., :shots].reshape(count, -1)),
        torch.arange(ways).repeat_interleave(shots),
        torch.from_numpy(np.take_along_axis(queries, order, 1)),
        torch.from_numpy(np.take_along_axis(query_labels, order, 1)),
    )


def check_sizes(sizes: dict[str, int], protocol: Protocol) -> None:
    """Refuse a data set that is too small for the episode."""
    ways = protocol.ways or len(sizes)
    if not 2 <= ways <= len(sizes):
        raise ImageryError(
            f"Episodes of {ways} classes can't be drawn from {len(sizes)}. "
            "They need at least 2, and no more than the data set has."
        )
    if protocol.mix == "few" and protocol.present > ways:
        raise ImageryError(f"{protocol.present} classes can't be present out of {ways}.")
    smallest = min(sizes, key=sizes.__getitem__)
    if sizes[smallest] < protocol.shots + protocol.queries:
        raise ImageryError(
            f"The class {smallest} has {sizes[smallest]} usable images, but an episode takes "
            f"{protocol.shots} to learn from and {protocol.queries} to classify. "
            "Lower --shots or --queries, or leave the class out with --classes."
        )


def _distinct(rng: np.random.Generator, draws: int, size: int, count: int) -> np.ndarray:
    """(draws, count) numbers below `size`, distinct within each draw."""
    if size <= 1000:
        return rng.random((draws, size), dtype=np.float32).argsort(1)[:, :count]
    chosen = [rng.choice(size, count, replace=False) for _ in range(draws)]
    return np.array(chosen, dtype=np.int64).reshape(draws, count)


def _query_counts(rng: np.random.Generator, spare: np.ndarray, protocol: Protocol) -> np.ndarray:
    """(episodes, ways), with the same total in each episode and no more than a class can spare."""
    count, ways = spare.shape
    if protocol.mix != "dirichlet":
        present = ways if protocol.mix == "balanced" else protocol.present
        return np.tile((np.arange(ways) < present) * protocol.queries, (count, 1))
    shares = rng.dirichlet([_DIRICHLET_CONCENTRATION] * ways, count)
    counts, missing = np.zeros_like(spare), np.full(count, ways * protocol.queries)
    while missing.any():
        open_shares = shares * (counts < spare) + 1e-12
        counts += rng.multinomial(missing, open_shares / open_shares.sum(1, keepdims=True))
        counts = np.minimum(counts, spare)
        missing = ways * protocol.queries - counts.sum(1)
    return counts
